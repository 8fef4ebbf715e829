"""What terrain's colours and compression add to a GLB's time and size."""

from functools import partial
from urllib.parse import urlencode

from daemon import query
from harness import BENCHMARK_TERRAIN, LEVEL, curl, medians


def run(bench):
    bench.section("Terrain's colours and compression, as a GLB from `/v1/run`")
    with bench.daemon() as daemon:

        def request(**params):
            return partial(curl, f"{daemon.url}/v1/run/terrain.glb?{urlencode(query(params))}")

        for name, params in ("Benchmark terrain", BENCHMARK_TERRAIN), ("`mountains`, 1024×256×1024", LEVEL):
            bare, colored, compressed = medians(
                request(**params, vertex_colors=False), request(**params), request(**params, compress="meshopt")
            )
            bench.within(f"{name}, with colours and weights", colored, "`vertex_colors=false`", bare, at_most=1.5)
            bench.within("The same with `compress=meshopt`", compressed, "`none`", colored)
            plain, packed = (len(daemon.run("terrain.glb", **params, compress=c)) / 1e6 for c in ("none", "meshopt"))
            bench.faster("Its size", packed, "`none`", plain, unit="MB")
