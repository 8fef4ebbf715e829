"""The real viewer on a virtual display, driven with real keys and a real pointer."""

import json
import re
import subprocess
from contextlib import contextmanager

import numpy as np
from PIL import ImageGrab

from daemon import BIN, PATIENCE
from programs import client_env
from workloads import eventually

WIDTH, HEIGHT = 320, 200


@contextmanager
def virtual_display(size=(WIDTH, HEIGHT)):
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{size[0]}x{size[1]}x24", "-nolisten", "tcp", "-noreset"]
    command.append("-r")  # No key repeats, or one whose release is late would count twice.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def difference(one, other):
    """The share of pixels that differ clearly."""
    return float(np.mean(np.abs(np.asarray(one, int)[..., :3] - np.asarray(other, int)[..., :3]).max(axis=2) > 24))


class Window:
    """A viewer whose window fills the display."""

    def __init__(self, display, log, *arguments, size=(WIDTH, HEIGHT), **settings):
        self.display, self.log = display, log
        self.env = client_env(DISPLAY=display, **settings)
        command = [BIN / "isoforge-view", *map(str, [*arguments, "--width", size[0], "--height", size[1]])]
        self.xdotool("mousemove", size[0] // 2, size[1] // 2)
        with log.open("w") as errors:
            self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=errors, text=True)

    def xdotool(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=PATIENCE).stdout.strip()

    @property
    def title(self):
        return self.xdotool("search", "--name", "^isoforge ", "getwindowname")

    def until(self, condition):
        def while_running():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        return eventually(while_running, lambda: f"the title is {self.title!r}\n{self.log.read_text()}")

    def shows(self, pattern):
        """Waits for a title that matches, with nothing left to load."""
        return self.until(lambda: re.search(rf"{pattern}(?=.* fps$)", self.title))

    def number(self, label):
        return float(self.shows(rf"{label} ([-+\d.e]+)")[1])

    def press(self, *keys):
        self.xdotool("key", *keys)

    @contextmanager
    def holding(self, key):
        self.xdotool("keydown", key)
        try:
            yield
        finally:
            self.xdotool("keyup", key)

    def job(self):
        """What J prints. Input is handled in order, so all that came before has been by then."""
        self.press("j")
        line = self.process.stdout.readline()
        assert line, self.log.read_text()
        return json.loads(line)

    def place(self, name="eye"):
        """The camera's eye or target, in the world."""
        params = self.job()["params"]
        return np.add(params[name], params.get("origin", 0))

    def grab(self):
        return np.asarray(ImageGrab.grab(xdisplay=self.display))

    def changes_from(self, picture, share=0.005):
        self.until(lambda: difference(self.grab(), picture) > share)
        return self.grab()

    def becomes(self, picture, share=0.002):
        self.until(lambda: difference(self.grab(), picture) <= share)

    def quit(self):
        self.press("Escape")
        assert self.process.wait(PATIENCE) == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.communicate()
