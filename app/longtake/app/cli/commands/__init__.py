"""The table of commands. Each is imported only when it is run, so `--help` imports none."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import typer
from typer.core import TyperCommand, TyperGroup

from longtake.app.cli.shared.imports import importing, load

# Each command's file, which defines the command under the same name, and the first sentence of
# its help. `--help` lists them in this order.
_SUMMARIES = {
    "indexing/demo": "Index a short programme as if live, and search and ask meanwhile.",
    "indexing/index": "Index files, folders, URLs or `-`, or resume them.",
    "operating/serve": (
        "Serve the page and the API, and index these sources, and listed or unfinished streams."
    ),
    "querying/search": "Find what is shown, said or written.",
    "querying/ask": "Answer a question from what is indexed so far.",
    "indexing/streams": "List the streams, with their state and coverage.",
    "querying/scenes": "List a stream's scenes, with their captions and entities.",
    "querying/transcript": "Give a stream's speech with its speakers, and correct it.",
    "querying/summary": "Give the programmes, chapters and digest of a stream, or of a range.",
    "querying/export": "Write a stream or a range as video, subtitles, text, or a table of scenes.",
    "indexing/stop": "Stop working on a stream, keeping what is done.",
    "indexing/resume": "Go on with a stopped stream.",
    "indexing/retry": "Finish a stream, and redo what failed, was skipped or used other models.",
    "indexing/recognise": (
        "Recognise faces and voices in streams that are already indexed, or switch that off."
    ),
    "indexing/remove": "Delete a stream from the library.",
    "indexing/reindex": "Rebuild the index from the archive, without any model.",
    "operating/doctor": "Check each thing that longtake depends on, and say what to fix.",
    "operating/mcp": (
        "Give an assistant tools to read, search and clip the footage, by MCP on stdin and stdout."
    ),
    "operating/worker": "Run one role of a cluster, until it is told to stop.",
    "querying/eval": "Score the answers to a benchmark's questions, indexing its videos as needed.",
    "querying/entities": "List, rename and merge characters and objects.",
    "querying/people": "List, name, merge, split and forget people.",
    "querying/watch": "Be alerted to things in new footage.",
    "operating/models": "Show, set, test and download the models.",
}
COMMANDS = {path.partition("/")[2]: (path, summary) for path, summary in _SUMMARIES.items()}


class LazyGroup(TyperGroup):
    """The top-level command group. It imports a command's module only when that command is used."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = cast("dict[str, Any]", _Commands())

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with importing("pydantic"):  # Typer imports pydantic here, to check the values.
            return super().parse_args(ctx, args)

    def list_commands(self, ctx: object) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        listed = [TyperCommand(name, help=summary) for name, (_, summary) in COMMANDS.items()]
        TyperGroup(commands=listed).format_commands(ctx, formatter)


class _Commands(Mapping[str, object]):
    def __getitem__(self, name: str) -> object:
        command = getattr(load(f"{__name__}.{COMMANDS[name][0].replace('/', '.')}"), name)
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
