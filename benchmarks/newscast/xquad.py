"""Reads passages and questions from XQuAD's files, which are in SQuAD's format."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\bSt)(?<!\bapprox)[.?!][\"\u201d]?(?::[\d,]+)?\s+(?=[A-Z\"\u201c])"
)
_WIKIPEDIA_NOTE = re.compile(r"\[[^]]*]|(?<=\.):[\d,]+")


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    answer_start: int
    passage: str
    context: str


def sentence_starts(text: str) -> list[int]:
    return [0, *(end.end() for end in _SENTENCE_END.finditer(text))]


def sentences(text: str) -> list[str]:
    starts = sentence_starts(text)
    pieces = (text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))
    return [" ".join(_WIKIPEDIA_NOTE.sub("", piece).split()) for piece in pieces]


@cache
def _paragraphs(folder: Path, language: str) -> dict[str, Any]:
    articles = json.loads((folder / f"xquad.{language}.json").read_bytes())["data"]
    return {
        f"{article['title']}/{number}": paragraph
        for article in articles
        for number, paragraph in enumerate(article["paragraphs"])
    }


def passage(folder: Path, name: str) -> str:
    """Return the English passage whose name is its article's title, a slash and its number."""
    return str(_paragraphs(folder, "en")[name]["context"])


@cache
def questions(folder: Path, language: str) -> dict[str, Question]:
    return {
        asked["id"]: Question(
            asked["question"].strip(),
            asked["answers"][0]["text"],
            asked["answers"][0]["answer_start"],
            name,
            paragraph["context"],
        )
        for name, paragraph in _paragraphs(folder, language).items()
        for asked in paragraph["qas"]
    }
