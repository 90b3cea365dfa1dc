"""Exchanging names with other photo programs, through the face regions of XMP."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fewface.collection import sidecars
from fewface.collection.index_file import IndexFile
from fewface.collection.regions import Area, Layout
from fewface.collection.sidecars import Sidecars
from fewface.collection.survey import stamp_of
from fewface.collection.view import View
from fewface.collection.xmp import Region, Xmp, set_name
from fewface.core.errors import DataError, FewfaceError, UsageError
from fewface.core.faces import Box
from fewface.core.parallel import Progress
from fewface.core.text import MAX_LABEL_LENGTH, check_person_name, label_key, printable
from fewface.datasets import Problem
from fewface.datasets.entries import is_in_bundle

# A name in a sidecar spreads to other programs, so a wrong one costs more than on screen.
FALSE_MATCH_RATE = 0.001


@dataclass
class TagReport:
    """What tagging did. The numbers count sidecars, unless they say otherwise."""

    written: int = 0
    unchanged: int = 0
    overruled: int = 0
    """Faces that keep a name from a person, where the gallery has another."""
    in_bundles: int = 0
    """Photos with names that get no sidecar, since they are in another program's library."""
    problems: list[Problem] = field(default_factory=list)


@dataclass
class _Photo:
    file: Path
    layout: Layout
    faces: list[Box]

    def regions(self, document: Xmp) -> list[Region]:
        """A document's regions, each with its area in the stored pixels."""
        regions = document.faces(self.layout)
        placed = [region for region in regions if region.automatic]
        for microsoft in (False, True):
            theirs = [r for r in regions if not r.automatic and r.microsoft == microsoft]
            areas = self.layout.as_stored([region.area for region in theirs], self.faces)
            placed += [r._replace(area=area) for r, area in zip(theirs, areas, strict=True)]
        return placed

    def face_under(self, region: Region) -> int | None:
        hit = self.layout.face_under(region.area, self.faces)
        return hit[1] if hit else None


def write_tags(
    index: IndexFile, view: View, short_names: bool, progress: Progress | None
) -> TagReport:
    """Make the sidecars agree with the gallery, wherever no person has given a name."""
    report, library, files = TagReport(), Sidecars([]), list(view.files())
    for done, (file, stamp, layout, rows) in enumerate(files, 1):
        photo = _Photo(file, layout, [Box(*box) for box in view.faces.boxes[rows].tolist()])
        names = {
            number: printable(view.names.labels[person])
            for number, person in enumerate(view.names.classes[rows].tolist())
            if person >= 0
        }
        if is_in_bundle(file):
            report.in_bundles += bool(names)
        else:
            with _reporting(file, report.problems):
                if names and stamp_of(file) != stamp:
                    raise DataError(f"{file} has changed since it was scanned; scan again.")
                _tag(photo, names, library.own(file, short_names), library, report)
        if progress:
            progress(done, len(files))
    return report


def _tag(
    photo: _Photo, names: dict[int, str], sidecar: Path, library: Sidecars, report: TagReport
) -> None:
    """`names` are by the faces' numbers in `photo`."""
    with _about(sidecar):
        content = library.read(sidecar)
        if not names and b"fewface" not in (content or b""):
            return
        document = Xmp() if content is None else Xmp(content)
        before = None if content is None else document.to_bytes()
        photo.regions(document)
    if names and (document.only_ours or _holds_only_our_regions(document)):
        with _about(photo.file):
            document = sidecars.new_sidecar(photo.file)
            photo.regions(document)
    elsewhere = _given_elsewhere(photo, library, sidecar) if names else []
    report.overruled += _merge(document, photo, names, elsewhere)
    with _about(sidecar):
        if sidecars.save(sidecar, document, before, photo.file):
            report.written += 1
        else:
            report.unchanged += bool(names and before)


def _holds_only_our_regions(document: Xmp) -> bool:
    if document.written:
        return False
    rest = Xmp(document.to_bytes())
    for region in rest.regions():
        if region.automatic:
            rest.withdraw(region)
    rest.settle([])
    return rest.is_needless


