"""Videos with subtitles whose words and times are known."""

from fractions import Fraction

import av
import pytest

from longtake.core.storage.recording import Recording
from longtake.core.subtitles.cues import cues_between
from tests.ingest.media import make_video

CUES = [(1.0, 2.5, "One"), (3.5, 9.0, "Over two edges\nof clips"), (10.0, 11.0, "Déjà vu")]
LOAD, SHOW, ERASE, ROLL_UP, RETURN, PAINT = (
    (0x14, code) for code in (0x20, 0x2F, 0x2C, 0x25, 0x2D, 0x29)
)
UPPER_ROW, LOWER_ROW = (0x14, 0x50), (0x14, 0x70)
_PAYLOADS = {
    "subrip": str.encode,
    "webvtt": str.encode,
    "ass": lambda text: f"0,0,Default,,0,0,0,,{text}".replace("\n", "\\N").encode(),
    "mov_text": lambda text: len(text.encode()).to_bytes(2) + text.encode(),
}
_ASS_HEADER = b"[Script Info]\n[V4+ Styles]\n[Events]\n"


def near(cues, slack=0.002):
    return [(pytest.approx(a, abs=slack), pytest.approx(b, abs=slack), t) for a, b, t in cues]


def stored(archive, stream, start=0, end=1e6):
    return [
        (cue.start, cue.end, cue.text)
        for cue in cues_between(Recording(archive, stream), start, end)
    ]


def clock(seconds, mark=","):
    return f"{int(seconds // 3600):02}:{int(seconds // 60 % 60):02}:{seconds % 60:06.3f}".replace(
        ".", mark
    )


def srt(cues=CUES):
    blocks = (f"{n}\n{clock(a)} --> {clock(b)}\n{t}\n" for n, (a, b, t) in enumerate(cues, 1))
    return "\n".join(blocks)


def vtt(cues=CUES, header=""):
    blocks = (f"{clock(a, '.')} --> {clock(b, '.')}\n{text}\n" for a, b, text in cues)
    return "\n".join([f"WEBVTT\n{header}".strip() + "\n", *blocks])


def with_tracks(path, *parts, subtitles=(), spoken=(), codec="subrip", muxer=None):
    """Join the tracks of some files. Each of `subtitles` has `cues`, and may have tags."""
    with av.open(str(path), "w", container_options=muxer or {}) as output:
        inputs = [av.open(str(part)) for part in parts]
        copies = {s: output.add_stream_from_template(s) for each in inputs for s in each.streams}
        for track, language in zip(output.streams.audio, spoken, strict=False):
            track.metadata["language"] = language
        packets = [(p, copies[p.stream]) for each in inputs for p in each.demux() if p.size]
        for described in subtitles:
            packets += _text_packets(output, codec, **described)
        packets.sort(key=lambda each: (each[0].dts or 0) * each[0].time_base)
        for packet, track in packets:
            packet.stream = track
            output.mux(packet)
        for each in inputs:
            each.close()
    return path


def _text_packets(output, codec, cues, disposition=0, **tags):
    track = output.add_stream(codec, time_base=Fraction(1, 1000))
    track.codec_context.subtitle_header = _ASS_HEADER
    track.metadata.update(tags)
    track.disposition = int(disposition)
    for start, end, text in cues:
        packet = av.Packet(text if isinstance(text, bytes) else _PAYLOADS[codec](text))
        packet.time_base, packet.duration = Fraction(1, 1000), round((end - start) * 1000)
        packet.pts = packet.dts = round(start * 1000)
        yield packet, track


def pairs(*items):
    """CEA-608 for text and commands. A command is sent twice, as broadcasters do."""
    for item in items:
        if isinstance(item, str):
            codes = item.encode() + b"\0" * (len(item) % 2)
            yield from zip(codes[::2], codes[1::2], strict=True)
        else:
            yield from (item, item)


def triplets(some_pairs):
    def odd(code):
        return code | (0 if code.bit_count() % 2 else 0x80)

    return b"".join(bytes([0xFC, odd(a), odd(b)]) for a, b in some_pairs)


def captioned(path, script, ticks=range(10, 130), muxer=None, **settings):
    """`script` maps a frame's number to what is sent from there on, two pairs to a frame."""
    sent = {}
    for first, items in script.items():
        for place, pair in enumerate(pairs(*items)):
            sent.setdefault(first + place // 2, []).append(pair)
    bare = make_video(path.with_name("bare.ts"), ticks, **settings)
    with av.open(str(bare)) as source, av.open(str(path), "w", options=muxer or {}) as output:
        video = source.streams.video[0]
        track = output.add_stream_from_template(video)
        for old in filter(lambda packet: packet.size, source.demux(video)):
            data = triplets(sent.get(round((old.pts - video.start_time) * old.time_base * 10), []))
            packet = av.Packet(_with_user_data(bytes(old), data, video.codec_context.name))
            packet.pts, packet.dts, packet.duration = old.pts, old.dts, old.duration
            packet.time_base, packet.is_keyframe = old.time_base, old.is_keyframe
            packet.stream = track
            output.mux(packet)
    return path


def _with_user_data(picture, data, codec):
    body = b"GA94\x03" + bytes([0x40 | len(data) // 3, 0xFF]) + data + b"\xff"
    if codec == "h264":
        unit = b"\0\0\1\6\4" + bytes([len(body) + 3]) + b"\xb5\0\x31" + body + b"\x80"
        at = picture.rindex(b"\0\0\1")
    else:
        unit, at = b"\0\0\1\xb2" + body, picture.index(b"\0\0\1\1")
    return picture[:at] + unit + picture[at:]
