"""Tracks, playlists and file names spell one language in several ways."""

import re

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
