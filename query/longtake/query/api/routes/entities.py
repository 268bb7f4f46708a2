"""The HTTP routes for entities."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from longtake.query.api.routes.common import responds_with
from longtake.query.entities.editing import EntityEditor, entities_in, picture_of
from longtake.query.reading.coverage import coverage_of
from longtake.query.schemas.base import Text
from longtake.query.schemas.entities import (
    Entities,
    EntitiesRequest,
    EntityEdit,
    MergeRequest,
    RenameRequest,
    UndoRequest,
)
from longtake.query.service import QueryService


def entity_routes(service: QueryService) -> APIRouter:
    routes, index = APIRouter(), service.index

    def editor(name: str) -> EntityEditor:
        return EntityEditor(index, service.whole_window(name))

    @routes.get("/entities")
    def list_entities(request: Annotated[EntitiesRequest, Query()]) -> Entities:
        """The characters and objects, with those in the most scenes first."""
        windows = service.windows(request)
        found = [entity for window in windows for entity in entities_in(index, window)]
        found.sort(
            key=lambda entity: (-entity.scenes, entity.stream, entity.appearances[0], entity.id)
        )
        return Entities(
            entities=found[: request.k],
            total=len(found),
            coverage=[coverage_of(window, ["caption"]) for window in windows],
            not_carried=[
                edit for window in windows for edit in EntityEditor(index, window).not_carried()
            ],
        )

    @routes.get(
        "/streams/{name}/entities/{entity}/picture",
        response_class=Response,
        responses=responds_with("image/jpeg"),
    )
    def entity_picture(name: str, entity: Text) -> Response:
        """An entity's crop from its first appearance."""
        picture = picture_of(index, service.whole_window(name), entity)
        return Response(picture, media_type="image/jpeg")

    @routes.post("/streams/{name}/entities/rename")
    def rename_entity(name: str, request: RenameRequest) -> EntityEdit:
        """Give an entity a name, in place of any other."""
        return editor(name).rename(request.entity, request.name)

    @routes.post("/streams/{name}/entities/merge")
    def merge_entities(name: str, request: MergeRequest) -> EntityEdit:
        """Make two entities one."""
        return editor(name).merge(request.entity, request.into)

    @routes.post("/streams/{name}/entities/undo")
    def undo_entity_edit(name: str, request: UndoRequest | None = None) -> EntityEdit:
        """Take back one rename or merge, by default the latest that stands."""
        return editor(name).undo(request.edit if request else None)

    return routes
