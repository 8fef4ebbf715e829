"""Heights and rays, against every triangle of the exported mesh."""

import json

import numpy as np
import pytest

from daemon import problem
from meshes import read_glb
from stored_worlds import World
from test_materials import MATERIALS, weights

ROUTE = "/v1/query/terrain"
FAR = 2**40
SIZE = np.array([70, 160, 44])
PLAIN = {"field": {"op": "plane", "point": [0, 20.5, 0]}}
TERRAINS = {
    "overhangs": {"noise_scale": 0.06, "height_penalty": 0.012, "octaves": 3},
    "caves": {"preset": "caves", "seed": 3},
    "islands": {"preset": "islands", "noise_scale": 0.03},
}


def ask(daemon, params, **query):
    reply = daemon.post(
        ROUTE, json={"params": params, **{name: np.asarray(rows).tolist() for name, rows in query.items()}}
    )
    assert reply.status_code == 200, reply.text
    return reply.json()["hits"]


def brushes(random, origin):
    ops = [{"op": "dig"}, {"op": "add"}, {"op": "flatten"}, {"op": "paint", "material": "sand"}] * 8
    places = origin + random.uniform([0, 50, 0], [SIZE[0], 110, SIZE[2]], (len(ops), 3))
    return [{**op, "center": at.tolist(), "radius": random.uniform(2, 11)} for op, at in zip(ops, places, strict=True)]


class Exported:
    def __init__(self, daemon, name, corner):
        self.random, self.origin = np.random.default_rng(len(name)), np.array([corner, corner, -corner - 20])
        self.params = {**TERRAINS[name], "size": SIZE.tolist(), "origin": self.origin.tolist()}
        self.params |= {"ground_height": corner + 80, "edits": brushes(self.random, self.origin)}
        glb = daemon.run("terrain.glb", **self.params)
        self.mesh, self.weights = read_glb(glb), np.stack(list(weights(glb).values()), axis=1)
        self.a, b, c = self.mesh.corners.transpose(1, 0, 2)
        self.ab, self.ac = b - self.a, c - self.a
        self.faces = np.cross(self.ab, self.ac)
        self.centres = (self.a + b + c) / 3

    def first_hit(self, start, direction):
        """Its position, its normal and its materials' weights, from the window's corner; or None."""
        direction = direction / np.linalg.norm(direction)
        aside = self.centres - start
        near = np.flatnonzero(np.einsum("ij,ij->i", aside, aside) - (aside @ direction) ** 2 < 3)
        offset = start - self.a[near]
        with np.errstate(all="ignore"):
            facing, turned = -self.faces[near] @ direction, np.cross(offset, direction)
            u, v = (self.ac[near] * turned).sum(1) / facing, -(self.ab[near] * turned).sum(1) / facing
            t = (offset * self.faces[near]).sum(1) / facing
            t[~((u >= -1e-9) & (v >= -1e-9) & (u + v <= 1 + 1e-9) & (t >= 0))] = np.inf
        if not np.isfinite(t).any():
            return None
        i = t.argmin()
        shares, corners = np.array([1 - u[i] - v[i], u[i], v[i]]), self.mesh.triangles[near[i]]
        return start + t[i] * direction, shares @ self.mesh.normals[corners], shares @ self.weights[corners]

    def compare(self, hits, starts, directions):
        """Returns the materials of the hits that lie in the window."""
        materials, wrong = [], 0
        for hit, start, direction in zip(hits, starts, directions, strict=True):
            expected = self.first_hit(start - self.origin, direction)
            if expected is None:
                assert hit is None or (np.abs(hit["position"] - self.origin - SIZE / 2) > SIZE / 2 - 1e-3).any()
                continue
            position, normal, shares = expected
            assert np.linalg.norm(hit["position"] - self.origin - position) < 0.01
            assert np.linalg.norm(hit["normal"] - normal / np.linalg.norm(normal)) < 0.01
            materials.append(hit["material"])
            wrong += shares.max() > 230 and hit["material"] != MATERIALS[shares.argmax()]
        assert wrong <= len(materials) / 100  # The pattern may turn between two vertices.
        return materials


