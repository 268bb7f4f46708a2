"""Seeded programmes, and what a cluster must make of them: the same as the embedded runtime."""

from collections import Counter

from longtake.app import Library
from tests.support.fake_speech import SECONDS_PER_WORD, VOCABULARY, make_talk
from tests.support.fake_text import Text, make_text_programme
from tests.support.media.programme import COLOURS

WORDS = [word for word in VOCABULARY if word.isalpha()]
# So that some fall across the edges of clips, scenes and windows.
SENTENCE_SECONDS, STRAP_SECONDS = 3.7, 7


def random_shots(chance, seconds):
    shots = [("red", 2)]
    while sum(length for _, length in shots) < seconds:
        colour = chance.choice([each for each in COLOURS if each != shots[-1][0]])
        shots.append((colour, chance.randint(15, 90) / 10))
    return shots


def random_talk(path, chance, seconds):
    """Return the words that are spoken in it."""
    count = int(SENTENCE_SECONDS / SECONDS_PER_WORD) - 2
    starts = (SENTENCE_SECONDS * number for number in range(int(seconds / SENTENCE_SECONDS)))
    said = [(start + 0.5, " ".join(chance.sample(WORDS, count)) + ".") for start in starts]
    make_talk(path, said, random_shots(chance, seconds))
    return [word for _, sentence in said for word in sentence.split()]


def random_straps(path, chance, seconds):
    """Return the texts that are shown in it."""
    texts = [
        Text(" ".join(chance.sample(WORDS, 4)), start, start + STRAP_SECONDS - 2)
        for start in range(0, seconds - STRAP_SECONDS, STRAP_SECONDS)
    ]
    make_text_programme(path, texts, random_shots(chance, seconds))
    return [each.text for each in texts]


def undisturbed(home, paths):
    with Library(home, clip_seconds=2) as library:
        return {
            path.stem: (library.index(path).coverage, library.scenes(path.stem)) for path in paths
        }


def assert_whole(cluster, expected):
    for name, (coverage, scenes) in expected.items():
        assert cluster.wait_done(name, 300).coverage == coverage
        clips, journal = cluster.clips(name), cluster.journal(name)
        assert [clip["number"] for clip in clips] == list(range(len(clips)))
        assert [clip["start"] for clip in clips] == [0, *(clip["end"] for clip in clips[:-1])]
        entries = Counter((entry["kind"], entry.get("number")) for entry in journal)
        assert [entries["clip", clip["number"]] for clip in clips] == [1] * len(clips)
        assert entries["captioned", None] == len(scenes.scenes)
        for kind in ("heard", "read"):
            starts, ends = zip(
                *((e["start"], e["end"]) for e in journal if e["kind"] == kind), strict=True
            )
            assert [*starts, clips[-1]["end"]] == [0, *ends]
        with cluster.library() as library:
            assert library.scenes(name) == scenes


def words_heard(library, name):
    return " ".join(scene.speech or "" for scene in library.scenes(name).scenes).split()


def times_shown(library, name, text):
    return len(library.search(f'"{text}"', streams=name, signals=["text"], all=True).hits)
