"""Checks question watches, by asking the vision model for a yes or no at most once a scene."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from longtake.core.errors import LimitLearned
from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import ChatRequest, ResponseSchema
from longtake.core.ranges import Range
from longtake.core.schema.base import Record
from longtake.core.schema.scans import Keyframe, Scene
from longtake.core.storage.transcript import read_transcripts
from longtake.core.text.prompts import as_data, prompt
from longtake.query.reading.reply_cache import R, ReplyCache
from longtake.query.reading.sampling import evenly
from longtake.query.watches.checks.pictures import score_keyframes, stands_for
from longtake.query.watches.checks.stream import WatchedStream, WatchMatch
from longtake.query.watches.storage.records import Watch

# A small model leans to yes, so it sees only frames whose vectors give about one chance in four.
_SHORTLIST_SCORE = -1.0
# The small model must then give odds of 3 to 1 itself.
_MIN_YES_CHANCE = 0.75
_REPLY_TOKENS = 16
# A watch pays for every scene, so it sends few frames, however many the model takes.
_MAX_FRAMES = 4
_MAX_REPLANS = 3
_MAX_CHARACTERS, _MIN_CHARACTERS = 2000, 200
_OBSERVATION_CHARACTERS = 300


class SceneVerdict(ResponseSchema, title="Finding"):
    observation: str
    yes: bool
    picture: int


class _YesChance(Record):
    yes: float


@dataclass(frozen=True)
class SceneQuestioner:
    """Asks the vision model a watch's question about one scene at a time."""

    watch: Watch
    footage: WatchedStream
    before_call: Callable[[], None]
    """Runs before each uncached call to the model, and may raise to prevent it."""
    until: float = math.inf

    def ask(self, scene: Scene, since: float) -> WatchMatch | None:
        footage, start = self.footage, max(scene.start, since)
        end = min(scene.end, self.until)
        clips = footage.window.recording.between(start, end)
        frames = [
            (keyframe, score)
            for scan in filter(None, (footage.scan(clip.number) for clip in clips))
            for keyframe, score in score_keyframes(self.watch, footage, scan)
            if stands_for(keyframe, footage, (start, end))
        ]
        if not frames:
            return None
        best, score = max(frames, key=lambda pair: pair[1])
        if footage.models.vlm.ability == "full":
            found = self._ask_able_model(scene, best.time, (start, end))
        else:
            found = self._ask_small_model(best) if score >= _SHORTLIST_SCORE else None
        return WatchMatch(start, scene.end, max(found[0], start), found[1]) if found else None

    def _ask_small_model(self, frame: Keyframe) -> tuple[float, str] | None:
        if not (picture := self._frames.kept(frame.time)):
            return None  # It has just expired.
        vlm, question = self.footage.models.vlm, self.watch.text or ""
        # Other questions about this frame then skip encoding it, which is most of the cost.
        features = ReplyCache.at(self.footage.window, frame.time, vlm.name, picture)
        instructions = prompt(__package__, "glance")
        request = ChatRequest(instructions, question, [picture], _REPLY_TOKENS, features=features)

        def call() -> _YesChance:
            return _YesChance(yes=vlm.score_choices(request, ["Yes", "No"])[0])

        yes = self._reply(request, frame.time, _YesChance, call).yes
        return (frame.time, f"{question} Yes ({yes:.0%})") if yes >= _MIN_YES_CHANCE else None

    def _ask_able_model(self, scene: Scene, best: float, span: Range) -> tuple[float, str] | None:
        for _ in range(_MAX_REPLANS):
            with suppress(LimitLearned):
                return self._look(scene, best, span)
        return self._look(scene, best, span)

    def _look(self, scene: Scene, best: float, span: Range) -> tuple[float, str] | None:
        vlm, window = self.footage.models.vlm, self.footage.window
        start, end = span
        kept = [time for time in self._frames.keyframe_times(scene) if start <= time < end]
        chosen = sorted({best, *evenly(kept, min(vlm.max_pictures, _MAX_FRAMES) - 1)})
        shown = [(time, picture) for time in chosen if (picture := self._frames.kept(time))]
        if not shown:
            return None
        (words,) = read_transcripts(self.footage.index, window.stream.id, [span], window.as_of)
        instructions, most = prompt(__package__, "look"), _MAX_CHARACTERS
        if limit := vlm.max_characters:
            room = limit // 3 - len(instructions) - len(self.watch.text or "")
            most = min(most, max(room // 2, _MIN_CHARACTERS))
        data = as_data(
            question=self.watch.text,
            speech=words.speech[:most],
            text_on_screen="\n".join(words.text)[:most],
        )
        request = ChatRequest(instructions, data, [picture for _, picture in shown])
        call = partial(vlm.generate_json, request, SceneVerdict)
        found = self._reply(request, start, SceneVerdict, call)
        time = shown[found.picture - 1][0] if 0 < found.picture <= len(shown) else best
        evidence = found.observation[:_OBSERVATION_CHARACTERS] or f"{self.watch.text} Yes"
        return (time, evidence) if found.yes else None

    def _reply(self, request: ChatRequest, time: float, kind: type[R], call: Callable[[], R]) -> R:
        cached = ReplyCache.reply(self.footage.window, time, self.footage.models.vlm, request)
        if (reply := cached.read(kind)) is None:
            self.before_call()
            cached.put(reply := call())
        return reply

    @property
    def _frames(self) -> StreamFrames:
        return StreamFrames(self.footage.window.recording)
