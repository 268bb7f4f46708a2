import getpass
import json
import sys
from typing import Annotated, Any

import typer

from longtake.app.cli.shared.progress import ProgressBars
from longtake.app.cli.shared.reports import show_checkup
from longtake.app.cli.shared.session import AsJson, open_library, settings_of
from longtake.app.cli.shared.terminal import notify, show, show_json, show_table
from longtake.core.config.settings import Ability
from longtake.core.errors import InputError
from longtake.query.schemas.models import ChatModelInfo, ModelRole, ModelsInUse

Address = Annotated[str, typer.Argument(metavar="URL", help="Such as http://localhost:11434/v1.")]
Role = Annotated[ModelRole, typer.Option(help="The language model is by default the vision model.")]
AskKey = Annotated[bool, typer.Option("--ask-key", help="Read its key from the terminal or stdin.")]
AbilityOption = Annotated[Ability, typer.Option(help="Which steps it is given.")]
ExtraBody = Annotated[
    str | None, typer.Option(metavar="JSON", help="More fields for each request.")
]
Recaption = Annotated[
    bool, typer.Option("--recaption", help="Let it caption the unfinished streams again.")
]

models = typer.Typer(rich_markup_mode=None)


@models.callback(invoke_without_command=True)
def show_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    """Show, set, test and download the models. With no command, show them."""
    if context.invoked_subcommand is None:
        show_models(context, as_json)


@models.command("show")
def show_models(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the model for each role, where its setting comes from, and its known limits."""
    with open_library(context) as library:
        in_use = library.models()
    if as_json:
        show_json(in_use)
        return
    chats = [(chat.role, chat.origin, _described(chat)) for chat in in_use.chat]
    others = [(local.role, local.origin, local.model) for local in in_use.local]
    show_table(("role", "from", "model"), [*chats, *others])
    for chat in in_use.chat:
        if chat.overridden:
            notify(f"the saved {chat.role} endpoint is not used: {chat.locked}")
    _warn_of_problems(in_use)
    _show_captions(in_use)


@models.command("set")
def set_model(
    context: typer.Context,
    url: Address,
    model: Annotated[str, typer.Argument(metavar="MODEL", help="Its name on that server.")],
    role: Role = "vision",
    ask_key: AskKey = False,
    ability: AbilityOption = "full",
    extra_body: ExtraBody = None,
    recaption: Recaption = False,
    as_json: AsJson = False,
) -> None:
    """Save an endpoint in the library, and use it from now on."""
    options = _endpoint_options(ask_key, ability, extra_body)
    with open_library(context) as library:
        in_use = library.set_model(role, url, model, recaption=recaption, **options)
    _show_change(in_use, role, as_json)
    if not as_json:
        show("`longtake models test` checks it.")


@models.command()
def unset(
    context: typer.Context,
    role: Role = "vision",
    recaption: Recaption = False,
    as_json: AsJson = False,
) -> None:
    """Remove a saved endpoint, with its key."""
    with open_library(context) as library, ProgressBars():
        in_use = library.unset_model(role, recaption=recaption)
    _show_change(in_use, role, as_json)


@models.command("test")
def check_endpoints(
    context: typer.Context,
    url: Annotated[str | None, typer.Argument(metavar="URL", help="One that is not set.")] = None,
    model: Annotated[str | None, typer.Argument(metavar="MODEL", help="Its model.")] = None,
    role: Annotated[ModelRole | None, typer.Option(help="Only this role's.")] = None,
    ask_key: AskKey = False,
    ability: AbilityOption = "full",
    extra_body: ExtraBody = None,
    as_json: AsJson = False,
) -> int:
    """Test the endpoints in use, or another, with a few calls. Say what to change."""
    if url is None and (ask_key or ability != "full" or extra_body):
        raise InputError("those options describe an endpoint; give its URL and model too")
    with open_library(context) as library:
        if url is None:
            checkup = library.test_models(role)
        elif model is None:
            raise InputError("name the model to test; `longtake models offered URL` lists them")
        else:
            options = _endpoint_options(ask_key, ability, extra_body)
            checkup = library.test_models(role or "vision", url=url, model=model, **options)
    return show_checkup(checkup, as_json=as_json)


@models.command()
def offered(
    context: typer.Context,
    url: Address,
    role: Role = "vision",
    ask_key: AskKey = False,
    as_json: AsJson = False,
) -> None:
    """List the models that a server says it has."""
    with open_library(context) as library:
        found = library.offered_models(role, url, key=_read_key() if ask_key else None)
    if as_json:
        show_json(found)
        return
    for name in found.models:
        show(name)
    if not found.models:
        notify("the server gives no list of models; check whether its URL should end in /v1")


@models.command()
def pull(
    context: typer.Context,
    people: Annotated[
        bool, typer.Option("--people", help="Those for faces and voices too.")
    ] = False,
) -> None:
    """Download the local models now, so that longtake then works offline."""
    from longtake.core.models.factory import pull_models  # Imports numpy and the hub's client.

    settings = settings_of(context)
    with ProgressBars():
        names = pull_models(settings.model_copy(update={"people": people or settings.people}))
    for name in names:
        show(f"{name} is ready.")


def _read_key() -> str:
    # As an argument, a key would be in the shell's history and the list of processes.
    return getpass.getpass("Key: ") if sys.stdin.isatty() else sys.stdin.readline().strip()


def _endpoint_options(ask_key: bool, ability: Ability, extra_body: str | None) -> dict[str, Any]:
    try:
        fields = None if extra_body is None else json.loads(extra_body)
    except (ValueError, RecursionError):
        raise InputError('bad --extra-body: write it as {"name": "value"}') from None
    return {"key": _read_key() if ask_key else None, "ability": ability, "extra_body": fields}


def _described(chat: ChatModelInfo) -> str:
    state = "not answering" if chat.problem else chat.ability
    facts = [state, *(["with a key"] if chat.has_key else []), *chat.limits]
    place = f"at {chat.url}" if chat.url else "on this machine"
    return f"{chat.model} {place} ({'; '.join(facts)})"


def _show_change(in_use: ModelsInUse, role: ModelRole, as_json: bool) -> None:
    _warn_of_problems(in_use)
    if as_json:
        show_json(in_use)
        return
    for chat in in_use.chat:
        if chat.role == role or chat.shared:
            show(f"The {chat.role} model is {_described(chat)}.")
    if role == "vision":
        _show_captions(in_use)


def _warn_of_problems(in_use: ModelsInUse) -> None:
    for chat in in_use.chat:
        if chat.problem and not chat.shared:
            notify(f"the {chat.role} endpoint is saved, but does not answer: {chat.problem}")


def _show_captions(in_use: ModelsInUse) -> None:
    if in_use.estimate:
        show(in_use.estimate.summary)
    if names := in_use.other_captions:
        more = in_use.other_captions_total - len(names)
        show(
            f"These streams keep their earlier captions until you `longtake retry` or `index` "
            f"them: {', '.join(names)}{f' and {more} more' if more else ''}."
        )
