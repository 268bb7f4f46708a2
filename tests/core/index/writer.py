"""Writes to an embedded index until it is killed, printing each step that `put` confirmed."""

import itertools
import sys
from pathlib import Path

from longtake.core.index.edge.embedded import EmbeddedIndex
from tests.core.index.samples import frames, point

FRAMES_PER_STEP = 3

if __name__ == "__main__":
    index = EmbeddedIndex(Path(sys.argv[1]), shard_points=int(sys.argv[2]))
    done = index.get("progress", "s", ["p"])
    for step in itertools.count(done[0].body["steps"] if done else 0):
        progress = point("p", kind="progress", body={"steps": step + 1})
        index.put([*frames(step * FRAMES_PER_STEP, FRAMES_PER_STEP, text="dog"), progress])
        print("steps", step + 1, flush=True)
