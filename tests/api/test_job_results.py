"""What a job makes of frames and formats, and how the queue shares the daemon."""

import hashlib
import io

from PIL import Image

from daemon import INPUTS, problem
from workloads import ENDLESS, await_progress, cancel, eventually, fetch, scrolling, volume_file

PICTURE = {"width": 48, "height": 32}


def test_each_frame_is_what_a_run_gives_at_its_time(daemon):
    params = scrolling(20, time=1, fps=10, origin=[5, 0, -7], scroll_direction=[1, 0, 0])
    job = daemon.job("terrain", ["ply", "nrrd"], **params)
    assert [file["name"] for file in job["files"]] == [
        f"terrain_{k:04}.{e}" for k in range(20) for e in ("ply", "nrrd")
    ]
    assert len(set(daemon.files(job))) == 40
    for file, content in zip(job["files"], daemon.files(job), strict=True):
        frame = file["frame"]
        assert content == daemon.run(f"terrain.{file['format']}", **{**params, "frames": 1, "time": 1 + frame / 10})
        assert (file["bytes"], file["origin"]) == (len(content), [35 + 3 * frame, 0, -7])


def test_stats_are_summed_over_frames_and_params_are_settled(daemon):
    submitted = daemon.submit("terrain", ["stl"], **scrolling(3))
    job = daemon.wait(submitted)
    assert job["stats"]["triangles"] == sum((file["bytes"] - 84) // 50 for file in job["files"]) > 0
    assert job["progress"] == 1 and job["stats"]["ms"]["total"] >= job["stats"]["ms"]["mesh"] > 0
    assert submitted["params"]["eye"] is None and len(job["params"]["eye"]) == 3
    assert daemon.files(daemon.job("terrain", ["stl"], **job["params"])) == daemon.files(job)
    eventually(lambda: daemon.log.count(f"job {job['id']} succeeded") == 1)


def test_an_apng_that_spans_parts_is_one_file(daemon):
    params = {"count": 4, "frames": 260, "samples": 1, "width": 16, "height": 16}
    job = daemon.job("metaballs", ["apng", "png"], **params)
    (movie,) = daemon.files(job, "apng")
    assert movie == daemon.run("metaballs.apng", **params)
    (url,) = (file["url"] for file in job["files"] if file["format"] == "apng")
    for first, last in (5, 9), (100, len(movie) - 30), (len(movie) - 20, len(movie) - 2):
        assert daemon.get(url, headers={"Range": f"bytes={first}-{last}"}).content == movie[first : last + 1]
    animation, last = Image.open(io.BytesIO(movie)), Image.open(io.BytesIO(daemon.get(job["files"][-1]["url"]).content))
    animation.seek(259)
    assert animation.n_frames == 260 and animation.convert("RGB").tobytes() == last.convert("RGB").tobytes()


def test_a_still_scene_repeats_its_frame(daemon):
    job = daemon.job("terrain", ["glb", "apng"], size=16, closed=True, frames=5, **PICTURE)
    assert daemon.files(job, "glb") == [daemon.run("terrain.glb", size=16, closed=True)] * 5
    assert Image.open(io.BytesIO(daemon.files(job, "apng")[0])).n_frames == 5


def test_a_vertex_morph_is_one_glb_and_an_obj_for_each_frame(daemon):
    params = {"meshes": [daemon.upload(INPUTS / f"morph/pose_{name}.obj")["id"] for name in "ab"], "fps": 10}
    job = daemon.job("morph", ["glb", "obj"], **params)
    assert [file["name"] for file in job["files"]] == ["morph.glb"] + [f"morph_{k:04}.obj" for k in range(21)]
    assert job["stats"]["method"] == "vertex"
    assert daemon.files(job, "glb") == [daemon.run("morph.glb", **params)]
    assert b'"animations"' in daemon.run("morph.glb", **params, duration=4000)


def test_a_run_gives_one_frame_unless_its_format_holds_more(daemon):
    assert daemon.refusal("terrain.glb", **scrolling(2))["param"] == "frames"
    field = {"method": "field", "resolution": 16}
    assert daemon.refusal("morph.glb", frames=2, **field)["param"] == "frames"
    assert daemon.run("morph.stl", duration=4000, **field) == daemon.run("morph.stl", frames=1, **field)
    assert b'"animations"' in daemon.run("morph.glb", duration=4000, **field)


def test_a_small_job_overtakes_long_ones(start_daemon):
    daemon = start_daemon("--threads", 1)
    long_jobs = [daemon.submit("terrain", ["glb"], **ENDLESS) for _ in range(4)]
    await_progress(daemon, long_jobs[0])
    daemon.job("terrain", ["glb"], size=16)
    eventually(lambda: [fetch(daemon, job)["status"] for job in long_jobs] == ["running"] * 2 + ["queued"] * 2)

    assert cancel(daemon, long_jobs[0])["status"] == "canceled"
    await_progress(daemon, long_jobs[2])
    assert [cancel(daemon, job)["files"] for job in long_jobs] == [[]] * 4


def test_a_job_overtakes_by_its_time_and_not_by_its_size(start_daemon):
    daemon = start_daemon("--threads", 1)
    long_jobs = [daemon.submit("terrain", ["glb"], **{**ENDLESS, "frames": 10000 - k}) for k in range(3)]
    eventually(lambda: f"job {long_jobs[2]['id']} is too long" in daemon.log)
    daemon.job("terrain", ["glb"], **{**ENDLESS, "frames": 3000, "scroll": False})  # Heavy, but its frames are one.
    assert [fetch(daemon, job)["status"] for job in long_jobs] == ["running", "running", "queued"]
    assert [cancel(daemon, job)["status"] for job in long_jobs] == ["canceled"] * 3


def test_a_job_past_the_time_limit_fails_and_names_it(start_daemon):
    daemon = start_daemon("--max-job-seconds", 0.3)
    job = daemon.wait(daemon.submit("terrain", ["glb"], **ENDLESS))
    assert job["status"] == "failed" and "time limit of 0.3 s" in job["error"]["detail"]


def test_an_asset_stays_while_a_job_needs_it(start_daemon):
    daemon = start_daemon("--threads", 1)
    particles = daemon.upload(INPUTS / "particles/plain.csv")["id"]
    job = daemon.submit("metaballs", ["apng"], particles=[particles] * 2000, width=2000, height=2000)
    refusal = problem(daemon.delete(f"/v1/assets/{particles}"))
    assert refusal["status"] == 409 and job["id"] in refusal["detail"]
    cancel(daemon, job)
    assert daemon.delete(f"/v1/assets/{particles}").status_code == 204


def test_results_outlive_their_asset(daemon):
    content = volume_file(77)
    asset = daemon.upload(content, "corner.nrrd")
    assert asset["id"] == hashlib.sha256(content).hexdigest() and asset["range"] == [0, 78]
    job = daemon.job("volume", ["stl"], volume=asset["id"], surface_level=0.5)
    assert daemon.delete(f"/v1/assets/{asset['id']}").status_code == 204
    assert len(daemon.files(job)[0]) == 84 + 50
    assert daemon.refusal("volume.stl", volume=asset["id"])["param"] == "volume"


def test_the_storage_limit_refuses_more_and_deletes_nothing(start_daemon):
    daemon = start_daemon("--max-storage", "1500K")
    kept = daemon.job("terrain", ["nrrd"], size=63)
    before = daemon.files(kept)
    refused = daemon.wait(daemon.submit("terrain", ["nrrd"], size=63))
    assert refused["error"]["status"] == 507 and "storage limit" in refused["error"]["detail"]
    assert daemon.files(kept) == before
    daemon.delete(f"/v1/jobs/{kept['id']}")
    assert daemon.files(daemon.job("terrain", ["nrrd"], size=63)) == before
