"""What the name of a file or folder says."""

import re

HELD_OUT_FOLDERS = {"test", "val", "valid", "validation"}

# Only what is plainly no label. A bare number, a date or a code may be a person's id.
_CAMERA_NAME = re.compile(
    r"(?:_?(?:img|mg|dsc[fn]?|dsf)|cimg|mvimg|imgp|pict|pxl|gopr|dji|image|photo|picture"
    r"|screen ?shot|whatsapp image)[-_ ]?e?\d.*"  # IMG_1234, and an iPhone's edit IMG_E1234
    r"|(?:19|20)\d\d-?\d\d-?\d\d[-_ t]\d\d[-.]?\d\d[-.]?\d\d.*",  # 20230714_153000
    re.IGNORECASE,
)


def label_of(file_name: str) -> str:
    """The name less its extension, and less the ` (2)` of a second file of that name."""
    return re.sub(r"(?<=.)( \(\d+\))?(\.\w+)?$", "", file_name, count=1)


def is_camera_name(file_name: str) -> bool:
    """Whether a camera or an app named this file."""
    return bool(_CAMERA_NAME.fullmatch(label_of(file_name)))
