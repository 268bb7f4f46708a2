"""Builds a library's stores, models, runtime and services, and serves its HTTP API."""

import secrets
import shutil
import threading
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from longtake.app.resources.home import Home
from longtake.app.resources.listening import listen_on, serve_in_thread
from longtake.app.resources.stores import open_archive, open_clip_source, open_index
from longtake.app.runtime.embedded.runtime import EmbeddedRuntime
from longtake.app.server.doctor import run_checks
from longtake.app.server.leftovers import sweep_leftovers, sweep_periodically
from longtake.app.server.models.manager import ModelManager
from longtake.app.sources.adder import StreamAdder
from longtake.app.sources.resolver import SourceResolver
from longtake.core.config.saved import LoadedSettings
from longtake.core.config.settings import Settings
from longtake.core.models import factory
from longtake.core.models.protocols import Models
from longtake.core.storage.catalog import Catalog
from longtake.core.telemetry.logs import log
from longtake.indexer.state.snapshots import entry_before
from longtake.indexer.worker import Worker
from longtake.query.api.app import create_api
from longtake.query.api.security.access import AccessPolicy, EndedSessions
from longtake.query.people.runner import PeopleRunner, refresh_periodically
from longtake.query.people.store.database import close_people_database, people_database
from longtake.query.schemas.base import build_validators
from longtake.query.service import QueryService
from longtake.query.watches.service import WatchService
from longtake.query.watches.storage.store import WatchStore
from longtake.query.watches.watcher import WatchRunner

if TYPE_CHECKING:
    from longtake.app.runtime.cluster.runtime import ClusterRuntime

_DRAIN_SECONDS = 1.5
# A cluster's clients do not fail over, so their requests get longer to finish.
_CLUSTER_DRAIN_SECONDS = 20


class LibraryServer:
    """Opens a library and serves its API, for a local folder or as a cluster's API process.

    It always listens on a loopback port, for other commands. `listen` adds an address.
    """

    def __init__(
        self,
        settings: LoadedSettings,
        home: Home,
        *,
        listen: tuple[str, int] | None = None,
        fresh_index: bool = False,
    ) -> None:
        settings = settings.refreshed()  # The last process to serve it may have set an endpoint.
        self._closing = threading.Event()
        self._is_cluster = bool(settings.kafka_brokers)
        self._is_served = listen is not None
        with ExitStack() as opened:
            addresses = [("127.0.0.1", 0), *([listen] if listen else [])]
            sockets = [opened.enter_context(listen_on(*address)) for address in addresses]
            archive = open_archive(settings)
            clips = open_clip_source(archive)
            if fresh_index and home.index.exists():
                shutil.rmtree(home.index)
            index = opened.enter_context(closing(open_index(settings)))
            self.models = factory.choose_models(settings)
            limits = settings.retention, settings.caption_calls_per_hour
            store = WatchStore(archive, shared=self._is_cluster)
            worker = Worker(
                archive, clips, index, self.models, *limits, counts_cost=settings.vlm is not None
            )
            opened.callback(close_people_database, archive)
            people: PeopleRunner | None = None
            self.watcher: WatchRunner | None = None
            self.runtime: EmbeddedRuntime | ClusterRuntime
            if self._is_cluster:
                from longtake.app.runtime.cluster import runtime  # Imports Kafka's client.

                self.runtime = runtime.ClusterRuntime(worker, settings)
            else:
                self.watcher = WatchRunner(archive, clips, index, self.models, store)
                people_database(archive).file = home.people
                people = PeopleRunner(archive, index, self.models)
                people.listeners.append(self.watcher.wake)
                self.runtime = EmbeddedRuntime(worker, settings, self.watcher, people)
            opened.callback(self.runtime.close)
            if not fresh_index:
                self.runtime.recover()
            if not self._is_cluster:
                sweep_leftovers(archive)
            elif self._is_served:
                sweep_periodically(archive, self._closing)
                refresh_periodically(archive, self._closing)
            self.token = secrets.token_urlsafe(32) if self._is_cluster else home.token()
            self.access = AccessPolicy(
                owner_token=self.token,
                token=settings.token.get_secret_value() if settings.token else None,
                read_token=settings.read_token.get_secret_value() if settings.read_token else None,
                source_roots=settings.source_roots,
                source_hosts=settings.source_hosts,
                server_names=[*settings.server_names, *([listen[0]] if listen else [])],
                ended=EndedSessions(archive),
            )
            sources = SourceResolver(archive, settings.stall_seconds)
            seek = partial(entry_before, archive)
            watches = WatchService(
                archive, clips, index, self.models, settings, store, seek, self.watcher
            )
            build_validators()
            self._service = service = QueryService(
                archive,
                clips,
                index,
                self.models,
                self.runtime,
                self._closing,
                settings,
                watches,
                people,
            )
            manager = ModelManager(settings, service, self._use_models)
            api = create_api(
                service,
                StreamAdder(service, sources),
                self.access,
                manager,
                lambda call_models: run_checks(manager.settings, call_models=call_models),
            )
            self._server, self._server_thread = serve_in_thread(api, sockets, "api")
            self.port: int = sockets[-1].getsockname()[1]
            self.url = f"http://127.0.0.1:{sockets[0].getsockname()[1]}"
            if not self._is_cluster:
                home.write_address(self.url)
            self._opened = opened.pop_all()

    def _use_models(self, settings: Settings, models: Models) -> None:
        self.models = models
        self._service.use_models(settings, models)
        if isinstance(self.runtime, EmbeddedRuntime):  # A cluster refuses the change before this.
            self.runtime.use_models(settings, models)
        if self._is_served:
            choices = settings.model_choices()
            log.info("models_changed", vlm=choices["vlm"], llm=choices["llm"])

    def close(self) -> None:
        if self._is_cluster and self._is_served:
            self._server.should_exit = True
            self._server_thread.join(_CLUSTER_DRAIN_SECONDS)
        # Refuse requests first, so that clients take over and never see their streams as stopped.
        self._closing.set()
        self._server.should_exit = True
        self.runtime.close()
        self._server_thread.join(_DRAIN_SECONDS)
        self._opened.close()


def remove_unopened(settings: Settings, name: str) -> bool:
    """Remove a stream from a library that cannot be opened, as on a disk with no room left.

    Its index entries are left to whoever next opens the library. Returns False if the library is
    a service, or another process has it.
    """
    home = Home(settings.home)
    if settings.url or settings.kafka_brokers or not home.try_to_own():
        return False
    try:
        catalog = Catalog(open_archive(settings))
        stream = catalog.named(name)
        catalog.mark_removed(stream)
        catalog.delete_files(stream)
    finally:
        home.disown()
    return True
