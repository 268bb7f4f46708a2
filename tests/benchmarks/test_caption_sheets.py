from PIL import Image

from benchmarks.captions import run
from longtake.core.storage.archive import Archive
from tests.support.fakes import CREATURES
from tests.support.media.programme import colour_of


def test_a_caption_is_drawn_with_its_own_frame(indexed_home, tmp_path, capsys):
    run(Archive(indexed_home / "archive"), "programme", tmp_path, count=1, seed=0)
    summary, row = capsys.readouterr().out.splitlines()
    assert summary.endswith("scenes have a caption, of 3.0 words on average")
    colour = colour_of(Image.open(tmp_path / "captions-1.png").crop((0, 0, 60, 30)))
    assert row.endswith(f"A {CREATURES[colour]} rests.")
