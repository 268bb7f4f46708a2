"""The list of commands. Each is imported when it is named, so `--help` needs none of them."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import typer
from typer.core import TyperCommand, TyperGroup

from longtake.app.cli.shared.imports import importing, load

# Where each one is defined, and the first sentence of its own help.
COMMANDS = {
    "demo": (
        "indexing.demo:demo",
        "Index a short programme as if live, and search and ask meanwhile.",
    ),
    "index": ("indexing.index:index", "Index files, folders, URLs or `-`, or resume them."),
    "serve": (
        "operating.serve:serve",
        "Serve the page and the API, and index these sources, and listed or unfinished streams.",
    ),
    "search": ("querying.search:search", "Find what is shown, said or written."),
    "ask": ("querying.ask:ask", "Answer a question from what is indexed so far."),
    "streams": ("indexing.streams:streams", "List the streams, with their state and coverage."),
    "scenes": (
        "querying.scenes:scenes",
        "List a stream's scenes, with their captions and entities.",
    ),
    "summary": (
        "querying.summary:summary",
        "Give the chapters and a digest of a stream, or of a range.",
    ),
    "export": (
        "querying.export:export",
        "Write a stream or a range as video, as subtitles, or as a table of scenes.",
    ),
    "stop": ("indexing.stop:stop", "Stop working on a stream, keeping what is done."),
    "resume": ("indexing.resume:resume", "Go on with a stopped stream."),
    "retry": (
        "indexing.retry:retry",
        "Finish a stream, and redo what failed, was skipped or used other models.",
    ),
    "remove": ("indexing.remove:remove", "Delete a stream from the library."),
    "reindex": (
        "indexing.reindex:reindex",
        "Rebuild the index from the archive, without any model.",
    ),
    "doctor": (
        "operating.doctor:doctor",
        "Check each thing that longtake depends on, and say what to fix.",
    ),
    "mcp": (
        "operating.mcp:mcp",
        "Serve search, questions, summaries and frames to an assistant, by MCP on stdin and "
        "stdout.",
    ),
    "worker": ("operating.worker:worker", "Run one role of a cluster, until it is told to stop."),
    "eval": (
        "querying.eval:evaluate",
        "Score the answers to a benchmark's questions, indexing its videos as needed.",
    ),
    "entities": ("querying.entities:app", "List, rename and merge characters and objects."),
    "watch": ("querying.watch:app", "Be alerted to things in new footage."),
    "models": ("operating.models:models", "Manage the local models."),
}


class LazyGroup(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = cast("dict[str, Any]", _Commands())

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with importing("pydantic"):  # Typer checks the values with it.
            return super().parse_args(ctx, args)

    def list_commands(self, ctx: object) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        listed = [TyperCommand(name, help=summary) for name, (_, summary) in COMMANDS.items()]
        TyperGroup(commands=listed).format_commands(ctx, formatter)


class _Commands(Mapping[str, object]):
    def __getitem__(self, name: str) -> object:
        module, attribute = COMMANDS[name][0].split(":")
        command = getattr(load(f"longtake.app.cli.commands.{module}"), attribute)
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(command, typer.Typer):
            holder.add_typer(command, name=name)
        else:
            holder.command(name)(command)
        return typer.main.get_group(holder).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)
