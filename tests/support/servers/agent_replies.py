"""The calls that an able model would make as the agent, about `fakes`' footage."""

import re

from tests.support.fakes import CREATURES

ROW = re.compile(r"#(\d+) (?:\[(.+?)\] )?([\d:.]+)(?:-([\d:.]+))? (\w+(?: count)?):? ?(.*)")


def rows_in(lines):
    """Parse a result's lines as (number, stream, start, end, kind, text)."""
    lines = lines.splitlines() if isinstance(lines, str) else lines
    return [(int(m[1]), *m.groups()[1:]) for m in map(ROW.fullmatch, lines) if m]


def next_calls(call):
    """Look at the scene of the creature that is asked about, and then say what was seen."""
    opening = call.opening
    asked = " ".join(each["question"] for each in [*opening.get("earlier", ()), opening])
    named = [creature for creature in CREATURES.values() if creature in asked]
    seen = [row for result in call.results for row in rows_in(result) if row[4] == "seen"]
    if seen:
        number, *_, colour = seen[0]
        options = opening.get("options", {})
        choice = next((letter for letter, text in options.items() if text == colour), "")
        return [
            ("answer", {"answer": colour, "choice": choice, "evidence": [number], "sure": True})
        ]
    for _, stream, start, end, _, text in [] if call.results else rows_in(opening["search"]):
        if any(creature in text for creature in named):
            place = {"stream": stream, "since": start, "until": end}
            return [("look", place | {"frames": 1, "query": "What colour is it?"})]
    return [("answer", {"answer": "", "evidence": []})]
