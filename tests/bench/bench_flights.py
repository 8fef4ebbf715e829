"""How much of a picture one small step of a flight repaints, over every preset."""

from flights import NOTICEABLE, PRESETS, STEP, Flight

LENGTH = 64  # Cells. Every flight passes the splitting of some nodes of each near level.
RISES = [0, 60, 180]  # Above the opening. Each has a seed of its own.


def run(bench):
    bench.section(f"Pixels that a step of {STEP} cell changes by over {NOTICEABLE}/255, at 640×360")
    with bench.daemon() as daemon:
        for preset in PRESETS:
            pops, parallax = [], []
            for seed, rise in enumerate(RISES):
                with Flight(daemon, preset, seed, rise, view_distance=2048, width=640, height=360) as flight:
                    pops += flight.pops(LENGTH).values()
                    parallax.append(flight.repainted(0, STEP))
            bench.figure(f"`{preset}`: the most by a change in the level of detail", 100 * max(pops), "%", 2)
            bench.figure(f"`{preset}`: the most by motion, in a flight's first step", 100 * max(parallax), "%")