@pytest.fixture(params=[("overhangs", 0), ("caves", -61), ("islands", 7), ("overhangs", FAR - 100)], scope="module")
def exported(request, daemon):
    return Exported(daemon, *request.param)


def test_heights_are_those_of_the_mesh(daemon, exported):
    places = exported.random.uniform(0, SIZE[[0, 2]], (400, 2))
    places[:60], places[60:120, 0] = np.floor(places[:60]), np.floor(places[60:120, 0])
    places += exported.origin[[0, 2]]
    hits = ask(daemon, exported.params, heights=places)
    starts = np.insert(places, 1, exported.origin[1] + SIZE[1], axis=1)
    materials = exported.compare(hits, starts, [np.array([0, -1.0, 0])] * len(places))
    assert len(materials) > 100 and len(set(materials)) > 1
    assert ask(daemon, exported.params, heights=places[::50]) == hits[::50]


def test_rays_meet_the_mesh_from_either_side(daemon, exported):
    starts = exported.origin + exported.random.uniform([0, 20, 0], SIZE, (400, 3))
    directions = exported.origin + exported.random.uniform([0, 40, 0], SIZE - [0, 40, 0], (400, 3)) - starts
    directions[:60] = np.vstack([np.eye(3), -np.eye(3)] * 10)
    rays = np.hstack([starts, directions])
    hits = ask(daemon, exported.params, rays=rays)
    assert len(exported.compare(hits, starts, directions)) > 100
    assert ask(daemon, exported.params, rays=rays[::50]) == hits[::50]


def test_paint_is_the_material_where_it_lies(daemon):
    edits = [{"op": "paint", "material": "snow", "center": [5000, 20, -9], "radius": 6}]
    hits = ask(daemon, {**PLAIN, "edits": edits}, heights=[[5003.5, -9], [5010, -9]])
    assert hits[0] == {"position": [5003.5, 20.5, -9], "normal": [0, 1, 0], "material": "snow"}
    assert hits[1]["material"] != "snow"


def test_the_highest_ground_is_found_wherever_the_window_is(daemon):
    edits = [{"op": "add", "shape": "box", "center": [0, 1e9, 0], "size": 9}]
    hits = ask(daemon, {**PLAIN, "edits": edits, "origin": [0, -5000, 0]}, heights=[[1, 1], [9, 1], [FAR, -FAR]])
    assert [hit["position"][1] for hit in hits] == [1e9 + 4.5, 20.5, 20.5]
    slope = {"field": {"op": "plane", "normal": [-1, 1, 0], "point": [0, 0.5, 0]}}
    hits = ask(daemon, slope, heights=[[-1e6, 0], [3e5, 9]])
    assert np.allclose([hit["position"][1] for hit in hits], [-1e6 + 0.5, 3e5 + 0.5], atol=0.1, rtol=0)


def test_without_a_top_the_search_starts_at_the_window_s(daemon):
    hits = ask(daemon, {"height_penalty": 0, "noise_scale": 0.1, "size": 50}, heights=[[i, 3 * i] for i in range(30)])
    assert all(-100 < hit["position"][1] <= 50 and hit["normal"][1] > -0.5 for hit in hits)
    for field in (-1, 1, {"op": "sphere", "center": [50, 0, 0], "radius": 9}):
        assert ask(daemon, {"field": field}, heights=[[0, 0]]) == [None]


def test_a_ray_ends_at_its_distance(daemon):
    rays = [[0, 120.5, 0, 3e-200, -4e-200, 0], [0, 30, 0, 1, 1e-9, 1], [0, 30, 0, 1, -0.001, 0]]
    assert ask(daemon, PLAIN, rays=rays, max_distance=124.9) == [None] * 3
    assert [hit and hit["position"] for hit in ask(daemon, PLAIN, rays=rays)] == [[75, 20.5, 0], None, None]
    assert ask(daemon, PLAIN, rays=rays, max_distance=65536)[2]["position"] == [9500, 20.5, 0]


