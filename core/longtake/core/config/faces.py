"""Checks the settings that name the face models, and gives each embedder's thresholds."""

DLIB = "dlib"
# The similarities from which two prints are of one person, and from which they may be.
_THRESHOLDS = {DLIB: (0.947, 0.931), "sface": (0.45, 0.363), "arcface": (0.45, 0.35)}


def checked_detector(setting: str) -> str:
    if setting != DLIB and not setting.endswith(".onnx"):
        raise ValueError(f"give {DLIB}, or a YuNet file that ends in .onnx")
    return setting


def checked_embedder(setting: str) -> str:
    family, file = embedder_of(setting)
    if setting != DLIB and not (family in _THRESHOLDS.keys() - {DLIB} and file.endswith(".onnx")):
        raise ValueError(f"give {DLIB}, sface:FILE.onnx or arcface:FILE.onnx")
    return setting


def embedder_of(setting: str) -> tuple[str, str]:
    """Return the family and the file that a `face_embedder` setting names."""
    family, _, file = setting.partition(":")
    return family, file


def face_thresholds(
    embedder: str, same_person: float | None, close_call: float | None
) -> tuple[float, float]:
    """Fill in the thresholds that were not set. `close_call` keeps its distance below the other."""
    usual, usual_close = _THRESHOLDS[embedder_of(embedder)[0]]
    same_person = usual if same_person is None else same_person
    close_call = same_person - (usual - usual_close) if close_call is None else close_call
    if close_call >= same_person:
        raise ValueError(f"face_close_call must be below face_same_person, which is {same_person}")
    return same_person, close_call
