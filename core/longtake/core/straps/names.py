"""Decides whether on-screen text is a person's name, by its layout and words. Doubt means no."""

import re

from longtake.core.schema.base import Box
from longtake.core.schema.entity_names import HONORIFICS
from longtake.core.text.folding import folded_words

_LOWER_THIRD = 0.55
_MAX_LINES = 3
_MAX_WORDS = 4
_MAX_LENGTH = 48
# A lone line that starts further right is a logo, and one this near the middle is a title.
_CORNER, _CENTRED = 0.7, 0.04
_WORD = re.compile(r"(?:[^\W\d_]\.)+|[^\W\d_]+(?:['\u2019-][^\W\d_]+)*")
_INITIALS = re.compile(r"(?:\w\.)+|\w")
_BEFORE_A_ROLE = re.compile(r",| [-\u2013\u2014] |[|(]")
_LIKE_A_NOUN = re.compile(r"\w{3}(?:tion|sion|ment|ness|ology|ity|ship|ical|ics|ing|ous|ive)s?$")
# Not Ahmed, Mohammed, Saeed, Sayed or Reed. A surname that it does match needs a role beside it.
_LIKE_A_PARTICIPLE = re.compile(
    r"(?:\w{2}[^aeoym]ed|[ir]med|oyed|[dl]ayed|stolen|taken|found|held|shot)$"
)
_LIKE_A_ROLE = re.compile(r"\w{3}(?:er|or|ist|ian|ant|ent|man)$")


def name_on_strap(text: str, box: Box) -> str | None:
    """Return the name that heads a block of text, if the block is laid out as a name strap."""
    first, *lines = text.split("\n")
    head, *beside = _BEFORE_A_ROLE.split(first, maxsplit=1)
    if box[1] < _LOWER_THIRD or len(lines) >= _MAX_LINES or not (name := as_name(head)):
        return None
    about = folded_words(" ".join([*beside, *lines]))
    if not CREDITS.isdisjoint(about):
        return None
    if not ROLES.isdisjoint(about) or folded_words(head)[0] in HONORIFICS:
        return name
    words = [word for word in folded_words(name) if word not in PARTICLES and len(word) > 2]
    if beside or len(words) > 2 or any(map(_LIKE_A_NOUN.search, words)):
        return None
    if words[1:] and _LIKE_A_PARTICIPLE.search(words[-1]):  # A headline: "Treasurer Jailed".
        return None
    if lines:
        is_a_list = any(as_name(line) and not _LIKE_A_ROLE.search(line.lower()) for line in lines)
        is_speech = text.rstrip().endswith((".", "?", "!", ","))
        return None if is_a_list or is_speech else name
    return None if box[0] > _CORNER or abs((box[0] + box[2]) / 2 - 0.5) < _CENTRED else name


def as_name(text: str) -> str | None:
    """Return a name without its honorifics, and not all in capitals, or None if it is not one."""
    words = text.split()
    while words and "".join(folded_words(words[0])) in HONORIFICS:
        words = words[1:]
    if len(text) > _MAX_LENGTH or not all(map(_WORD.fullmatch, words)):
        return None
    proper = [word for word in words if word.lower() not in PARTICLES or word.istitle()]
    spelt = folded_words(" ".join(word for word in proper if not _INITIALS.fullmatch(word)))
    is_formed = (
        2 <= len(proper) <= _MAX_WORDS
        and all(word[0].isupper() for word in proper)
        and words[-1] in proper
        and not _INITIALS.fullmatch(words[-1])
        and not re.search("['\u2019]s( |$)", text, re.IGNORECASE)
    )
    if not is_formed or "-".join(spelt) in PLACES or any(map(_is_ordinary, spelt)):
        return None
    name = " ".join(words)
    return name.title() if name.isupper() else name


def _is_ordinary(word: str) -> bool:
    return any(form in NOT_NAMES or form in CREDITS for form in (word, word.removesuffix("s")))


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# English words, in lower case and unaccented, for telling a name from other text.
PARTICLES = _words("al bin da de del della der di dos du el ibn la le ten ter van von")

