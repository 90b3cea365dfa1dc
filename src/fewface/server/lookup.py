"""Finding people by what is typed, on any keyboard."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from anyascii import anyascii

from fewface.core.errors import UsageError
from fewface.core.text import check_label, label_key

# Letters that have a second usual spelling in ASCII, as in Mueller and Aliyev.
_OTHERWISE = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "đ": "dj", "ð": "th", "ə": "a"}
)


def person_called(text: str, labels: Sequence[str]) -> str | None:
    """The known person who would get a photo that is enrolled under `text`."""
    known = {label_key(label): label for label in labels}
    with suppress(UsageError):
        return known.get(label_key(text)) or known.get(label_key(check_label(text)))
    return None


def people_like(text: str, labels: Sequence[str]) -> list[str]:
    """Those whose names hold every word of `text`, whatever the case, accents and punctuation."""
    words = re.findall("[a-z0-9]+", anyascii(text.casefold()).lower())
    return [label for label in labels if all(word in _spellings(label) for word in words)]


@lru_cache(maxsize=2**16)
def _spellings(label: str) -> str:
    letters = unicodedata.normalize("NFC", label.casefold())
    both = anyascii(f"{letters} {letters.translate(_OTHERWISE)}").lower()
    return re.sub("[^a-z0-9 ]", "", both)
