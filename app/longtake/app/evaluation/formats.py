"""Reads the questions of six public benchmarks, telling their formats apart by their fields."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase

from longtake.app.evaluation import cells
from longtake.app.evaluation.questions import (
    Question,
    SubtitleReference,
    digest_of,
    filter_questions,
    select_gradable,
)
from longtake.app.evaluation.rows import FileRow, field_name, is_empty, read_rows, row_of
from longtake.core.errors import InputError

EGOSCHEMA_ANSWERS = "subset_answers.json"
_NEXTQA_CATEGORIES = {"C": "causal", "T": "temporal", "D": "descriptive"}
_FIELDS_SHOWN = 12


def _videoeval_pro(row: FileRow) -> Question:
    video, question = cells.required(row, "video"), cells.required(row, "question")
    options, answer_text = cells.texts(row, "options"), cells.text(row, "answer_text")
    if options or not answer_text:
        cells.checked_options(row, options)
    return Question(
        row,
        id=cells.text(row, "id") or digest_of(video, question, options),
        video=video,
        text=question,
        options=options,
        answer=cells.answer(row, "answer", options) if options else None,
        answer_text=answer_text,
        types=_types(row, "qa_type", "qa_subtype"),
        spans=cells.spans(row),
    )


def _nextqa(row: FileRow) -> Question:
    video, kind = cells.identifier(row, "video"), cells.keyword(cells.text(row, "type")).upper()
    options = cells.checked_options(row, cells.numbered_options(row, "a"))
    # NExT-QA's authors score the type "previous" (TP) together with "next" (TN).
    types = {"category": _NEXTQA_CATEGORIES.get(kind[:1]), "type": "TN" if kind == "TP" else kind}
    return Question(
        row,
        id=f"{video}_{cells.identifier(row, 'qid')}",
        video=video,
        text=cells.required(row, "question"),
        options=options,
        answer=cells.answer(row, "answer", options, from_zero=True),
        types={name: [value] for name, value in types.items() if value},
    )


def _egoschema(row: FileRow) -> Question:
    options = cells.checked_options(row, cells.numbered_options(row, "option_"))
    return Question(
        row,
        id=cells.required(row, "q_uid"),
        video=cells.required(row, "q_uid"),
        text=cells.required(row, "question"),
        options=options,
        answer=cells.answer(row, "answer", options, from_zero=True),
    )


def _videomme(row: FileRow) -> Question:
    video = cells.required(row, "videoid", "video_id")
    options = cells.checked_options(row, cells.texts(row, "options") or cells.texts(row, "choices"))
    return Question(
        row,
        id=cells.required(row, "question_id"),
        video=video,
        text=cells.required(row, "question"),
        options=options,
        answer=cells.answer(row, "answer", options),
        types=_types(row, "duration", "task_type"),
        subtitles=SubtitleReference(f"{video}.srt"),
    )


def _longvideobench(row: FileRow) -> Question:
    options = cells.checked_options(row, cells.texts(row, "candidates"))
    name = cells.text(row, "subtitle_path")
    offset = cells.number(row, "starting_timestamp_for_subtitles")
    return Question(
        row,
        id=cells.required(row, "id"),
        video=cells.required(row, "video_path"),
        text=cells.required(row, "question"),
        options=options,
        answer=cells.answer(row, "correct_choice", options, from_zero=True),
        types=_types(row, "duration_group", "question_category"),
        subtitles=SubtitleReference(name, offset, expected=True) if name else None,
    )


def _lvbench(row: FileRow) -> Question:
    question, *options = _split_at_letters(cells.required(row, "question"))
    if not question or len(options) < 2:
        raise row.error("`question` should go on with lines that begin (A), (B) and so on")
    return Question(
        row,
        id=cells.required(row, "uid"),
        video=cells.required(row, "key"),
        text=question,
        options=cells.checked_options(row, options),
        answer=cells.answer(row, "answer", options),
        types=_types(row, "question_type"),
    )


# For each benchmark: the fields that identify it, and its row reader. The first match is used.
FORMATS = {
    "EgoSchema": ({"q_uid"}, _egoschema),
    "LongVideoBench": ({"candidates"}, _longvideobench),
    "LVBench": ({"key", "uid"}, _lvbench),
    "NExT-QA": ({"video", "a0"}, _nextqa),
    "VideoEval-Pro": ({"video", "question"}, _videoeval_pro),
    "Video-MME": ({"question_id", "question"}, _videomme),
}


def choose_questions(
    path: Path, only: Sequence[str], ask_open: bool, warn: Callable[[str], None]
) -> tuple[str, list[Question], int]:
    """Return the benchmark's name, the questions to ask, and how many cannot be graded."""
    benchmark, questions = read_questions(path)
    wanted = filter_questions(questions, only)
    chosen = select_gradable(wanted, ask_open=ask_open)
    if left_out := len(wanted) - len(chosen):
        share = f"{left_out:,} of {len(wanted):,}"
        warn(f"{share} questions have no answer to grade by, and are left out")
    if not any(question.answer or question.answer_text for question in chosen):
        beside = f"; put {EGOSCHEMA_ANSWERS} beside the file" if benchmark == "EgoSchema" else ""
        warn(f"no question has an answer, so there will be choices and no score{beside}")
    return benchmark, chosen, left_out


