"""Defines `Question`, which every benchmark is read into, and selects the questions to ask."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from longtake.app.evaluation.rows import FileRow, field_name
from longtake.core.errors import InputError

_MAX_LISTED = 20


@dataclass(frozen=True)
class SubtitleReference:
    name: str
    offset: float = 0
    """The time in the subtitle file at which the video starts."""
    expected: bool = False
    """Whether the questions quote the subtitles, so that a missing file needs a warning."""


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
    """The reference answer. If there is one, the question is also asked without options."""
    types: dict[str, list[str]] = field(default_factory=dict)
    spans: list[tuple[float, float]] = field(default_factory=list)
    subtitles: SubtitleReference | None = None

    @property
    def digest(self) -> str:
        """A hash of the question and its answers, which a stored result must match to be reused."""
        asked = (self.video, self.text, self.options)
        return digest_of(*asked, self.answer, self.answer_text, self.spans)


def digest_of(*parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:12]


def filter_questions(questions: list[Question], conditions: Sequence[str]) -> list[Question]:
    """Keep the questions that meet every FIELD=VALUE. Values for one field are alternatives."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for condition in conditions:
        name, _, value = condition.partition("=")
        if not (name.strip() and value.strip()):
            raise InputError(f"--only {condition[:60]} is not FIELD=VALUE, such as duration=long")
        wanted[field_name(name)].add(value.strip().casefold())
    for name, values in wanted.items():
        present = {value for question in questions for value in _values(question, name)}
        if not present:
            fields = {key for q in questions for key in ("id", *q.row.fields, *q.types)}
            raise InputError(f"no question has a field {name!r}; --only takes {_listed(fields)}")
        if absent := values - present:
            raise InputError(f"no question has {name}={min(absent)}; there are {_listed(present)}")
    chosen = [q for q in questions if all(_values(q, n) & allowed for n, allowed in wanted.items())]
    if not chosen:
        raise InputError("no question meets every --only at once; leave one out")
    return chosen


def select_gradable(questions: list[Question], *, ask_open: bool) -> list[Question]:
    """Keep the questions that have an answer to grade by. If none has, keep those with options."""
    graded = [q for q in questions if q.answer or (ask_open and q.answer_text)]
    if not (chosen := graded or [question for question in questions if question.options]):
        raise InputError("no question has options; leave out --no-open")
    return chosen


def _values(question: Question, name: str) -> set[str]:
    own = {"id": question.id, "video": question.video}.get(name)
    given = question.row.fields.get(name)
    found = [own, *question.types.get(name, []), *(given if isinstance(given, list) else [given])]
    return {str(value).strip().casefold() for value in found if value is not None}


def _listed(names: set[str]) -> str:
    listed = ", ".join(name[:40] for name in sorted(names)[:_MAX_LISTED])
    return f"{listed} and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else listed
