"""HLS whose sound comes apart from its pictures, in playlists that the tests write."""

from datetime import UTC, datetime, timedelta
from fractions import Fraction

import av

from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import Recording
from tests.ingest.harness import RecordedFile
from tests.ingest.media import RATE, make_playlist, make_video

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
TICKS, WRAP = 90_000, 2**33
_OWNER = b"com.apple.streaming.transportStreamTimestamp\0"
_FORMATS = {"aac": "adts", "mp3": "mp3", "ac3": "ac3", "eac3": "eac3"}


def picture_segments(folder, start, seconds, **settings):
    """Return the names and lengths of segments whose clock begins at `start`."""
    make_playlist(folder, range(start * RATE, (start + seconds) * RATE), **settings)
    suffix = "m4s" if (folder / "a0.m4s").exists() else "ts"
    return [(f"{folder.name}/a{number}.{suffix}", 2) for number in range(seconds // 2)]


def sound_segments(folder, start, seconds, beep_at, codec="aac", *, tagged=True):
    """Likewise of bare sound. It beeps `beep_at` seconds after its start."""
    folder.mkdir(parents=True, exist_ok=True)
    sound = {"end": seconds}
    made = make_video(folder / "all.mkv", range(3), audio=codec, beep_at=beep_at, sound=sound)
    with av.open(made) as source:
        track, groups, played = source.streams.audio[0], {}, Fraction(0)
        for packet in (each for each in source.demux(track) if each.size):
            groups.setdefault(played // 2, (played, []))[1].append(packet)
            played += Fraction(track.codec_context.frame_size or 1536, track.sample_rate)
        for number, (at, packets) in groups.items():
            path, bare = folder / f"{number}.{codec}", {"id3v2_version": "0", "write_xing": "0"}
            with av.open(path, "w", _FORMATS[codec], container_options=bare) as output:
                copy = output.add_stream_from_template(track)
                for packet in packets:
                    packet.stream = copy
                    output.mux(packet)
            path.write_bytes(_tag(round((start + at) * TICKS) % WRAP) * tagged + path.read_bytes())
    return [(f"{folder.name}/{number}.{codec}", 2) for number in range(seconds // 2)]


def _tag(ticks):
    body = _OWNER + ticks.to_bytes(8)
    frame = b"PRIV" + len(body).to_bytes(4) + b"\0\0" + body
    return b"ID3\4\0\0" + len(frame).to_bytes(4) + frame


def write_playlist(path, segments, *, first=0, aired=None, ended=True, head=()):
    """A segment that is None stands for a break. `aired` counts seconds from noon."""
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:2", f"#EXT-X-MEDIA-SEQUENCE:{first}", *head]
    if aired is not None:
        lines.append(f"#EXT-X-PROGRAM-DATE-TIME:{(NOON + timedelta(seconds=aired)).isoformat()}")
    lines += [f"#EXTINF:{e[1]},\n{e[0]}" if e else "#EXT-X-DISCONTINUITY" for e in segments]
    path.with_name("new").write_text("\n".join(lines + ["#EXT-X-ENDLIST"] * ended))
    path.with_name("new").replace(path)


def beeps_in(home, name):
    archive, take = Archive(home / "archive"), RecordedFile.__new__(RecordedFile)
    take.recording = Recording(archive, Catalog(archive).named(name).id)
    return take.beeps()


def write_master(folder, *others):
    """It names pictures.m3u8 and sound.m3u8. `others` are the attributes of more renditions."""
    media = ['NAME="Main",DEFAULT=YES,URI="sound.m3u8"', *others]
    lines = [f'#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="g",{each}' for each in media]
    variant = ['#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO="g"', "pictures.m3u8"]
    (folder / "master.m3u8").write_text("\n".join(["#EXTM3U", *lines, *variant]))
    return folder / "master.m3u8"
