"""The manual's table of log events stays true to the source."""

import ast
import re
from collections import defaultdict

from tests.support.processes import ROOT

LOGGERS = ("log", "trail")
LEVELS = {level: level for level in ("debug", "info", "warning", "error")} | {"exception": "error"}


def logged():
    """Each event's levels. Libraries' lines are renamed, and keep the level that they had."""
    events = defaultdict(set, library_log={"any"})
    for path in ROOT.glob("*/longtake/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Call(ast.Attribute(logger, method), [event, *_]) if (
                    ast.unparse(logger) in LOGGERS and method in LEVELS
                ):
                    assert isinstance(event, ast.Constant), f"{path}:{node.lineno} is not fixed"
                    events[event.value].add(LEVELS[method])
    return dict(events)


def documented():
    manual = (ROOT / "docs/guides/operations.md").read_text()
    table = manual.partition("\n| event | level |")[2].partition("\n\n")[0]
    return {
        event: set(levels.split(", "))
        for events, levels in re.findall(r"^\| (`.*?) \| (.*?) \|", table, re.MULTILINE)
        for event in re.findall(r"\w+", events)
    }


def test_the_manual_lists_every_event_at_its_level():
    assert "clip_stored" in logged()
    assert documented() == logged()
