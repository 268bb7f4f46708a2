from typing import Annotated

import typer

from longtake.app.cli.shared.session import settings_of
from longtake.core.errors import InputError
from longtake.core.stages import RoleName


def worker(
    context: typer.Context,
    role: Annotated[RoleName, typer.Argument()],
    host: Annotated[str, typer.Option(help="The address for probes and metrics.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 0,
) -> int:
    """Run one role of a cluster, until it is told to stop."""
    settings = settings_of(context, trail=True)
    if not settings.kafka_brokers:
        raise InputError(
            "a worker needs a cluster; set LONGTAKE_KAFKA_BROKERS, LONGTAKE_ARCHIVE_URL and "
            "LONGTAKE_QDRANT_URL"
        )
    from longtake.app.runtime.cluster.worker import run_worker  # Imports Kafka's client.

    return run_worker(role, settings, (host, port))
