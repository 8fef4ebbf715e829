"""The library as a guest in other programs. Each test is a process of its own."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

from daemon import BIN, PATIENCE, ROOT

PRELUDE = """
import ctypes, os, pathlib, signal, threading, time
import numpy as np
import isoforge
FBX = "/usr/share/assimp/models/FBX/box.fbx"
SMALL = dict(width=64, height=48)

def everything(seed=1):
    land = isoforge.terrain(size=32, seed=seed, noise_scale=0.045)
    return land.encode("glb"), land.encode("png", **SMALL), isoforge.morph([FBX, FBX]).encode("ply")

def other_threads():
    return [task for task in pathlib.Path("/proc/self/task").iterdir() if int(task.name) != os.getpid()]
"""


def run(*command, cwd=None, **env):
    env = {**os.environ, "PYTHONPATH": str(ROOT / "client/python"), "OPENBLAS_NUM_THREADS": "1", **env}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0 and not result.stderr, result.stdout + result.stderr
    return result.stdout


def host(script, **options):
    return run(sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(script), **options)


def test_only_the_headers_functions_are_exported():
    library = BIN.parent / "lib/libisoforge.so"
    exported = set(run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())
    header = (ROOT / "server/engine/isoforge.h").read_text()
    assert exported == set(re.findall(r"^\w.*?\b(isoforge_\w+)\(", header, re.MULTILINE))
    imported = run("nm", "--dynamic", "--undefined-only", "--just-symbols", library)
    forbidden = "setenv|putenv|mallopt|malloc_trim|signal|sigaction|setlocale|chdir|umask|exit|socket|sqlite3_.*|PQ.*"
    assert not re.findall(rf"^({forbidden})\b", imported, re.MULTILINE)


def test_the_environment_the_allocator_and_signals_are_untouched():
    host("""
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        libc.malloc_usable_size.argtypes = [ctypes.c_void_p]
        M_MMAP_THRESHOLD = -3
        libc.mallopt(M_MMAP_THRESHOLD, 65536)
        signal.signal(signal.SIGUSR1, print)

        def state():
            environ = ctypes.POINTER(ctypes.c_char_p).in_dll(libc, "environ")
            variables = [environ[i] for i in range(next(i for i in range(9999) if not environ[i]))]
            handlers = [ctypes.create_string_buffer(152) for _ in range(32)]
            for number, handler in enumerate(handlers):
                libc.sigaction(number, None, handler)
            is_mapped = libc.malloc_usable_size(libc.malloc(3 << 20)) - (3 << 20) > 4000
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
            return variables, [handler.raw[:8] for handler in handlers], is_mapped, mask

        before = state()
        everything()
        assert before[2] and state() == before
        for task in other_threads():
            blocked = int(task.joinpath("status").read_text().partition("SigBlk:")[2].split()[0], 16)
            assert all(blocked >> number - 1 & 1 for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1))
    """)


def test_idle_threads_sleep_even_where_openmp_would_spin_for_ever():
    host(
        """
        isoforge.terrain(size=32).mesh()
        assert len(other_threads()) == 2
        while any(task.joinpath("stat").read_text().split()[2] != "S" for task in other_threads()):
            time.sleep(0.001)
        """,
        GOMP_SPINCOUNT="infinite",
        ISOFORGE_THREADS="2",
    )


def test_an_unusual_host_gets_the_same_bytes(tmp_path):
    run("localedef", "--inputfile=de_DE", "--charmap=ISO-8859-1", tmp_path / "de_DE")
    host(
        """
        import locale
        usual = everything()
        isoforge._default.close()
        os.chdir("/")
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        locale.setlocale(locale.LC_ALL, "de_DE")
        assert everything() == usual
        try:
            isoforge.terrain(fov=0.05).picture()
        except isoforge.InvalidError as error:
            message = str(error)
        assert "from 0.1 to 170" in message
        broken = pathlib.Path(os.environ["LOCPATH"], "broken.fbx")
        broken.write_bytes(pathlib.Path(FBX).read_bytes()[:2000])
        try:
            isoforge.morph([broken, FBX]).mesh()
        except isoforge.UnreadableError as error:
            message = str(error)
        assert "the .fbx file cannot be read" in message and locale.format_string("%.1f", 0.5) == "0,5"
        signal.setitimer(signal.ITIMER_REAL, 0)
        """,
        LOCPATH=str(tmp_path),
    )


def test_a_forked_child_works_whatever_its_parent_was_doing():
    host("""
        import multiprocessing
        everything()
        stop = threading.Event()

        def keep_busy():
            while not stop.is_set():
                isoforge.terrain(size=64).mesh()

        busy = threading.Thread(target=keep_busy)
        busy.start()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            stop.set()
            assert pool.map(everything, (1, 2)) == [everything(seed) for seed in (1, 2)]
            [mesh] = pool.map(isoforge.Scene.mesh, [isoforge.terrain(size=16)])
        assert np.array_equal(mesh.faces, isoforge.terrain(size=16).mesh().faces)
    """)


def test_a_forked_child_draws_what_its_parent_has_not():
    host("""
        isoforge.morph([FBX, FBX]).depth(**SMALL)
        if not os.fork():
            os._exit(int(isoforge.terrain(size=32).picture(**SMALL).std() == 0))
        assert os.wait()[1] == 0
    """)


def test_no_interrupt_is_lost_wherever_in_a_call_it_falls():
    """Python reports one that falls in a finalizer on standard error, which must stay empty."""
    host("""
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        values = np.random.default_rng(1).random((12, 12, 12))
        isoforge.volume(values).mesh()

        # In Python 3.13, a try block does not cover the backward jump of a while loop that stands directly in it.
        def mesh_for(seconds):
            signal.setitimer(signal.ITIMER_REAL, seconds)
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                isoforge.volume(values.copy(), surface_level=0.5).mesh()
            signal.setitimer(signal.ITIMER_REAL, 0)  # A timer with less than a microsecond left reads as zero.

        for microseconds in range(1, 500):
            try:
                mesh_for(1e-6 * microseconds)
            except KeyboardInterrupt:
                pass
    """)


def test_ctrl_c_interrupts_and_the_next_call_works(tmp_path):
    host(
        """
        def interrupt_once_it_has_begun():
            while not os.path.exists("0.ply"):
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt_once_it_has_begun).start()
        try:
            isoforge.metaballs(count=200, frames=10000).save("%d.ply")
        except KeyboardInterrupt:
            pass
        written = sorted(os.listdir())
        assert 0 < len(written) < 10000 and all(name.endswith(".ply") for name in written)
        assert len(isoforge.terrain(size=16).mesh().faces) > 0 and sorted(os.listdir()) == written
        """,
        cwd=tmp_path,
    )


def test_results_are_freed_with_their_last_view():
    host("""
        import resource
        scene = isoforge.volume(np.random.default_rng(1).random((48, 48, 48)), surface_level=0.5)
        size = scene.mesh().vertices.nbytes
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for _ in range(100):
            view = scene.mesh().vertices[1:]
        assert 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) < 30 * size
    """)


@pytest.mark.parametrize("order", "CF")
def test_a_volume_is_not_copied(order):
    host(
        f"""
        import resource
        isoforge.volume(np.eye(27)[0].reshape(3, 3, 3)).mesh()
        values = np.full((512, 512, 512), 1, np.uint8, order="{order}")
        values[9, 9, 9] = 5
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert len(isoforge.volume(values, surface_level=3).mesh().faces) == 8
        assert 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) < values.nbytes / 3
    """,
        ISOFORGE_THREADS="2",
    )


def test_the_python_pages_examples_work(daemon, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    script = "".join(blocks).replace("127.0.0.1:8080", daemon.address)
    run(sys.executable, "-c", script, cwd=tmp_path, ISOFORGE_TOKEN=daemon.token)
    assert (tmp_path / "world.glb").read_bytes().startswith(b"glTF")
