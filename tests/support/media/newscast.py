"""A programme of plain colours with both the fake speech and the fake text in it."""

import av

from tests.support.fake_speech import make_talk
from tests.support.fake_text import make_text_programme


def make_newscast(path, shots, said, texts):
    pictures = make_text_programme(path.with_name(f"pictures-{path.stem}.mp4"), texts, shots)
    sound = make_talk(path.with_name(f"sound-{path.stem}.mkv"), said, shots, codec="flac")
    with av.open(pictures) as seen, av.open(sound) as heard, av.open(path, "w") as container:
        tracks = seen.streams.video[0], heard.streams.audio[0]
        copies = [container.add_stream_from_template(track) for track in tracks]
        packets = []
        for track, copy in zip(tracks, copies, strict=True):
            for packet in track.container.demux(track):
                packet.stream = copy
                packets += [packet] if packet.size else []
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    pictures.unlink()
    sound.unlink()
    return path
