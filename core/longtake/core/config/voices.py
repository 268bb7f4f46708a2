"""The voice model's setting, and the similarities at which its prints count as one voice."""

from typing import NamedTuple

RESEMBLYZER = "resemblyzer"


class VoiceThresholds(NamedTuple):
    """The thresholds of `VoiceModel`, which says what each means."""

    same_speaker: float
    close_call: float
    same_person: float


_RESEMBLYZER = VoiceThresholds(0.64, 0.82, 0.9)
_CAMPPLUS = VoiceThresholds(0.28, 0.5, 0.7)


def checked_model(name: str) -> str:
    if name != RESEMBLYZER and not name.endswith(".onnx"):
        raise ValueError(
            f"give {RESEMBLYZER}, or an ONNX file as a path or as owner/name/file.onnx"
        )
    return name


def voice_thresholds(model: str, *given: float | None) -> VoiceThresholds:
    """Return the thresholds that were given, in order, with the model's own in place of None."""
    usual = _RESEMBLYZER if model == RESEMBLYZER else _CAMPPLUS
    chosen = VoiceThresholds(*(value or own for value, own in zip(given, usual, strict=True)))
    if list(chosen) != sorted(chosen):
        listed = (f"LONGTAKE_VOICE_{key.upper()} ({n})" for key, n in chosen._asdict().items())
        raise ValueError(f"these must be in rising order: {', '.join(listed)}")
    return chosen
