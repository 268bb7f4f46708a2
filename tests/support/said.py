"""Reads back the speech that a library holds for its stream "talk"."""


def speech_in(library):
    return " ".join(scene.speech for scene in library.scenes("talk").scenes if scene.speech)


def times_of(library, phrase):
    hits = library.search(f'"{phrase}"', signals=["speech"], all=True).hits
    return [round(hit.start, 1) for hit in hits]


def notes_of(info):
    return [note.text for note in info.coverage.notes if note.kind == "subtitles"]
