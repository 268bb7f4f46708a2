import pytest

from longtake.core.text.languages import language_code, tagged_language


@pytest.mark.parametrize(
    ("code", "tags"),
    [
        ("en", "en eng English en-GB EN_us"),
        ("de", "de deu ger German"),
        ("el", "ell gre Greek"),
        ("ms", "msa may Malay"),
        ("no", "no nor nb nob Norwegian"),
        ("tl", "tl tgl fil Tagalog"),
        ("zh", "zh-Hans zho chi Chinese"),
        ("am", "amh Amharic"),
        (None, "und mul zxx nar qad sub forced part2 e 123"),
    ],
)
def test_each_spelling_of_a_language_gives_one_code(code, tags):
    assert {tag: tagged_language(tag) for tag in tags.split()} == dict.fromkeys(tags.split(), code)


@pytest.mark.parametrize(
    ("given", "code"), [("pt-BR", "pt"), ("nb", "no"), ("jv", "jw"), ("fil", "tl"), ("auto", None)]
)
def test_the_speech_language_is_given_as_whispers_code(given, code):
    assert language_code(given) == code
