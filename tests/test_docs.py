"""The manual's tables and example stay true to the program."""

import re
import shlex
import shutil
import textwrap

import httpx2
import typer

from docs.write_options import PAGE, reference
from longtake.app.cli import app, run
from longtake.app.cli.shared import session
from tests.support.media.programme import SHOTS, make_programme
from tests.support.processes import ROOT, running

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    (path,) = (ROOT / "docs").glob(f"*/{name}.md")
    return path.read_text()


def first_column(name):
    cells = re.findall(r"^\| (`.*?) \|", page(name), re.MULTILINE)
    return [quoted for cell in cells for quoted in re.findall("`(.*?)`", cell)]


def examples():
    """Return the arguments of each `longtake` line in the manual's code blocks."""
    blocks = (
        b for e in PAGES for b in re.findall(r"```(?:sh|console)\n(.*?)```", e.read_text(), re.S)
    )
    lines = (line for e in blocks for line in re.findall(r"^(?:\$ )?longtake ([^&\n]*)", e, re.M))
    return [shlex.split(line, comments=True) for line in lines]


def needs_more(arguments):
    """These serve, play live, or want a camera, a benchmark, an answer, a track or a person."""
    words = {"serve", "eval", "doctor", "STREAM", "--after", "--realtime", "--audio-track"}
    words |= {"--person", "--speaker", "--face"}
    return not words.isdisjoint(arguments) or any("://" in each for each in arguments)


def test_the_reference_is_as_the_program_writes_it():
    assert PAGE.read_text() == reference(), "run `make docs`"


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}

    broken = []
    for path in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?(.*?)\)", path.read_text()):
            target = path.parent / name if name else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {name}#{anchor}")
    assert broken == []


def test_every_page_is_in_the_readme():
    listed = set(re.findall(r"^\| \[.*?\]\((.*?)\)", PAGES[0].read_text(), re.MULTILINE))
    assert listed == {str(path.relative_to(ROOT)) for path in PAGES[1:]}


def test_every_path_in_the_guides_to_the_code_exists():
    text = "".join(page(name) for name in ("architecture", "development", "stages"))
    source = re.findall(r"`(app|core|indexer|ingest|query)/(?!longtake/)([^`]*)`", text)
    paths = [f"{package}/longtake/{package}/{rest}" for package, rest in source]
    paths += re.findall(r"`(tests/[^`]*)`", text)
    assert len(paths) > 100
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_commands_in_the_manual_run(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(session, "configure_logs", lambda *_, **__: None)
    shutil.copy(make_programme("film.mp4", [*SHOTS, ("white", 101)]), "film.mkv")
    (tmp_path / "film.srt").write_text("1\n00:01:40,000 --> 00:01:42,000\nA red kite.\n")
    for name, path in {"film": "film.mp4", "news": make_programme("news.mp4")}.items():
        library.index(path, name=name)
    library.add_watch("phrase", "storm warning")  # The manual's own has a webhook.
    assert len(examples()) > 30
    for arguments in examples():
        if needs_more(arguments):
            command, rest = typer.main.get_command(app), arguments
            while hasattr(command, "commands"):
                command, rest = command.commands[rest[0]], rest[1:]
            command.make_context("longtake", rest)
        else:
            assert run(arguments) == 0, arguments


def test_the_shell_completes_commands_and_flags():
    for typed, offered in {
        "longtake se": ["serve", "search"],
        "longtake ask --tr": ["--trace"],
    }.items():
        words = {"COMP_WORDS": typed, "COMP_CWORD": typed.count(" ")}
        with running(module="longtake.app", _LONGTAKE_COMPLETE="complete_bash", **words) as process:
            assert process.stdout.read().split() == offered


def test_every_route_is_listed(library, home):
    library.streams()
    address, token = ((home / name).read_text().strip() for name in ("address", "token"))
    headers = {"Authorization": f"Bearer {token}"}
    paths = httpx2.get(f"{address}/openapi.json", headers=headers, trust_env=False).json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert {each for each in first_column("api") if " /" in each} == routes


def test_the_python_examples_run(fakes, programme, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(programme, "film.mp4")
    api, export = (re.search(r"```python\n(.*?)```", page(e), re.S)[1] for e in ("api", "export"))
    exec(api + textwrap.indent(export, "    "), {})
    assert "A fox rests." in capsys.readouterr().out
    assert "A fox rests." in (tmp_path / "captions.vtt").read_text()
