"""An unsorted folder of ORL's people, whose file names say who is in each photo."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageEnhance

# How many photos each person has alone. The first two are also together in one.
PEOPLE = {1: 6, 2: 5, 5: 4, 7: 1}

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is missing")


def photo_of(orl, *faces):
    """A picture of some (person, photo) pairs, side by side and a little above the middle."""
    picture = Image.new("RGB", (150 * len(faces) + 70, 180), "grey")
    for place, (person, photo) in enumerate(faces):
        with Image.open(orl / f"s{person}/{photo}.pgm") as face:
            picture.paste(face, (150 * place + 25, 20))
    return picture


def write_album(orl, folder):
    folder.mkdir()
    for person, count in PEOPLE.items():
        for photo in range(1, count + 1):
            photo_of(orl, (person, photo)).save(folder / f"s{person}-{photo}.jpg", quality=92)
    photo_of(orl, (1, 7), (2, 7)).save(folder / "s1+s2-7.jpg", quality=92)
    Image.new("RGB", (200, 150), "teal").save(folder / "sky.png")
    return folder


def group_of(photos, person):
    [group] = [g for g in photos.groups() if f"s{person}-1" in {f.file.stem for f in g.faces}]
    return group


def every_face(photos):
    view = photos._view()
    return view.faces_at(np.arange(len(view.faces.ids)))


def face_in(photos, stem, label=None):
    faces = every_face(photos)
    [face] = [f for f in faces if stem in {p.stem for p in f.files} and label in {None, f.label}]
    return face


def turn(file):
    """A quarter turn further, by EXIF alone."""
    with Image.open(file) as photo:
        exif = photo.getexif()
    exif[0x112] = {1: 6, 6: 3, 3: 8, 8: 1}[exif.get(0x112, 1)]
    data, block = file.read_bytes(), exif.tobytes()
    # What comes before the first quantisation table is metadata.
    rest = data[data.index(b"\xff\xdb") :]
    file.write_bytes(b"\xff\xd8\xff\xe1" + (len(block) + 2).to_bytes(2) + block + rest)


def brighten(file, by=1.2):
    with Image.open(file) as photo:
        ImageEnhance.Brightness(photo).enhance(by).save(file, exif=photo.getexif(), quality=92)


def members(photos):
    return {group.id: {face.id for face in group.faces} for group in photos.groups()}


def found(hits):
    return {hit.file.stem for hit in hits}


def photos_of(person):
    alone = {f"s{person}-{photo}" for photo in range(1, PEOPLE[person] + 1)}
    return alone | {"s1+s2-7"} if person in {1, 2} else alone


def exiftool(*arguments):
    command = ["exiftool", "-q", "-n", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def metadata(*files):
    return json.loads(exiftool("-json", "-struct", *files))


def region_argument(size, *regions):
    """ExifTool's argument that writes regions, each a name and an (x, y, w, h)."""
    items = ",".join(
        f"{{Type=Face,{f'Name={name},' if name else ''}"
        f"Area={{X={x},Y={y},W={w},H={h},Unit=normalized}}}}"
        for name, (x, y, w, h) in regions
    )
    dimensions = "{{W={},H={},Unit=pixel}}".format(*size)
    return f"-XMP-mwg-rs:RegionInfo={{AppliedToDimensions={dimensions},RegionList=[{items}]}}"
