"""A command starts quickly because of what it does not import."""

import json
import socket
import subprocess
import sys

import typer

from longtake.app import Library
from longtake.app.cli import app
from longtake.app.cli.commands import COMMANDS
from tests.support.processes import running

HEAVY = {
    *("torch", "av", "numpy", "PIL", "openai", "faust", "fastapi", "qdrant_edge", "obstore"),
    *("asyncio", "structlog", "prometheus_client", "pydantic_settings", "rich.console"),
    "longtake.app.evaluation",
}
SCRIPT = """
import json, sys
from longtake.app.cli import run
for arguments in json.loads(sys.argv[1]):
    assert run(arguments) == 0
print(json.dumps(list(sys.modules)))
"""


def imported_by(*commands):
    """Return the modules that the commands loaded, and what they logged."""
    command = [sys.executable, "-c", SCRIPT, json.dumps(commands)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return set(json.loads(result.stdout.splitlines()[-1])), result.stderr


def test_the_list_of_commands_imports_none_of_them():
    modules, _ = imported_by(["--help"])
    unwanted = {"pydantic", "httpx2", "rich", "longtake.app.cli.shared.session"}
    assert modules & (HEAVY | unwanted) == set()


def test_the_list_has_the_first_sentence_of_each_commands_help():
    for name, command in typer.main.get_command(app).commands.items():
        assert command.get_short_help_str(1000) == COMMANDS[name][1]


def test_a_commands_help_imports_no_client_and_nothing_heavy():
    modules, _ = imported_by(*([name, "--help"] for name in COMMANDS))
    assert "typer" in modules
    assert modules & (HEAVY | {"httpx2", "filelock", "rich"}) == set()


def test_client_commands_import_nothing_heavy(indexed):
    commands = ["streams"], ["search", "red"], ["ask", "What is red?"], ["models"]
    modules, logged = imported_by(*commands)
    assert "httpx2" in modules
    unwanted = {"filelock", "longtake.app.cli.commands.operating.serve"}
    assert (modules & (HEAVY | unwanted), logged) == (set(), "")


def test_an_owner_answers_without_warnings():
    with running(
        "watch", "add", "--phrase", "storm", module="tests.support.fake_command"
    ) as process:
        _, logged = process.communicate()
    assert process.returncode == 0
    assert "py.warnings" not in logged


def test_replies_are_sent_without_delay(library):
    library.streams()
    (server,) = library._connection.owner._server.servers
    assert server.sockets[0].getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_clients_first_log_line_has_the_usual_form(fakes, home):
    with Library(home, text_model="another") as owner:
        owner.streams()
        _, logged = imported_by(["streams"])
    line = json.loads(logged)
    assert (line["event"], line["level"]) == ("model_settings_differ", "warning")