def test_a_world_is_queried_at_any_revision_and_within_a_ticket_s_limits(start_daemon):
    daemon = start_daemon(token="a-token-for-the-tests")
    world = World.create(daemon, **PLAIN)
    world.edit({"op": "dig", "shape": "box", "center": [0, 20, 0], "size": 9})
    headers = {"Authorization": f"Bearer {world.ticket('view', view_distance=100)['token']}"}

    def post(revision=None, **query):
        return daemon.post(
            ROUTE, json={"params": {"world": world.name, "revision": revision}, **query}, headers=headers
        )

    for revision, shown, height in [(None, 1, 15.5), (0, 0, 20.5)]:
        reply = post(revision, heights=[[1, 1]]).json()
        assert (reply["revision"], reply["hits"][0]["position"][1]) == (shown, height)
    rays = [[9, y, 9, 0, -1, 0] for y in (120, 121)]
    assert [bool(hit) for hit in post(rays=rays).json()["hits"]] == [True, False]
    assert problem(post(rays=rays, max_distance=101))["status"] == 403
    assert problem(post(heights=[[0, 0]] * 110_000))["status"] == 413
    assert problem(daemon.post(ROUTE, json={"heights": []}, headers=headers))["status"] == 403


def test_any_spelling_of_the_json_is_read(daemon):
    body = '{"params": {"field": 1e0, "edits": []},\n"heights" :\t[\r\n] }'
    assert daemon.post(ROUTE, data=body).json() == {"hits": []}
    body = f'{{"heights": [ [ 1.5E+1 ,\n-0.{"3" * 40} ] , [1e-300,0]], "params": {json.dumps(PLAIN)}}}'
    positions = [hit["position"] for hit in daemon.post(ROUTE, data=body).json()["hits"]]
    assert positions == [[15, 20.5, -0.333333], [0, 20.5, 0]]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("", 400, "either heights"),
        ('{"heights": [], "rays": []}', 400, "either heights"),
        ('{"heights": 3}', 400, "either heights"),
        ('{"heights": [[1, 2], [3]]}', 400, "heights[1] must be"),
        ('{"heights": [[1, 2],]}', 400, "heights[1] must be"),
        ('{"heights": [[1, 2]', 400, "heights[1] must be"),
        ('{"heights": [[1, "2"]]}', 400, "heights[0] must be"),
        ('{"heights": [[1, 1e13]]}', 400, "heights[0] must have"),
        ('{"heights": [[1, 2]], "heights": [[1, 2]]}', 400, "heights"),
        ('{"rays": [[0, 0, 0, 0, 1e999, 0]]}', 400, "rays[0] must"),
        ('{"rays": [[0, 0, 0, 0, 0, 0]]}', 400, "not zero"),
        ('{"rays": [], "max_distance": 0}', 400, "max_distance"),
        ('{"heights": [], "params": []}', 400, "params must be an object"),
        ('{"heights": [], "params": {"sede": 1}}', 400, "seed"),
        ('{"heights": [], "params": {"heights": [[1, 2]]}}', 400, "heights"),
        pytest.param('{"heights": [' + "[0,0]," * 10**6 + "[0,0]]}", 413, "limit of 1000000", id="too many"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(daemon, body, status, words):
    refusal = problem(daemon.post(ROUTE, data=body))
    assert refusal["status"] == status and words in refusal["detail"], refusal


def test_a_query_ends_at_the_daemon_s_limit_on_time(start_daemon):
    rays = [[0, 100 * i, 0, 1, 0, 0.5] for i in range(2000)]
    doubtful = {"op": "add", "of": [-0.99, {"op": "cellular", "octaves": 12, "persistence": 1}]}
    body = {"params": {"field": doubtful}, "rays": rays, "max_distance": 65536}
    assert "timeout" in problem(start_daemon("--max-job-seconds", 1).post(ROUTE, json=body))["type"]
