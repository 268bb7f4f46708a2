"""What FACE and VOICE share: storing a window's prints, and journalling its sightings."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic

from longtake.core.index import Item, Point, Where
from longtake.core.models.protocols import Models
from longtake.core.schema.journal import FacesFound, VoicesFound
from longtake.core.schema.sightings import SightingResult, SightingT
from longtake.core.storage.recording import RecordingReader
from longtake.core.storage.transcript import all_items
from longtake.core.vectors import Vector
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.windowed.protocol import JoinContext, WindowedStage

Found = Sequence[tuple[SightingT, Sequence[Vector]]]
"""Sightings, each with its prints, best first. One may have none."""


class SightingStage(WindowedStage[SightingResult[Any], Any], Generic[SightingT]):
    """A stage that finds people. A subclass gives `find`, and its first model makes the prints."""

    entry_type: type[FacesFound] | type[VoicesFound]

    @abstractmethod
    def find(
        self, job: WindowJob, recording: RecordingReader, results: ResultStore, models: Models
    ) -> Found[SightingT]:
        """Find the window's sightings, and make their prints."""

    def run(
        self, job: WindowJob, recording: RecordingReader, results: ResultStore, models: Models
    ) -> SightingResult[Any]:
        found, model = self.find(job, recording, results, models), self.models(models)[0].name
        # Before the result is stored, so that a crash cannot leave a result with no prints.
        results.prints.put(model, found)
        return self.result_type(model=model, sightings=[sighting for sighting, _ in found])

    def join(
        self, job: WindowJob, result: SightingResult[Any], context: JoinContext
    ) -> FacesFound | VoicesFound:
        where = Where(job.stage, [job.stream], job.start, job.end)
        earlier = context.view.read_consistently(lambda: list(all_items(context.index, where)))
        removed = {item.key for item in earlier} - {sighting.id for sighting in result.sightings}
        bodies = [item.body for item in earlier]
        replaced = self.result_type.model_validate({"model": "", "sightings": bodies}).sightings
        # An old print that stayed could outlast a `forget`, which knows only current sightings.
        for recipe in {sighting.recipe for sighting in replaced} - {job.recipe}:
            context.results.discard(job, recipe)
        context.results.prints.discard(replaced, keep=result.sightings)
        return self.entry_type(
            start=job.start,
            end=job.end,
            known_at=job.until,
            model=result.model,
            sightings=result.sightings,
            removed=sorted(removed),
        )

    def points(self, stream: str, entry: FacesFound | VoicesFound) -> Iterator[Point]:
        for each in entry.sightings:
            body = each.model_dump(mode="json")
            yield Point(
                Item(entry.stage, stream, each.id, each.start, each.end, entry.known_at, body)
            )
