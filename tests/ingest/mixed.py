"""Sources with several tracks or programmes, put together from files that have one of each."""

from contextlib import ExitStack

import av
from av.stream import Disposition

from tests.ingest.media import SAMPLE_RATE, make_video

H264, MP2 = 0x1B, 0x03
_MAP_PID, _FIRST_PID = 0x1000, 0x100


def picture_track(folder, first_number=0):
    return make_video(folder / f"picture{first_number}.mkv", first_number=first_number), "video", {}


def sound_track(folder, beep_at, codec="mp2", *, sound=None, **tags):
    """`tags` are its metadata, but for `disposition` and `late`, which moves it by seconds."""
    path = folder / f"sound{beep_at}{codec}.nut"
    # Reading costs time for each packet, so MP2 has the lowest rate that still times the beep.
    sound = {"end": 12, "rate": 24_000 if codec == "mp2" else SAMPLE_RATE, **(sound or {})}
    return make_video(path, range(3), audio=codec, beep_at=beep_at, sound=sound), "audio", tags


def combine(path, *tracks, stored_late=None, muxer=None):
    """`stored_late` maps a track's place to how many seconds after its time it is stored.

    A track that is `late` is stored as late as it is stamped, unless that says otherwise.
    """
    options = {"max_interleave_delta": "1", "pes_payload_size": "0", **(muxer or {})}
    packets = []
    with ExitStack() as stack:
        output = stack.enter_context(av.open(str(path), "w", container_options=options))
        for place, (file, kind, given) in enumerate(tracks):
            source, tags = stack.enter_context(av.open(str(file))), dict(given)
            own = getattr(source.streams, kind)[0]
            track = output.add_stream_from_template(own, opaque=True)
            track.disposition = int(tags.pop("disposition", Disposition.default))
            late = tags.pop("late", 0)
            track.metadata.update(tags)
            for number, packet in enumerate(each for each in source.demux(own) if each.size):
                tick = own.time_base
                # Matroska has no decoding times, and the first ones cannot be guessed.
                dts = round((number - 2) / 10 / tick) if kind == "video" else packet.dts
                shift = round(late / tick) - own.start_time
                stored = (dts - own.start_time) * tick + (stored_late or {}).get(place, late)
                packet.pts, packet.dts, packet.stream = packet.pts + shift, dts + shift, track
                packets.append((stored, packet))
        output.mux([packet for _, packet in sorted(packets, key=lambda each: each[0])])
    return path


def multiplex(path, programmes):
    """`programmes` maps each one's name to its tracks. None stands for one that is not sent."""
    sent = [track for tracks in programmes.values() for track in tracks or ()]
    content = combine(path, *sent).read_bytes()
    pids = iter(range(_FIRST_PID, _FIRST_PID + len(sent)))
    association, services, maps = b"", b"\0\1\xff", []
    for number, (name, tracks) in enumerate(programmes.items(), 101):
        association += number.to_bytes(2) + (0xE000 | _MAP_PID + number).to_bytes(2)
        descriptor = bytes([0x48, 3 + len(name), 1, 0, len(name)]) + name.encode()
        services += number.to_bytes(2) + bytes([0xFC, 0x80, len(descriptor)]) + descriptor
        entries = (
            bytes([H264 if kind == "video" else MP2])
            + (0xE000 | next(pids)).to_bytes(2)
            + b"\xf0\0"
            for _, kind, _ in tracks or ()
        )
        if tracks:
            maps.append((_MAP_PID + number, 2, number, b"\xff\xff\xf0\0" + b"".join(entries)))
    tables = [(0x11, 0x42, 1, services), (0, 0, 1, association), *maps]
    packets, repeat = [], 0
    for packet in (content[at : at + 188] for at in range(0, len(content), 188)):
        pid = int.from_bytes(packet[1:3]) & 0x1FFF
        if pid == 0:
            packets += [_table_packet(*table, repeat) for table in tables]
            repeat += 1
        elif pid not in (0x11, _MAP_PID):
            packets.append(packet)
    path.write_bytes(b"".join(packets))
    return path


def _table_packet(pid, kind, number, body, repeat):
    table = bytes([kind]) + (0xB000 | len(body) + 9).to_bytes(2) + number.to_bytes(2)
    table += b"\xc1\0\0" + body
    value = 0xFFFFFFFF
    for byte in table:
        value ^= byte << 24
        for _ in range(8):
            value = (value << 1 ^ 0x104C11DB7) if value & 0x80000000 else value << 1
    header = b"\x47" + (0x4000 | pid).to_bytes(2) + bytes([0x10 | repeat % 16, 0])
    return (header + table + value.to_bytes(4)).ljust(188, b"\xff")
