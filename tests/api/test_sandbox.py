"""The importer reads no file outside its sandbox."""

import platform
import sys

import pytest

from daemon import BIN, INPUTS, problem

# Runs a program under a filter that fails prctl(PR_SET_SECCOMP) with EINVAL, as a kernel without seccomp does.
WITHOUT_SECCOMP = """
import ctypes, errno, os, struct, sys
LOAD, JUMP_IF_EQUAL, RETURN, FAIL, ALLOW = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, MODE_FILTER = 22, 38, 2
rules = [(LOAD, 0, 0, 0), (JUMP_IF_EQUAL, 0, 3, int(sys.argv[1])), (LOAD, 0, 0, 16)]
rules += [(JUMP_IF_EQUAL, 0, 1, PR_SET_SECCOMP), (RETURN, 0, 0, FAIL | errno.EINVAL), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl = ctypes.CDLL(None).prctl
assert prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
assert prctl(PR_SET_SECCOMP, ctypes.c_ulong(MODE_FILTER), struct.pack("HP", len(rules), ctypes.addressof(code))) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""
SYS_PRCTL = {"x86_64": "157", "aarch64": "167"}


@pytest.mark.skipif(BIN.parent.name in ("address", "thread"), reason="sanitizers cannot run under the filter")
def test_a_model_is_refused_where_seccomp_cannot_be_turned_on(daemon, start_daemon):
    model = (INPUTS / "reported/z_up.fbx").read_bytes()
    assert daemon.upload(model, "post.fbx")["triangles"] == 12
    own = start_daemon(prefix=[sys.executable, "-c", WITHOUT_SECCOMP, SYS_PRCTL[platform.machine()]])
    refusal = problem(own.post("/v1/assets", params={"name": "post.fbx"}, data=model))
    assert refusal["status"] == 503 and "seccomp failed: Invalid argument" in refusal["detail"]
    assert own.upload(b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "plain.obj")["triangles"] == 1
