"""A question, in the one form that every benchmark's rows are brought to."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from longtake.app.evaluation.rows import FileRow, field_name
from longtake.core.errors import InputError


@dataclass(frozen=True)
class SubtitleReference:
    name: str
    offset: float = 0
    """The time in the subtitle file at which the video starts."""
    expected: bool = False
    """The questions quote them, so that their absence is worth a warning."""


@dataclass(frozen=True)
class Question:
    row: FileRow
    id: str
    video: str
    text: str
    options: list[str]
    answer: str | None
    """The right option's letter, unless the publisher withholds it."""
    answer_text: str = ""
    """With this, the question is also asked open."""
    types: dict[str, list[str]] = field(default_factory=dict)
    spans: list[tuple[float, float]] = field(default_factory=list)
    subtitles: SubtitleReference | None = None

    @property
    def digest(self) -> str:
        """Changes when a result that was kept no longer holds for the question."""
        asked = (self.video, self.text, self.options)
        return digest_of(*asked, self.answer, self.answer_text, self.spans)


def digest_of(*parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:12]


_SHOWN = 20


def filter_questions(questions: list[Question], conditions: Sequence[str]) -> list[Question]:
    """Apply each FIELD=VALUE. Every field must match, in any one of the values given for it."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for condition in conditions:
        name, _, value = condition.partition("=")
        if not (name.strip() and value.strip()):
            raise InputError(f"--only {condition[:60]} is not FIELD=VALUE, such as duration=long")
        wanted[field_name(name)].add(value.strip().casefold())
    for name, values in wanted.items():
        present = {value for each in questions for value in _values(each, name)}
        if not present:
            fields = {key for each in questions for key in ("id", *each.row.fields, *each.types)}
            raise InputError(f"no question has a field {name!r}; --only takes {_some(fields)}")
        if absent := values - present:
            raise InputError(f"no question has {name}={min(absent)}; there are {_some(present)}")
    chosen = [q for q in questions if all(_values(q, n) & each for n, each in wanted.items())]
    if not chosen:
        raise InputError("no question meets every --only at once; leave one out")
    return chosen


def select_gradable(questions: list[Question], *, ask_open: bool) -> list[Question]:
    """Keep those that can be graded. A test set has none, and is asked whole for its choices."""
    graded = [each for each in questions if each.answer or (ask_open and each.answer_text)]
    if not (chosen := graded or [each for each in questions if each.options]):
        raise InputError("no question has options; leave out --no-open")
    return chosen


def _values(question: Question, name: str) -> set[str]:
    own = {"id": question.id, "video": question.video}.get(name)
    given = question.row.fields.get(name)
    found = [own, *question.types.get(name, []), *(given if isinstance(given, list) else [given])]
    return {str(each).strip().casefold() for each in found if each is not None}


def _some(names: set[str]) -> str:
    listed = ", ".join(name[:40] for name in sorted(names)[:_SHOWN])
    return f"{listed} and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else listed
