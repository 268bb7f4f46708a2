"""Names a person from a photo, which then stands for their face as a sighting does."""

import time
from functools import partial
from uuid import uuid4

from PIL.Image import Image

from longtake.core.errors import InputError
from longtake.core.media import boxes
from longtake.core.media.pictures import crop, from_upload, to_jpeg
from longtake.core.models.protocols import DetectedFace, FaceModel
from longtake.core.schema.base import Box
from longtake.core.schema.sightings import FaceSighting
from longtake.core.telemetry.logs import log
from longtake.core.vectors import Vector
from longtake.query.people.linking.linker import Linker
from longtake.query.people.store.database import PeopleDatabase
from longtake.query.people.store.prints import StoredPhoto
from longtake.query.people.store.tables import PHOTOS, SightingRow

_PHOTO_SIDE, _KEPT_SIDE = 1280, 512
# Another face that has this share of the largest one's area makes a photo ambiguous.
_RIVAL_AREA = 0.3
_MARGIN = 0.5
# Another process may still be making the edit of a younger photo.
ABANDONED_SECONDS = 600


def face_in_photo(model: FaceModel, content: bytes) -> tuple[Image, DetectedFace]:
    """Open a user's photo, and return it with its one prominent face."""
    (picture := from_upload(content)).thumbnail((_PHOTO_SIDE, _PHOTO_SIDE))
    faces = sorted(model.detect(picture), key=lambda face: -boxes.area(face.box))
    if not faces:
        raise InputError("no face was found in the photo; use one that shows it from the front")
    if faces[1:] and boxes.area(faces[1].box) >= _RIVAL_AREA * boxes.area(faces[0].box):
        raise InputError("the photo has several faces; crop it to the one that you mean")
    return picture, faces[0]


def portrait(picture: Image, box: Box) -> bytes:
    """Crop a face with a margin round it, as a JPEG."""
    across, down = _MARGIN * boxes.width(box), _MARGIN * boxes.height(box)
    wider = (
        max(0, box[0] - across),
        max(0, box[1] - down),
        min(1, box[2] + across),
        min(1, box[3] + down),
    )
    (cropped := crop(picture, wider)).thumbnail((_KEPT_SIDE, _KEPT_SIDE))
    return to_jpeg(cropped)


def store_photo(
    db: PeopleDatabase, model: FaceModel, content: bytes
) -> tuple[FaceSighting, Vector]:
    """Store the face in a photo with its print, and return them. The rest of it is not kept."""
    picture, face = face_in_photo(model, content)
    vector, size = model.embed(picture, face), boxes.height(face.box) * picture.height
    sighting = FaceSighting(
        id=uuid4().hex, recipe="", start=0, end=0, time=0, box=face.box, size=size, quality=1
    )
    stored = StoredPhoto(db.archive, sighting.id)
    stored.put_picture(portrait(picture, face.box))
    stored.put_print(model.name, vector)
    return sighting, vector


def erase_abandoned_photos(db: PeopleDatabase) -> None:
    """Erase the photos whose edits a crash or an outage kept from being made."""
    stored = set(StoredPhoto.keys(db.archive))
    with db.reading():
        used = {row.face.id for row in db.rows(SightingRow, "stream = ?", PHOTOS)}
    for photo in (StoredPhoto(db.archive, key) for key in stored - used):
        if time.time() - (photo.stored_at() or 0) > ABANDONED_SECONDS:
            photo.erase()


def renew_photos(db: PeopleDatabase, model: FaceModel) -> None:
    """Make this model's print of each photo that was given under another, or is damaged."""
    with db.reading():
        rows = db.rows(SightingRow, "stream = ? AND cluster NOT NULL", PHOTOS)
    for row in rows:
        stored = StoredPhoto(db.archive, row.face.id)
        if row.model == model.name and stored.prints(model.name) is not None:
            continue
        try:
            stored.put_print(
                model.name, model.embed(*face_in_photo(model, stored.picture() or b""))
            )
        except InputError as error:
            log.warning("photo_not_recognised", person=f"p{row.cluster}", cause=str(error))
        if not db.write(partial(_use_print, db, model, row.id)):
            stored.erase()  # It was forgotten meanwhile.


def _use_print(db: PeopleDatabase, model: FaceModel, key: int) -> bool:
    if not ((row := db.get(SightingRow, key)) and row.cluster):
        return False
    db.put(row._replace(model=""))  # A change of model is what outdates its cluster's centre.
    db.put(row._replace(model=model.name))
    Linker(db, "face", model).reconsider([row.cluster])
    return True
