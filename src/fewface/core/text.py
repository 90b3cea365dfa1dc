"""Users' names and labels: how they are compared, ordered and kept from acting as code."""

import re
import unicodedata

from fewface.core.errors import UsageError

MAX_LABEL_LENGTH = 255

# Control codes, undecodable bytes of file names, marks that reverse the rest of a line, and the two
# code points that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# Pasted text brings these along: NUL, the soft hyphen, zero-width spaces and marks of direction.
_STRAY_MARKS = re.compile("[\0\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# Hangul's fillers and the empty Braille cell are letters or symbols to Unicode, yet show nothing.
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800"
# Latin letters that Unicode does not decompose into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th", "’": "'"} | dict(zip("đðħıłøŧ", "ddhilot", strict=True))
)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or could not encode."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def clean_label(text: str) -> str:
    """The form in which a label is stored: composed accents and single inner spaces."""
    label = printable(" ".join(unicodedata.normalize("NFC", text).split()))
    if not 0 < len(label) <= MAX_LABEL_LENGTH:
        raise UsageError(f"A name needs 1 to {MAX_LABEL_LENGTH} characters, not {len(label)}.")
    return label


def check_label(text: str) -> str:
    """The cleaned form of a new label. It must show something."""
    label = clean_label(_STRAY_MARKS.sub("", text) or text)
    if all(_is_invisible(letter) for letter in text):
        raise UsageError("A name needs a visible character; this one has only invisible ones.")
    return label


def check_person_name(text: str) -> str:
    """The cleaned form of a name that someone is to be enrolled under, or renamed to.

    Do not use it to look a person up: an older gallery may hold a name that is refused here.
    """
    name = check_label(text)
    if label_key(name) == "unknown":
        raise UsageError(f"“{name}” is what strangers are called; choose another name.")
    return name


def _is_invisible(letter: str) -> bool:
    category = unicodedata.category(letter)
    return category in {"Cc", "Cf", "Mn", "Zs", "Zl", "Zp"} or letter in _BLANK_LETTERS


def label_key(label: str) -> str:
    """Labels with equal keys name one person."""
    return unicodedata.normalize("NFC", clean_label(label).casefold())


def without_accents(text: str) -> str:
    """The text in lower case and plain letters, for sorting and searching: Wałęsa is walesa."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def natural_order(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts `2.pgm` before `10.pgm`, and Ángel before Zoë."""
    parts = re.split(r"([0-9]+)", without_accents(text))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def spreadsheet_cell(value: object) -> object:
    """Keep text that a spreadsheet would run as a formula as text."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