def _merge(document: Xmp, photo: _Photo, names: dict[int, str], elsewhere: list[Region]) -> int:
    """Make our regions those of `names`, and count the faces that a person has named otherwise."""
    regions = photo.regions(document)
    here = [region for region in regions if region.is_given]
    missing = [region for region in elsewhere if not _at(region.area, here)]
    given = {photo.face_under(region): _key(region.name) for region in missing + here}
    taken = {_key(region.name) for region in missing + here}
    wanted = {n: name for n, name in names.items() if n not in given and _key(name) not in taken}
    if wanted and (document.only_ours or not document.has_regions):
        # Programs will read these regions in place of the others, which would then be lost.
        for region in missing:
            set_name(document.add(region.area, photo.layout), region.name, automatic=False)

    left = dict(wanted)
    # A region of ours is used first, then a blank one that is drawn as the standard asks.
    for region in sorted(document.faces(photo.layout), key=lambda each: not each.automatic):
        if region.automatic or not (region.name or region.microsoft):
            if (face := photo.face_under(region)) in left:
                set_name(region.element, left.pop(face), automatic=True)
            elif region.automatic:
                document.withdraw(region)
    for face, name in left.items():
        item = document.add(photo.layout.area_of(photo.faces[face]), photo.layout)
        set_name(item, name, automatic=True, drawn=True)
    document.settle(wanted.values())
    return sum(face in given and given[face] != _key(name) for face, name in names.items())


def read_tags(
    view: View, is_wanted: Callable[[bytes], bool], problems: list[Problem]
) -> dict[str, np.ndarray]:
    """The rows of the faces that a person has named, by name, in the wanted files."""
    library, spellings, tagged = Sidecars([]), dict[str, str](), defaultdict[str, set[int]](set)
    for file, _, layout, rows in view.files():
        if not is_wanted(os.fsencode(file)):
            continue
        photo = _Photo(file, layout, [Box(*box) for box in view.faces.boxes[rows].tolist()])
        regions: list[Region] = []
        with _reporting(file, problems):
            regions = _given_in(library.own(file), photo, library)
            # The sidecar has the last word on a face.
            regions += [each for each in _given_inside(photo) if not _at(each.area, regions)]
        faces = [photo.face_under(region) for region in regions]
        placed = {
            region.name for region, face in zip(regions, faces, strict=True) if face is not None
        }
        for name in sorted({region.name for region in regions} - placed):
            reason = f"The region of {printable(name)} in {file} is on no face that was found."
            problems.append(Problem(str(file), reason))
        # Of two regions on one face, the first counts.
        for face, region in dict(zip(faces[::-1], regions[::-1], strict=True)).items():
            if face is not None:
                with _reporting(file, problems):
                    name = _checked(region.name, file)
                    tagged[spellings.setdefault(label_key(name), name)].add(int(rows[face]))
    return {name: np.array(sorted(rows)) for name, rows in tagged.items()}


def _given_in(sidecar: Path, photo: _Photo, library: Sidecars) -> list[Region]:
    with _about(sidecar):
        content = library.read(sidecar)
        document = Xmp() if content is None else Xmp(content)
        # What was only copied from the photo may be out of date.
        return [] if document.only_ours else [r for r in photo.regions(document) if r.is_given]


def _given_inside(photo: _Photo) -> list[Region]:
    with _about(photo.file):
        return [each for each in photo.regions(sidecars.embedded(photo.file)) if each.is_given]


def _given_elsewhere(photo: _Photo, library: Sidecars, sidecar: Path) -> list[Region]:
    """In the file's other sidecar, if it has two, and inside the file."""
    others = [other for other in library.beside(photo.file) if other != sidecar]
    regions = [region for other in others for region in _given_in(other, photo, library)]
    return regions + [each for each in _given_inside(photo) if not _at(each.area, regions)]


def _key(name: str) -> str:
    return label_key(name[:MAX_LABEL_LENGTH])


def _at(area: Area, regions: Sequence[Region]) -> bool:
    return any(area.marks_same_face(region.area) for region in regions)


def _checked(name: str, file: Path) -> str:
    try:
        return check_person_name(name)
    except UsageError as error:
        raise DataError(f"Cannot learn a name from {file}. {error}") from None


@contextmanager
def _about(file: Path) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"Cannot use the tags in {file}: {error}.") from None


@contextmanager
def _reporting(file: Path, problems: list[Problem]) -> Iterator[None]:
    try:
        yield
    except FewfaceError as error:
        problems.append(Problem(str(file), str(error)))
    except OSError as error:
        problems.append(
            Problem(str(file), f"Cannot use {error.filename or file}: {error.strerror}.")
        )
