"""The languages that the speech model knows."""

import re

_WHISPER_CODES = """af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha
haw he hi hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne
nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz
vi yi yo yue zh"""
LANGUAGES = frozenset(_WHISPER_CODES.split())
# Standard codes for which Whisper has its own.
_OTHER_CODES = {"nb": "no", "jv": "jw", "fil": "tl"}


def language_code(given: str | None) -> str | None:
    """Take a code, with or without a region as in pt-BR. None means that it is to be detected."""
    code = re.split("[-_]", (given or "").strip().lower())[0]
    if code in ("", "auto"):
        return None
    if (code := _OTHER_CODES.get(code, code)) not in LANGUAGES:
        raise ValueError("it must be the code of a language that Whisper knows, such as en or ja")
    return code


# ISO 639-1, then both codes of ISO 639-2 and the English name.
_SPELLINGS = (
    "af afr afrikaans,ar ara arabic,bg bul bulgarian,bn ben bengali,ca cat catalan,"
    "cs ces cze czech,cy cym wel welsh,da dan danish,de deu ger german,el ell gre greek,"
    "en eng english,es spa spanish,et est estonian,eu eus baq basque,fa fas per persian,"
    "fi fin finnish,fr fra fre french,ga gle irish,gl glg galician,he heb hebrew,hi hin hindi,"
    "hr hrv croatian,hu hun hungarian,id ind indonesian,is isl ice icelandic,it ita italian,"
    "ja jpn japanese,ko kor korean,lt lit lithuanian,lv lav latvian,ms msa may malay,"
    "nl nld dut dutch,no nor nb nob norwegian,pl pol polish,pt por portuguese,"
    "ro ron rum romanian,ru rus russian,sk slk slo slovak,sl slv slovenian,sr srp serbian,"
    "sv swe swedish,sw swa swahili,ta tam tamil,te tel telugu,th tha thai,tl tgl fil tagalog,"
    "tr tur turkish,uk ukr ukrainian,ur urd urdu,vi vie vietnamese,zh zho chi chinese"
)
_CODES = {name: names[:2] for names in _SPELLINGS.split(",") for name in names.split()}


def tagged_language(tag: str | None) -> str | None:
    """Return "en" for eng, en-GB or English, and None for what is not known to be a language."""
    name = re.split(r"[-_]", (tag or "").lower())[0]
    return _CODES.get(name, name if re.fullmatch(r"[a-z]{2}", name) else None)
