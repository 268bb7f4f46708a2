"""A publisher in a process of its own.

Run it as `python -m tests.support.servers.camera ZERO FORMAT URL [K=V]...`.
Each frame shows how many tenths of a second after ZERO it was taken. Like a camera, it starts its
own clock at 0, and takes no pictures while it is frozen.
"""

import signal
import subprocess
import sys
import time
from fractions import Fraction

import av
import numpy as np

from longtake.core.media.frames import decode_clip
from tests.ingest.media import RATE, number_in, picture
from tests.support.processes import ROOT

SAMPLE_RATE = 16_000
# On a busy machine it may be a little late, and then catches up.
FROZEN_SECONDS = 3


class Camera:
    def __init__(self, zero, *target):
        self._command = [sys.executable, "-m", "tests.support.servers.camera", str(zero), *target]
        self._started = []
        self._stand_by()

    def start(self):
        """It starts at once, since its process has been waiting."""
        self.wait_ready()
        self.process = self._started[-1]
        self.process.stdin.close()
        self.on_air_at = time.time()
        self._stand_by()

    def wait_ready(self):
        self._started[-1].stdout.peek()

    def kill(self):
        for process in self._started:
            with process:
                process.kill()

    def _stand_by(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._started.append(subprocess.Popen(self._command, cwd=ROOT, **pipes))

    def wake(self):
        self.process.send_signal(signal.SIGCONT)
        self.on_air_at = time.time()

    def keep_alive(self):
        """A server may have dropped it, as it would a real one, which then dials again."""
        if self.process.poll() is not None:
            self.start()


def frames_in(recording):
    """Return each frame's time on the stream, and when it was taken."""
    clips = map(recording.clip, range(recording.count()))
    return [
        (time, number_in(frame) / RATE)
        for clip in clips
        for time, frame in decode_clip(clip, recording.video(clip))
    ]


def film(zero, form, url, options):
    with av.open(url, "w", format=form, container_options=options) as output:
        x264 = {"preset": "veryfast", "g": str(RATE), "bf": "0", "tune": "zerolatency"}
        video = output.add_stream("libx264", RATE, x264)
        video.width, video.height = 96, 64
        audio = output.add_stream("aac", SAMPLE_RATE, layout="mono")
        output.start_encoding()
        first = number = int((time.time() - zero) * RATE)
        while True:
            late = time.time() - zero - number / RATE
            time.sleep(max(0, -late))
            number += int(late * RATE) if late > FROZEN_SECONDS else 1
            frame = picture(number, video.width, video.height)
            frame.pts, frame.time_base = number - first - 1, Fraction(1, RATE)
            silence = np.zeros((1, SAMPLE_RATE // RATE), np.float32)
            sound = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            sound.sample_rate, sound.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            sound.pts = frame.pts * sound.samples
            output.mux([*video.encode(frame), *audio.encode(sound)])


if __name__ == "__main__":
    zero, form, url, *options = sys.argv[1:]
    print("ready", flush=True)
    sys.stdin.read()
    film(float(zero), form, url, dict(each.split("=", 1) for each in options))
