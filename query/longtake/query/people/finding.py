"""Finds the people whom a request names, without revealing any from outside its streams."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from longtake.core import ranges
from longtake.core.errors import InputError, NotFound
from longtake.core.models.protocols import FaceModel
from longtake.core.stages import OPT_IN, StageSignal
from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock_ranges
from longtake.query.people.follower import has_people
from longtake.query.people.photos import face_in_photo
from longtake.query.people.reader import PERSON_ID, PeopleReader, Presence
from longtake.query.people.store.graph import people_with_words
from longtake.query.people.store.names import naming_edits
from longtake.query.people.store.sightings import clusters_of
from longtake.query.reading.coverage import coverage_of
from longtake.query.reading.windows import Window
from longtake.query.schemas.coverage import Coverage
from longtake.query.schemas.people import By, PersonRef

_PEOPLE_PER_WORD, _MAX_WORDS = 100, 64
_UNCLEAR_READ = 200
_BEHIND = "Some of its faces and voices are not yet given to people."


def with_people(windows: Iterable[Window]) -> list[Window]:
    """Return the windows of the streams whose faces and voices are recognised."""
    return [window for window in windows if has_people(window.progress)]


class PeopleFinder:
    """Looks people up for some windows, of which at least one must have people."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self.windows = with_people(windows)
        if not self.windows:
            raise InputError(
                "faces and voices are not indexed here; run `longtake recognise STREAM`, or index "
                "with --people"
            )
        self.reader = PeopleReader(self.windows[0].archive)

    def find(self, given: str, by: By | None = None) -> PersonRef:
        """Return the one person with an id or a name. Of namesakes, one who is here wins.

        If the windows limit where names come from, someone who is not here is unknown.
        """
        with self.reader.db.reading():
            known = [self._as_known_here(person) for person in self._candidates(given)]
            if not (is_id := PERSON_ID.fullmatch(given)):
                words = folded_words(given)
                known = [p for p in known if set(words) <= set(folded_words(p.name or ""))]
                known = [p for p in known if folded_words(p.name or "") == words] or known
            here = [person for person in known if self.is_here(person)]
            likely = [person for person in here if by and self.is_here(person, by)] or here
        is_confined = self.windows[0].names_from is not None
        if not (found := likely or ([] if is_confined else known)):
            where, kind = " here" if is_confined else "", "id" if is_id else "name"
            raise NotFound(f"nobody{where} has the {kind} {given[:100]!r}; `people` lists them")
        if found[1:]:
            listed = ", ".join(f"{person.id} ({person.name})" for person in found[:5])
            raise InputError(f"{given[:100]!r} may be {listed}; give an id")
        return found[0]

    def in_photo(self, model: FaceModel, photo: bytes) -> PersonRef | None:
        """Return whose face a photo surely shows. Its print is not kept."""
        vector = model.embed(*face_in_photo(model, photo))
        found = self.reader.nearest(vector, model)
        return self._as_known_here(found) if found else None

    def has_other_prints(self, model: FaceModel) -> bool:
        """Say whether a window starts with faces that this model's prints cannot be compared to."""
        with self.reader.db.reading():
            models = (
                filter(None, (r.model for r in self.reader.rows_in(w, "face")))
                for w in self.windows
            )
            return any(next(names, model.name) != model.name for names in models)

    def with_any_of(self, words: Iterable[str]) -> list[PersonRef]:
        """Return the people here whose names have any of these folded words."""
        db, wanted = self.reader.db, list(dict.fromkeys(words))[:_MAX_WORDS]
        with db.reading():
            rows = {r.id: r for w in wanted for r in people_with_words(db, [w], _PEOPLE_PER_WORD)}
            known = (self.reader.ref_in(row, self.windows) for row in rows.values())
            return [person for person in known if person.name and self.is_here(person)]

    def is_here(self, person: PersonRef, by: By | None = None) -> bool:
        return bool(self.appearances(person, by, 1))

    def appearances(
        self,
        person: PersonRef,
        by: By | None = None,
        limit: int | None = None,
        since: tuple[int, float, str] = (0, 0, ""),
    ) -> list[Presence]:
        return self.reader.appearances(person.id, self.windows, by, limit, since)

    def _candidates(self, given: str) -> list[PersonRef]:
        if not PERSON_ID.fullmatch(given):
            db = self.reader.db
            rows = people_with_words(db, folded_words(given), _PEOPLE_PER_WORD)
            return [self.reader.ref_in(row, []) for row in rows]
        return [person] if (person := self.reader.get(given)) else []

    def _as_known_here(self, person: PersonRef) -> PersonRef:
        with self.reader.db.reading():
            return self.reader.ref_in(self.reader.row_of(person.id), self.windows)


def lasting_id(reader: PeopleReader, given: str) -> str:
    """Return the id that stays with a person's name or face, if a merge or a tie is undone."""
    with reader.db.reading():
        number = reader.row_of(given).id
        if PERSON_ID.fullmatch(given):
            return given
        named = [edit.one for edit in naming_edits(reader.db, number)[-1:]]
        return f"p{[*named, *clusters_of(reader.db, number, 'face'), number][0]}"


def coverage_with_people(window: Window, signals: Sequence[StageSignal]) -> Coverage:
    """Like `coverage_of`, but faces and voices count only once they are given to people."""
    coverage = coverage_of(window, signals)
    uses_people = any(stage.signal in signals for stage in OPT_IN) and has_people(window.progress)
    if not (uses_people and PeopleReader(window.archive).is_behind(window)):
        return coverage
    return _lacking(coverage, _BEHIND).model_copy(update={"complete": False})


def with_unclear_faces(coverage: Coverage, window: Window) -> Coverage:
    """Add to a coverage where faces were seen and could not be recognised."""
    if not (spans := PeopleReader(window.archive).unclear_faces(window, _UNCLEAR_READ + 1)):
        return coverage
    where = clock_ranges(ranges.union(spans[:_UNCLEAR_READ]))
    later = ", and later" if spans[_UNCLEAR_READ:] else ""
    return _lacking(
        coverage, f"Faces too small, blurred or turned away to recognise are in {where}{later}."
    )


def _lacking(coverage: Coverage, remark: str) -> Coverage:
    summary = coverage.summary.replace(
        f"{coverage.stream} is complete", f"{coverage.stream} is partial"
    )
    remarks = [*coverage.remarks, remark]
    return coverage.model_copy(update={"whole": False, "summary": summary, "remarks": remarks})


def with_names_from(windows: Iterable[Window], streams: Iterable[str]) -> list[Window]:
    """Return the windows, with people named only by users and by the streams with these ids."""
    allowed = frozenset(streams)
    return [replace(window, names_from=allowed) for window in windows]
