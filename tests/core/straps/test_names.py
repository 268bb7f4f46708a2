import pytest

from longtake.core.schema.entities import NameEvidence
from longtake.core.schema.entity_names import agreed_name
from longtake.core.straps.names import name_on_strap

LOWER_LEFT = (0.05, 0.75, 0.4, 0.9)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Ada Okafor", "Ada Okafor"),
        ("ADA OKAFOR\nMarine biologist", "Ada Okafor"),
        ("Dr. Inés Sánchez-Ruiz", "Inés Sánchez-Ruiz"),
        ("Boris van der Meer, Mayor", "Boris van der Meer"),
        ("Sean O'Neill | Reporter", "Sean O'Neill"),
        ("Mary J. Tanaka\nBee Keeper", "Mary J. Tanaka"),
        ("Ada Okafor\nUniversity of Leeds", "Ada Okafor"),
        ("Ada Okafor\nGreen Party", "Ada Okafor"),
        ("Martin Luther Manning\nHistorian", "Martin Luther Manning"),
        ("BREAKING NEWS", None),
        ("TREASURER JAILED", None),
        ("Hives Stolen", None),
        ("Ferries Delayed", None),
        ("Samir Ahmed", "Samir Ahmed"),
        ("Nadia Sayed", "Nadia Sayed"),
        ("Omar Khaled\nReporter", "Omar Khaled"),
        ("Storm Hits Coast\nResidents told to leave", None),
        ("Hong Kong", None),
        ("Milton Abbas, Dorset", None),
        ("Marine Biologist", None),
        ("Okafor", None),
        ("Ada Okafor's Kitchen", None),
        ("Ada Okafor\nOn the phone", None),
        ("Ada Okafor\nExecutive Producer", None),
        ("Directed by\nAda Okafor", None),
        ("Ada Okafor\nBoris Lind", None),
        ("Ada Okafor\nis not coming home.", None),
        ("Ajax 2 Porto 1", None),
        ("", None),
        ("Dr.", None),
    ],
)
def test_a_strap_is_told_from_other_text(text, name):
    assert name_on_strap(text, LOWER_LEFT) == name


@pytest.mark.parametrize("box", [(0.05, 0.1, 0.4, 0.2), (0.8, 0.9, 1, 1), (0.3, 0.8, 0.7, 0.9)])
def test_a_heading_a_logo_or_a_title_is_no_strap(box):
    assert name_on_strap("Ada Okafor", box) is None


@pytest.mark.parametrize(
    ("straps", "speech", "name"),
    [
        (["Ada Okafor"], ["Boris"], "Ada Okafor"),
        ([], ["Ada", "Ada Okafor"], None),
        (["Ada Okafar", "Ada Okafor", "Ada Okafor"], [], "Ada Okafor"),
        (["Ada Okafor", "Boris Lind"], ["Ada"], None),
        (["Boris Lind", *["Ada Okafor"] * 3], [], "Ada Okafor"),
    ],
)
def test_names_that_disagree_need_a_clear_majority(straps, speech, name):
    given = [*((each, "strap") for each in straps), *((each, "speech") for each in speech)]
    claims = [
        NameEvidence(name=n, source=s, time=at, known_at=at) for at, (n, s) in enumerate(given)
    ]
    for order in (claims, claims[::-1]):
        found = agreed_name(order, 100)
        assert (found and found.name) == name