# Job titles and roles, which a strap gives beside a name.
ROLES = _words("""
activist actor actress adviser advisor ambassador analyst anchor architect artist astronaut athlete
attorney author biologist campaigner candidate captain ceo cfo chair chairman chairwoman champion
chancellor chef chief coach commander commissioner consultant coordinator correspondent councillor
cto curator dean designer developer director doctor driver economist editor engineer executive
expert eyewitness farmer founder governor guest head historian host inspector journalist judge
lawyer leader lecturer manager master mathematician mayor member meteorologist minister mp musician
nurse officer organiser organizer owner pilot player presenter president principal professor
reporter representative researcher resident scientist secretary senator sheriff singer specialist
spokesman spokesperson spokeswoman student surgeon teacher volunteer witness writer
""")

# Beside a name, these words mean that it is a credit, and not the person in the picture.
CREDITS = _words("""
animation archive by cast copyright courtesy credit credits directed edited featuring footage
memoriam memory narrated narrator phone photo presents produced producer production productions
reporting reports rip screenplay source speaking starring subtitles telephone thanks voice written
""")

_GRAMMAR = """
a about after again against all also am and any are as at back be been before but can could did does
down each every for from get go going goodbye got had has have hello her here hes hey hi his how i
if im in into is it its just last let lets me more most my never next no not nothing now of off oh
ok okay on one only or our out over please really she so sorry still sure than thank that the their
them then there these they this those three to too two under up us very was we welcome well were
what when where which who why with would yes you your first second third final big great good bad
best top new old high low real
"""
_NEWS = """
action alert analysis announce arrest attack award bank battle begin breaking briefing budget
bulletin business campaign case championship change channel chapter clash climate close closed
collapse coming conference continue cost court crash crime crisis cup cut daily deal dead death
debate delay developing die disaster documentary economy edition education election emergency end
energy episode evening exclusive fall fear festival fight film finance fire flood food football
forecast game global goal government headline health highlight history hit hour inflation interview
investigation job kill killed latest launch league life live local lose market match media meeting
midnight minute mission money morning movie music national network news night online open opening
outlook part peace plan police policy politics power press price programme program project protest
quake question radio rally rate record recorded replay report rescue resign result return review
rise road sale say scene school science score season security series service share show space
special sport stock storm story strike studio subscribe summit talk tax team technology test time
today tomorrow tonight total tour trade traffic trailer travel trial tv update video vote war warn
warning watch water weather week weekend win wind world year yesterday
monday tuesday wednesday thursday friday saturday sunday january february march july september
october november december
"""
_PLACES_AND_BODIES = """
abbey academy agency airport arena association avenue bay beach boulevard bridge building canyon
capital castle cathedral center central centre city club coast college committee company corp
corporation council county creek department desert district downtown east eastern falls forest fort
foundation gallery garden group harbor harbour heights highway hospital hotel house inc institute
international island kingdom lab library llc ltd ministry mount mountain museum north northern ocean
office palace parliament party plaza port province region republic river room saint san santa sea
society south southern square st stadium state station street studios theater theatre tower town
union united university valley village western zoo los las
africa african america american arabia asia asian australia australian beijing berlin britain
british california canada canadian chicago china chinese europe european germany italy japan
japanese korea korean mexico moscow russia russian spain texas tokyo ukraine
"""
NOT_NAMES = _words(_GRAMMAR + _NEWS + _PLACES_AND_BODIES) | ROLES

# Places that look like a person's name, and contain none of the words above.
PLACES = _words("""
abu-dhabi addis-ababa ann-arbor aston-villa baton-rouge beverly-hills buenos-aires burkina-faso
cape-canaveral capitol-hill costa-brava costa-rica des-moines el-paso el-salvador gaza-strip
hong-kong hyde-park kuala-lumpur lake-tahoe milton-keynes monte-carlo notre-dame notting-hill
palo-alto phnom-penh puerto-rico rio-grande rio-janeiro sao-paulo sierra-leone sierra-nevada
sri-lanka tel-aviv washington-dc west-ham
""")

# The detector's labels for animals. A strap over one of them does not name it.
NOT_PEOPLE = _words("figure animal bird cat dog horse sheep cow elephant bear zebra giraffe")
