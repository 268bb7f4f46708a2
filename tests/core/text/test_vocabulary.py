import pytest

from longtake.core.config.loading import load_settings
from longtake.core.errors import InputError
from longtake.core.text.vocabulary import parse_terms, read_terms

NAMES = ["Siobhán O'Neill", "AC/DC", "Müller"]


@pytest.mark.parametrize(
    "typed",
    [
        "Siobhán O'Neill, AC/DC,Müller,",
        "Siobhán  O'Neill; AC/DC; Müller; müller",
        "# Guests\r\n- Siobhán O'Neill\r\n\r\n2. AC/DC\r\n\u2022 Mu\u0308ller\r\n",
        '["Siobh\\u00e1n O\'Neill", "AC/DC", "Müller"]',
        "[\"Siobhán O'Neill\", 'AC/DC', \u201cMüller\u201d]",
        ["Siobhán\u00a0O'Neill\tAC/DC", " Müller ", ""],
    ],
)
def test_terms_are_taken_however_they_are_typed(typed):
    assert read_terms(typed) == NAMES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "names, final.csv").write_bytes("\r\n".join(NAMES).encode(encoding))
    assert read_terms(path) == read_terms(str(path)) == NAMES
    assert read_terms([str(path), "Ada"]) == [*NAMES, "Ada"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([f"secret{n}" for n in range(1001)], "1,001 terms, and the most is 1,000"),
        ("Ada, " + "secret " * 9, "term 2 has 62 characters"),
        ([f"secret{n:044}" for n in range(301)], "15,050 bytes"),
        ("secret\0", "not plain text"),
        ("secret\udce9", "not plain text"),
        ([{"secret": 1}], "must be text"),
    ],
)
def test_a_bad_list_is_refused_by_its_cause_and_is_not_quoted(given, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        parse_terms(given)
    assert "secret" not in str(raised.value)


def test_a_file_that_is_absent_or_is_not_text_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"LONGTAKE_VOCABULARY.*cannot read .*nmaes\.txt"):
        load_settings(vocabulary="nmaes.txt")
    (sheet := tmp_path / "names.xlsx").write_bytes(b"PK\3\4")
    with pytest.raises(InputError, match="plain text or CSV"):
        load_settings(vocabulary=sheet)


def test_a_term_in_a_list_may_look_like_a_file():
    assert read_terms("/etc, Node.js, package.json") == ["/etc", "Node.js", "package.json"]


def test_the_setting_comes_from_a_variable_or_the_file(monkeypatch, tmp_path):
    (config := tmp_path / "settings.toml").write_text('vocabulary = ["Ada", "Boris"]')
    listed = load_settings(config)
    monkeypatch.setenv("LONGTAKE_VOCABULARY", "Boris, Ada")
    assert (listed.vocabulary, load_settings().vocabulary) == (["Ada", "Boris"], ["Boris", "Ada"])
    assert listed.model_choices() == load_settings().model_choices()
    assert listed.model_choices() != load_settings(vocabulary="Ada").model_choices()
    assert "Ada" not in str(listed.model_choices())
