"""Builds the pages of people, appearances, suggestions and edits that the API returns."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar, get_args
from urllib.parse import quote

from longtake.core import ranges
from longtake.core.errors import InputError
from longtake.core.text.folding import folded_words
from longtake.query.people.reader import PeopleReader, Presence, ref_of, spans_in
from longtake.query.people.store.database import AMONG
from longtake.query.people.store.graph import PeopleGraph, people_with_words
from longtake.query.people.store.sightings import clusters_of
from longtake.query.people.store.tables import (
    ClusterRow,
    EditRow,
    LinkRow,
    PersonRow,
    StreamRow,
    SuggestionRow,
)
from longtake.query.reading.windows import Window
from longtake.query.schemas.people import (
    MAX_PEOPLE,
    Appearance,
    By,
    PageRequest,
    PeopleRequest,
    PersonEdit,
    PersonEdits,
    PersonInfo,
    PersonSummary,
    Suggestion,
    Suggestions,
)

MAX_APPEARANCES_IN_A_LIST = 20_000
_MAX_MERGED = 100
_SHOTS_COMPARED = 10

Paged = TypeVar("Paged", SuggestionRow, EditRow)


class PeopleLister:
    """Lists what is in these windows, or in the whole library. Use it inside `reading`."""

    def __init__(self, reader: PeopleReader, windows: Sequence[Window] | None = None) -> None:
        self._reader = reader
        self._db = reader.db
        self._windows = windows

    def people(self, request: PeopleRequest) -> tuple[list[PersonInfo], int, str | None]:
        """Return a page of people, the longest there first, their total, and the next page."""
        group, seconds, number = _numbers(request.after, "0", "inf", "0")

        def order(row: PersonRow) -> tuple[int, float, int]:
            return int(request.named_first and row.name is None), -row.seconds, row.id

        if self._windows is None and not request.name:
            rows, total = self._after(request, group, seconds, number), self._db.counter("listed")
        else:
            found = sorted(self._matching(request.name), key=order)
            rows = [row for row in found if order(row) > (group, -seconds, number)]
            total = len(found)
        page, following = rows[: request.k], None
        if rows[request.k :]:
            following = f"{order(page[-1])[0]}_{page[-1].seconds}_{page[-1].id}"
        each = min(request.appearances, MAX_APPEARANCES_IN_A_LIST // max(1, len(page)))
        return [self._info(row, None, each, None) for row in page], total, following

    def person(self, person: str, by: By | None, limit: int, after: str | None) -> PersonInfo:
        row = self._reader.row_of(person)
        if self._windows is not None:
            row = self._with_times(row, self._seconds().get(row.id, {}))
        return self._info(row, by, limit, after)

    def suggestions(self, request: PageRequest) -> Suggestions:
        """Return a page of the open suggestions, the newest first."""
        graph, (rows, following) = PeopleGraph(self._db), self._page(SuggestionRow, request)
        offers = []
        for row in rows:
            one, other = graph.person(row.one), graph.person(row.other) if row.other else None
            # A merge can leave two offers of one pair. Both are kept, since it may be undone.
            if other and row.id != max(graph.offers_between(one.id, other.id)):
                continue
            if one.is_listed and (not other or other.is_listed):
                second = _summary(other) if other else None
                offers.append(
                    Suggestion(
                        id=row.id,
                        reason=row.reason,
                        person=_summary(one),
                        other=second,
                        name=row.name,
                    )
                )
        return Suggestions(suggestions=offers, next=following)

    def edits(self, request: PageRequest) -> PersonEdits:
        rows, following = self._page(EditRow, request)
        return PersonEdits(edits=[self.edit(row) for row in rows], next=following)

    def edit(self, row: EditRow) -> PersonEdit:
        graph = PeopleGraph(self._db)
        people = {(p := graph.person(cluster)).id: p for cluster in (row.other, row.one) if cluster}
        link = self._db.first(LinkRow, "edit = ?", row.id) if row.action == "merge" else None
        places = json.loads(row.moved)
        streams = self._db.rows(StreamRow, f"id {AMONG}", [place[0] for place in places])
        names = {stream.id: stream.name for stream in streams}
        moved = [
            Appearance(stream=names[stream], start=start, end=end, by=by)
            for stream, start, end, by in places
            if stream in names
        ]
        return PersonEdit(
            edit=row.id,
            action=row.action,
            name=row.name,
            made=datetime.fromisoformat(row.made),
            undone=row.is_undone,
            people=[ref_of(person) for person in people.values()],
            merged=f"p{link.former}" if link else None,
            moved=moved,
            moved_total=row.moved_total,
        )

    def _page(self, table: type[Paged], request: PageRequest) -> tuple[list[Paged], int | None]:
        where = "id < ?"
        parameters: list[object] = [request.after or 2**62]
        if request.person:
            members = clusters_of(self._db, self._reader.row_of(request.person).id)
            where, parameters = (
                f"+{where} AND (one {AMONG} OR other {AMONG})",
                [*parameters, members, members],
            )
        rows = self._db.rows(table, f"{where} ORDER BY id DESC LIMIT ?", *parameters, request.k + 1)
        return rows[: request.k], rows[request.k - 1].id if rows[request.k :] else None

    def _after(
        self, request: PeopleRequest, group: float, seconds: float, number: float
    ) -> list[PersonRow]:
        """Return more than a page of the whole library, if there is, from ranges of an index."""

        def read(group: float, where: str, *parameters: float) -> list[PersonRow]:
            only = f"(name ISNULL) = {int(group)} AND" if request.named_first else ""
            sql = f"is_listed AND {only} {where} ORDER BY seconds DESC, id LIMIT ?"
            return self._db.rows(PersonRow, sql, *parameters, request.k + 1)

        rows = read(group, "seconds = ? AND id > ?", seconds, number)
        rows += read(group, "seconds < ?", seconds)
        return rows + (read(1, "1") if request.named_first and not group else [])

    def _matching(self, name: str | None) -> list[PersonRow]:
        """Return those who are in the windows, if any are given, and have the words of a name."""
        words = folded_words(name or "")
        if self._windows is None:
            return people_with_words(self._db, words, MAX_PEOPLE)
        seconds = self._seconds()
        rows = self._db.rows(PersonRow, f"id {AMONG}", [*seconds])
        timed = [self._with_times(row, seconds[row.id]) for row in rows]
        if not name:
            return timed
        return [row for row in timed if words and set(words) <= set(folded_words(row.name or ""))]

    def _seconds(self) -> dict[int, dict[By, float]]:
        """Return how long each person is seen and heard in the windows."""
        seconds: dict[int, dict[By, float]] = defaultdict(dict)
        for window in self._windows or ():
            for kind in get_args(By):
                clusters: dict[int | None, ranges.Ranges] = defaultdict(list)
                for row in self._reader.rows_in(window, kind):
                    clusters[row.cluster] += spans_in(row, window)
                people: dict[int, ranges.Ranges] = defaultdict(list)
                for cluster in self._db.rows(ClusterRow, f"id {AMONG}", [*clusters]):
                    people[cluster.person] += clusters[cluster.id]
                for person, spans in people.items():
                    if spans:
                        seconds[person][kind] = seconds[person].get(kind, 0) + ranges.length(
                            ranges.union(spans)
                        )
        return seconds

    def _with_times(self, row: PersonRow, seconds: dict[By, float]) -> PersonRow:
        screen, speaking = (round(seconds.get(kind, 0), 3) for kind in get_args(By))
        ref = self._reader.ref_in(row, self._windows or ())
        return PersonRow(
            row.id, True, round(screen + speaking, 3), screen, speaking, ref.name, ref.named_by
        )

    def _picture_here(self, row: PersonRow) -> str | None:
        """Return the best view of a face in the windows, or else in a shot that they cut."""
        faces = self._reader.appearances(f"p{row.id}", self._windows, "face", _SHOTS_COMPARED)

        def merit(shot: Presence) -> tuple[bool, float]:
            return shot.start <= shot.best.face.time <= shot.end, shot.best.quality

        return _picture(max(faces, key=merit)) if faces else None

    def _info(self, row: PersonRow, by: By | None, limit: int, after: str | None) -> PersonInfo:
        stream, start, is_voice = _numbers(after, "0", "0", "0")
        since = int(stream), start, "voice" if is_voice else "face"
        found = self._reader.appearances(f"p{row.id}", self._windows, by, limit + 1, since)
        summary = _summary(row)
        if self._windows is not None:
            summary.picture = self._picture_here(row)
        merged = sorted(set(clusters_of(self._db, row.id)) - {row.id})[:_MAX_MERGED]
        rest = found[limit:]
        return PersonInfo(
            **dict(summary),
            merged=[f"p{cluster}" for cluster in merged],
            appearances=[_appearance(each) for each in found[:limit]],
            next=f"{rest[0].stream.id}_{rest[0].start}_{int(rest[0].by == 'voice')}"
            if rest
            else None,
        )


def _summary(row: PersonRow) -> PersonSummary:
    # Someone who has not been seen or heard yet is listed only for their photo.
    has_face = row.screen or not row.seconds
    return PersonSummary(
        **dict(ref_of(row)),
        screen_seconds=row.screen,
        speaking_seconds=row.speaking,
        picture=f"/v1/people/p{row.id}/picture" if has_face else None,
    )


def _appearance(presence: Presence) -> Appearance:
    return Appearance(
        stream=presence.stream.name,
        start=presence.start,
        end=presence.end,
        by=presence.by,
        picture=_picture(presence) if presence.by == "face" else None,
    )


def _picture(presence: Presence) -> str:
    stream = quote(presence.stream.name, safe="")
    return f"/v1/streams/{stream}/faces/{presence.best.face.id}/picture"


def _numbers(cursor: str | None, *first: str) -> list[float]:
    """Parse the numbers in a page's `next`. `first` gives those of the first page."""
    if not cursor:
        return [float(number) for number in first]
    parts = cursor.split("_")
    if len(parts) != len(first) or not all(
        re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", p) for p in parts
    ):
        raise InputError("`after` is not the `next` of an earlier page")
    return [float(number) for number in parts]
