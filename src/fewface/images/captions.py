"""The captions, keywords and credits in a photo's EXIF and IPTC, under their names in XMP."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import ExifTags, IptcImagePlugin

from fewface.images import formats

_Tag = ExifTags.Base
# The datasets of IPTC's application record.
_IPTC = {
    5: "dc:title",
    10: "photoshop:Urgency",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    25: "dc:subject",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
_EXIF = {
    _Tag.ImageDescription: "dc:description",
    _Tag.Artist: "dc:creator",
    _Tag.Copyright: "dc:rights",
    _Tag.Rating: "xmp:Rating",
}
# Windows writes these, in UTF-16.
_WINDOWS = {
    _Tag.XPTitle: "dc:title",
    _Tag.XPComment: "exif:UserComment",
    _Tag.XPAuthor: "dc:creator",
    _Tag.XPKeywords: "dc:subject",
}


def read_captions(path: Path) -> dict[str, list[str]]:
    """The values of each property. Where a photo has both, IPTC wins, since people edit that."""
    found: list[tuple[str, list[str]]] = []
    # Malformed metadata raises errors of many kinds, and other programs cannot read it either.
    with suppress(Exception), path.open("rb") as file:
        image = formats.open_as(formats.recognise(file.read(formats.HEAD_BYTES)) or "", file)
        with suppress(Exception):
            for (record, dataset), value in (IptcImagePlugin.getiptcinfo(image) or {}).items():
                if record == 2 and dataset in _IPTC:
                    values = value if isinstance(value, list) else [value]
                    found.append((_IPTC[dataset], list(map(_text, values))))
        exif = image.getexif()
        found += [(name, [_text(exif[tag])]) for tag, name in _EXIF.items() if tag in exif]
        camera = exif.get_ifd(ExifTags.IFD.Exif)
        found.append(("exif:DateTimeOriginal", [_date(camera)]))
        found.append(("exif:UserComment", [_comment(camera.get(_Tag.UserComment), exif.endian)]))
        for tag, name in _WINDOWS.items():
            text = bytes(exif.get(tag, b"")).decode("utf-16-le", "replace")
            found.append((name, text.split(";") if name == "dc:subject" else [text]))
    cleaned = [(name, [text for each in texts if (text := _clean(each))]) for name, texts in found]
    return {name: texts for name, texts in reversed(cleaned) if texts}


def _text(value: Any) -> str:
    """UTF-8 if it is valid, and else Windows' western code page, as the MWG advises."""
    data = value if isinstance(value, bytes) else str(value or "").encode("latin-1")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _comment(value: Any, endian: str | None) -> str:
    if not isinstance(value, bytes):
        return _text(value)
    wide = "utf-16-be" if endian == ">" else "utf-16-le"
    return value[8:].decode(wide, "replace") if value.startswith(b"UNICODE") else _text(value[8:])


def _date(camera: dict[int, Any]) -> str:
    taken = re.fullmatch(
        r"(\d{4}):(\d\d):(\d\d) ([\d:]{8})", str(camera.get(_Tag.DateTimeOriginal))
    )
    zone = camera.get(_Tag.OffsetTimeOriginal, "")
    return "{}-{}-{}T{}{}".format(*taken.groups(), zone) if taken else ""


def _clean(text: str) -> str:
    """Without padding, and without what XML cannot hold."""
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", text).strip()