def read_questions(path: Path) -> tuple[str, list[Question]]:
    """Return the benchmark's name, and its questions in the file's order."""
    rows = [flat for row in read_rows(path) for flat in _flattened(row)]
    if not rows:
        raise InputError(f"{path} holds no question; give the benchmark's own file")
    for name, (telltale_fields, read) in FORMATS.items():
        if telltale_fields <= rows[0].fields.keys():
            questions = list(map(read, rows))
            if read is _egoschema:
                questions = _with_answers_beside(path, questions)
            return name, list(_distinct(questions))
    fields = ", ".join(name[:40] for name in list(rows[0].fields)[:_FIELDS_SHOWN])
    raise rows[0].error(
        f"the fields {fields} are not those of {', '.join(FORMATS)}; for questions of your own, "
        "give video, question, options and answer"
    )


def _flattened(row: FileRow) -> Iterator[FileRow]:
    """Yield one row per question. LVBench and Video-MME nest questions inside a video's row."""
    name = next((n for n in ("qa", "questions") if isinstance(row.fields.get(n), list)), None)
    if name is None:
        yield row
        return
    shared = {key: value for key, value in row.fields.items() if key != name}
    for number, item in enumerate(row.fields[name], 1):
        if not is_empty(inner := row_of(f"{row.place}, question {number}", item)):
            yield FileRow(inner.place, shared | inner.fields)


def _with_answers_beside(path: Path, questions: list[Question]) -> list[Question]:
    """Fill in EgoSchema's answers from the separate file beside its questions, if there is one."""
    names = (path.name.replace("questions.json", EGOSCHEMA_ANSWERS), EGOSCHEMA_ANSWERS)
    files = [file for file in map(path.with_name, names) if file != path and file.is_file()]
    if not files:
        return questions
    # The file is one object that maps ids to answers, so it is read as a single row.
    found = read_rows(files[0])
    if len(found) != 1:
        raise InputError(f"{files[0]} is not one object of ids and answers; download it again")
    answers = [
        cells.answer(found[0], field_name(question.id), question.options, from_zero=True)
        for question in questions
    ]
    return [replace(q, answer=q.answer or a) for q, a in zip(questions, answers, strict=True)]


def _distinct(questions: list[Question]) -> Iterator[Question]:
    """Yield the questions, refusing a repeated id. If the id is a content hash, add a suffix."""
    places: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for question in questions:
        if question.id == digest_of(question.video, question.text, question.options):
            repeats[question.id] += 1  # VideoEval-Pro has no ids, and counts every row.
            if repeats[question.id] > 1:
                question = replace(question, id=f"{question.id}-{repeats[question.id]}")
        if question.id in places:
            raise question.row.error(
                f"the id {question.id[:60]!r} is also that of {places[question.id]}; remove one"
            )
        places[question.id] = question.row.place
        yield question


def _split_at_letters(text: str) -> list[str]:
    parts = []
    for letter in ascii_uppercase:
        mark = rf"\({letter}\)"
        # An option's text may mention "(B)", so prefer a mark that begins a line.
        found = re.search(rf"\n\s*{mark}", text, re.I) or re.search(rf"\s{mark}", text)
        if not found:
            break
        parts.append(text[: found.start()].strip())
        text = text[found.end() :]
    return [*parts, text.strip()]


def _types(row: FileRow, *names: str) -> dict[str, list[str]]:
    return {
        name: [cells.keyword(kind) for kind in cells.texts(row, name) if kind] for name in names
    }
