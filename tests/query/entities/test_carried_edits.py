"""Edits that pass to the stream which replaces their own."""

from contextlib import closing

from longtake.query.entities.editing import EntityEditor, carry_edits, entities_in
from tests.indexer.bench import Bench
from tests.support.media.programme import make_programme


def test_a_stream_that_replaces_another_takes_its_edits_by_looks_and_not_by_id(tmp_path):
    with closing((bench := Bench(tmp_path)).index):
        bench.record(make_programme(tmp_path / "old.mp4", [("red", 2), ("green", 2), ("blue", 2)]))
        bench.drain(bench.reducer())
        old, editor = bench.stream, EntityEditor(bench.index, bench.window())
        editor.rename("frog", "Kermit")
        editor.rename("whale", "山田\u3000太郎")
        bench.record(make_programme(tmp_path / "new.mp4", [("red", 2), ("white", 2), ("blue", 3)]))
        for _ in range(2):
            carry_edits(bench.archive, bench.clips, bench.index, old, bench.stream.id)
        bench.drain(bench.reducer())
        found = entities_in(bench.index, bench.window())
        assert sorted(each.name for each in found) == ["fox", "swan", "山田 太郎"]
        lost = EntityEditor(bench.index, bench.window()).not_carried()
        assert [each.name for each in lost] == ["Kermit"]
