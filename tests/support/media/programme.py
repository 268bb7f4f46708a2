"""Programmes with known cuts: each shot is one colour, with a small bar that moves."""

import av
import cv2
import numpy as np

RATE = 10
COLOURS = {
    "red": (200, 30, 30),
    "green": (30, 200, 30),
    "blue": (30, 30, 200),
    "yellow": (210, 210, 30),
    "white": (235, 235, 235),
}
# Cuts fall inside clips, on the first frame of one, and on the last.
SHOTS = [("red", 3.0), ("green", 5.0), ("blue", 3.9), ("red", 2.1), ("yellow", 6.0)]
EDGES = [(0, 3.0), (3.0, 8.0), (8.0, 11.9), (11.9, 14.0), (14.0, 20.0)]


def make_programme(path, shots=SHOTS, *, flashes=()):
    colours = [colour for colour, seconds in shots for _ in range(round(seconds * RATE))]
    options = {"g": str(RATE), "preset": "ultrafast", "x264-params": "scenecut=0", "threads": "1"}
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", RATE, options)
        video.width, video.height = 96, 64
        for number, colour in enumerate(colours):
            pixels = np.full((64, 96, 3), COLOURS[colour], np.uint8)
            pixels[:8, number % 88 : number % 88 + 8] = 0
            if number in flashes:
                pixels[:] = 255
            container.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(video.encode())
    return path


def colour_of(picture):
    mean = np.array(cv2.mean(np.asarray(picture))[:3])
    return min(COLOURS, key=lambda name: np.abs(mean - COLOURS[name]).sum())
