"""The JavaScript client's decoder. Each round is a new Node process, so its compiling is in the time."""

from harness import BENCHMARK_TERRAIN, medians
from javascript import decode_in_node
from stream_client import Stream


def run(bench):
    bench.section("The JavaScript client")
    with bench.daemon() as daemon, Stream(daemon) as stream, bench.folder() as folder:
        params = {**BENCHMARK_TERRAIN, "eye": [0, 140, 0]}
        sent = stream.subscribe("terrain", params, view_distance=2048, lod=True, encoding="lattice")
        messages = [binary.data for binary in sent]
        [time] = medians(lambda: decode_in_node(folder, stream.scene["cases"], messages, "--time"))
    triangles = sum(binary.triangle_count for binary in sent)
    bench.figure(f"Decoding `lod` to 2,048 in Node from a cold start, {triangles:,} triangles", time, "ms", 150)
