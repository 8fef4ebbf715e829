"""The viewer's frame rate with no GPU, in flight over mountains."""

import statistics
import time

from window import Window, virtual_display

SIZE = (1280, 720)
FLIGHT = ["terrain", "--preset", "mountains", "--scroll", "--eye", "64,170,64", "--target", "264,110,-236"]
SECONDS = 10


def frame_rate(window):
    """The mean of what its title shows, which is smoothed over a quarter of a second."""
    window.shows("scroll on")
    rates = []
    for _ in range(4 * SECONDS):
        time.sleep(0.25)
        rates.append(float(window.title.partition(" fps")[0].split()[-1]))
    return statistics.mean(rates)


def run(bench):
    bench.section("The viewer")
    with bench.daemon() as daemon, bench.folder() as folder, virtual_display(SIZE) as display:
        window = Window(display, folder / "log", *FLIGHT, size=SIZE, ISOFORGE_URL=daemon.url)
        try:
            bench.figure("In flight over mountains at 1280×720, under Xvfb", frame_rate(window), "frames a second")
        finally:
            window.kill()
