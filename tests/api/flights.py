"""Flights over terrain in small steps, and how much of a picture each change in the level of detail repaints.

Near the ground a step moves the whole picture. To leave that parallax out, the stream is asked where on the step its
chunks change, and pictures are taken a hair before and after that place.
"""

import numpy as np

from pictures import pixels
from stream_client import Stream

PRESETS = ["hills", "mountains", "canyons", "caves", "islands", "highlands", "coast"]
STEP, HAIR = 0.2, 1e-4  # Cells.
NOTICEABLE = 24  # Of 255.


class Flight:
    """Straight ahead from the preset's opening, or from `rise` above that, on a heading that the seed picks."""

    def __init__(self, daemon, preset, seed, rise=0, **params):
        self.daemon, self.params = daemon, {"preset": preset, "seed": seed, **params}
        self.stream = Stream(daemon)
        self.stream.subscribe("terrain", {**self.params, "lighting": "plain"}, encoding="lattice")
        camera = self.stream.scene["camera"]
        dice = np.random.default_rng(seed)
        self.start = camera["eye"] + dice.uniform(-1, 1, 3) + [0, rise, 0]
        self.ahead = np.subtract(camera["target"], self.start)
        self.way = self.ahead * [1, 0, 1] / np.hypot(*self.ahead[::2]) + dice.uniform(-0.2, 0.2, 3) * [1, 0, 1]
        self.way /= np.linalg.norm(self.way)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()

    def eye(self, flown):
        return self.start + flown * self.way

    def chunks(self, flown):
        """Those that lie at least partly ahead of where the flight began."""
        self.stream.request("view", eye=self.eye(flown).tolist())
        keys = np.array(list(self.stream.shown))
        furthest = keys[:, 1:] + (32 << keys[:, :1]) * (self.ahead > 0)
        return {tuple(key) for key in keys[(furthest - self.start) @ self.ahead > 0]}

    def changes(self, start, end, before, after):
        """Pairs of distances a hair apart, between which the chunks differ."""
        if before == after or end - start < HAIR:
            return [] if before == after else [(start, end)]
        middle = (start + end) / 2
        between = self.chunks(middle)
        return self.changes(start, middle, before, between) + self.changes(middle, end, between, after)

    def picture(self, flown):
        eye = self.eye(flown)
        camera = {"eye": eye.tolist(), "target": (eye + self.ahead).tolist()}
        return pixels(self.daemon.run("terrain.png", **self.params, **camera), "RGB")

    def repainted(self, start, end):
        return (np.abs(self.picture(start) - self.picture(end)).max(axis=2) > NOTICEABLE).mean()

    def pops(self, length):
        """By the number of each step that changes any chunks, the share of the picture that it repaints by doing so."""
        shares = {}
        for start, end in self.changes(0, length, self.chunks(0), self.chunks(length)):
            shares[int(start / STEP)] = shares.get(int(start / STEP), 0) + self.repainted(start, end)
        return shares
