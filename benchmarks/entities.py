"""Compare what reducing a scene costs early in a stream, and late in it with many entities."""

import argparse

from benchmarks.support.synthetic_stream import PLAN, SyntheticStream, keyframe
from longtake.core.schema.items import NAMED_TAG
from longtake.core.schema.scans import FrameChange, Scan
from longtake.core.telemetry.logs import configure_logs

MOST_GROWTH = 1.2
SCENE_SECONDS = 5
FRAMES_PER_SECOND = 5
# The two streams take turns this often, so that whatever else the machine does weighs on both.
_SCENES_PER_TURN = 10


class Crowd(SyntheticStream):
    """A stream with ever more entities, in which each clip is one scene."""

    clip_seconds = scene_seconds = SCENE_SECONDS

    def census(self) -> tuple[int, int, int]:
        """Count the captioned scenes, the entities and the named ones, as the index has them."""
        return self.count("caption"), self.count("entity"), self.count("entity", NAMED_TAG)

    def _scan(self, clip: int) -> Scan:
        start = clip * SCENE_SECONDS
        changes = [
            FrameChange(time=start + frame / FRAMES_PER_SECOND, step=change, novelty=change)
            for frame, change in enumerate([80, *[1] * (SCENE_SECONDS * FRAMES_PER_SECOND - 1)])
        ]
        keyframes = [keyframe(start, start + SCENE_SECONDS)]
        return Scan(model=PLAN.scan.model, keyframes=keyframes, changes=changes, head=[], tail=[])


def compare(early: int, late: int, span: int) -> float:
    """Print the cost of the `span` scenes up to each point, and return the ratio."""
    with Crowd.in_new_library() as young, Crowd.in_new_library() as old:
        ends = {young: early, old: late}
        for channel, end in ends.items():
            channel.run_to(end - span)
            channel.seconds = 0
        for left in reversed(range(0, span, _SCENES_PER_TURN)):
            for channel, end in ends.items():
                channel.run_to(end - left)
        print(*(f"{name:>12}" for name in ("captioned", "entities", "named", "CPU ms/scene")))
        for channel in ends:
            figures = (*channel.census(), round(1000 * channel.seconds / span, 1))
            print(*(f"{figure:>12}" for figure in figures))
        return old.seconds / young.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=20_000, help="ten times the early point")
    scenes = parser.parse_args().scenes
    configure_logs("warning")
    # By default 500 scenes, which hold about ten snapshots and two flushes of the index.
    ratio = compare(scenes // 10, scenes, max(1, scenes // 40))
    print(f"late / early: {ratio:.2f}")
    if ratio > MOST_GROWTH:
        raise SystemExit("the cost of a scene did not stay level")


if __name__ == "__main__":
    main()
