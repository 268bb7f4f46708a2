from tests.support.fake_text import Text
from tests.support.media.newscast import make_newscast


def test_words_are_quoted_listed_and_marked_weak(longtake, tmp_path):
    said = [(1, "the dog rests."), (7, "the dog sings.")]
    news = make_newscast(
        tmp_path / "news.mkv", [("red", 5), ("green", 5)], said, [Text("POND", 6, 9)]
    )
    assert longtake("index", news)[0] == 0

    status, out, _ = longtake("search", '"The Dog"', "--all")
    assert status == 0
    first, second = (line for line in out.splitlines() if "speech" in line)
    assert '"the dog rests."' in first
    assert '"the dog sings."' in second
    assert "weak" not in out
    assert "heard 0:00-0:10; read 0:00-0:10" in out

    out = longtake("search", '"the dog flies"')[1]
    assert "(weak)" in out
    assert "Nothing matches well" in out

    out = " ".join(longtake("scenes", "news")[1].split())
    assert 'Said: "the dog sings."' in out
    assert "On screen: POND" in out
