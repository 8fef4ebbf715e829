"""The OpenAPI document and the parameter reference say what the daemon does."""

import subprocess

import pytest
from jsonschema import ValidationError

from contract import Contract, hold_to_contract
from daemon import INPUTS, ROOT
from parameter_reference import PAGE, reference
from stored_worlds import World, sphere
from workloads import volume_file


def test_the_document_passes_a_public_validator(daemon):
    command = ["node", ROOT / "tests/web/validate_openapi.js"]
    result = subprocess.run(command, input=daemon.get("/openapi.json").text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_operation_replies_as_described(start_daemon):
    daemon = start_daemon()
    contract = hold_to_contract(daemon)
    for path in ("/", "/static/main.js", "/healthz", "/metrics", "/openapi.json", "/v1/info", "/v1/kinds"):
        assert daemon.get(path).ok
    volume = daemon.upload(volume_file(1))
    others = [daemon.upload(INPUTS / name) for name in ("obj/plain.obj", "particles/plain.csv")]
    small = {"terrain": {"size": 16}, "volume": {"volume": volume["id"]}, "metaballs": {"count": 5}}
    for kind, params in {**small, "morph": {"resolution": 32, "frames": 1}}.items():
        assert daemon.get(f"/v1/run/{kind}.stl", params=params).ok and daemon.run(f"{kind}.glb", **params)
        job = daemon.job(kind, ["ply", "png"], width=16, height=16, **params)
        assert len(daemon.files(job)) == 2
    path = f"/v1/jobs/{job['id']}"
    assert daemon.get("/v1/jobs").ok and daemon.get(f"{path}/files.zip").ok
    assert daemon.post(f"{path}/cancel").ok and daemon.delete(path).ok
    assert daemon.get("/v1/assets").ok and daemon.get(f"/v1/assets/{volume['id']}").ok
    assert daemon.get(f"/v1/assets/{volume['id']}/file").ok
    assert daemon.delete(f"/v1/assets/{others[0]['id']}").ok
    world = World.create(daemon)
    world.undo(world.edit(sphere()))
    world.revoke(world.ticket())
    assert daemon.post("/v1/query/terrain", json={"params": {"world": world.name}, "heights": [[0, 0]]}).ok
    assert world.describe() and world.changes() and daemon.get("/v1/worlds").ok and daemon.delete(world.path).ok
    assert {operation["operationId"] for _, _, operation in contract.operations()} - contract.seen == {"openStream"}


def test_the_examples_fit_their_schemas_and_run(daemon):
    contract = Contract(daemon)
    for name, schema in contract.document["components"]["schemas"].items():
        for example in schema.get("examples", []):
            contract.validate(example, {"$ref": f"#/components/schemas/{name}"})
    body = contract.find("POST", "/v1/jobs")["requestBody"]["content"]["application/json"]
    for example in body["examples"].values():
        contract.validate(example["value"], body["schema"])
        assert daemon.wait(daemon.post("/v1/jobs", json=example["value"]).json())["status"] == "succeeded"


@pytest.mark.parametrize(
    "job",
    [
        {"kind": "terrain", "params": {"octaves": 0}},
        {"kind": "terrain", "params": {"octave": 3}},
        {"kind": "terrain", "formats": ["bmp"]},
        {"kind": "clouds"},
    ],
)
def test_the_schema_and_the_daemon_refuse_alike(daemon, job):
    assert daemon.post("/v1/jobs", json=job).status_code == 400
    with pytest.raises(ValidationError):
        Contract(daemon).validate(job, {"$ref": "#/components/schemas/JobRequest"})


def test_the_parameter_reference_is_current(daemon):
    current = reference(daemon.get("/v1/kinds").json())
    assert PAGE.read_text() == current, "run /usr/bin/python3 tests/api/parameter_reference.py"
