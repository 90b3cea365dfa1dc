"""Exchanging names with other photo programs, through the face regions of XMP."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fewface.collection import sidecars, statements
from fewface.collection.index_file import IndexFile
from fewface.collection.ledger import Ledger
from fewface.collection.regions import Area, Layout
from fewface.collection.survey import stamp_of
from fewface.collection.view import View
from fewface.collection.xmp import Region, Xmp, set_name
from fewface.core.errors import DataError, FewfaceError, UsageError
from fewface.core.faces import Box
from fewface.core.parallel import Progress
from fewface.core.text import MAX_LABEL_LENGTH, check_person_name, label_key, printable
from fewface.datasets import Problem
from fewface.datasets.entries import is_in_bundle
from fewface.gallery import Gallery

# A name in a sidecar spreads to other programs, so a wrong one costs more than on screen.
FALSE_MATCH_RATE = 0.001


@dataclass
class TagReport:
    """What tagging did. The numbers count sidecars, unless they say otherwise."""

    written: int = 0
    unchanged: int = 0
    overruled: int = 0
    """Faces that keep a name from a person, where the gallery has another."""
    undone: int = 0
    """Faces whose name the user has since deleted or changed in another program."""
    in_bundles: int = 0
    """Photos with names that get no sidecar, since they are in another program's library."""
    problems: list[Problem] = field(default_factory=list)


@dataclass
class _Photo:
    """A file, with its faces and their names. Faces are known by their numbers in it."""

    file: Path
    stamp: str
    layout: Layout
    rows: list[int]
    faces: list[Box]
    places: list[int]
    names: dict[int, str]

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


def _photos(view: View) -> Iterator[_Photo]:
    for file, stamp, layout, rows in view.files():
        people = enumerate(view.names.classes[rows].tolist())
        yield _Photo(
            file,
            stamp,
            layout,
            rows.tolist(),
            [Box(*box) for box in view.faces.boxes[rows].tolist()],
            view.faces.places[rows].tolist(),
            {face: printable(view.names.labels[each]) for face, each in people if each >= 0},
        )


def heed_changes(gallery: Gallery, index: IndexFile, view: View) -> int:
    """Take faces out of the names that were deleted or changed in another program. Counts them."""
    ledger, undone, heeded = Ledger(index), list[tuple[int, str]](), {}
    for photo in (each for each in _photos(view) if each.names):
        # What cannot be read is reported when it is written or learnt from.
        with _reporting(photo.file, []):
            sidecar = ledger.sidecars.own(photo.file)
            if (
                not (content := ledger.sidecars.read(sidecar))
                or stamp_of(photo.file) != photo.stamp
            ):
                continue
            document = Xmp(content)
            # A sidecar that has moved, or is older than the index, has only its own record.
            written = ledger.names.get(sidecar) or {
                photo.places[face]: name
                for face, name in photo.names.items()
                if name in document.written
            }
            if places := _undone(document, photo, written):
                undone += [(place, written[place]) for place in places]
                # Each change counts once, so that the user can take it back.
                heeded[sidecar] = written | dict.fromkeys(places, "")
    statements.deny(gallery, index, undone)
    ledger.record(heeded)
    return len(undone)


def _undone(document: Xmp, photo: _Photo, written: Mapping[int, str]) -> list[int]:
    """The places whose faces no longer have the name that was written, nor their present one."""
    regions, places = photo.regions(document), []
    given = {photo.face_under(each): _key(each.name) for each in regions if each.is_given}
    ours = {each.name for each in regions if each.automatic}
    present = {_key(each.name) for each in regions if each.name}
    for face, name in photo.names.items():
        if (old := written.get(photo.places[face])) and old not in ours:
            is_changed = face in given and given[face] not in {_key(old), _key(name)}
            if is_changed or (face not in given and _key(old) not in present):
                places.append(photo.places[face])
    return places


def write_tags(
    index: IndexFile, view: View, short_names: bool, progress: Progress | None
) -> TagReport:
    """Make the sidecars agree with the gallery, wherever no person has given a name."""
    report, photos = TagReport(problems=_erase_overdue(index)), list(_photos(view))
    ledger = Ledger(index)
    written: dict[Path, dict[int, str]] = {}
    try:
        for done, photo in enumerate(photos, 1):
            if is_in_bundle(photo.file):
                report.in_bundles += bool(photo.names)
            else:
                with _reporting(photo.file, report.problems):
                    sidecar = ledger.sidecars.own(photo.file, short_names)
                    written[sidecar] = _tag(photo, sidecar, ledger, report)
            if progress:
                progress(done, len(photos))
    finally:
        ledger.record(written)
        # Someone may have been forgotten meanwhile.
        report.problems += [p for p in _erase_overdue(index) if p not in report.problems]
    return report


def _erase_overdue(index: IndexFile) -> list[Problem]:
    ledger = Ledger(index)
    return ledger.erase_forgotten() if ledger.due else []


def _tag(photo: _Photo, sidecar: Path, ledger: Ledger, report: TagReport) -> dict[int, str]:
    """Returns the name of ours that the sidecar now has at each place."""
    with _about(sidecar):
        content = ledger.sidecars.read(sidecar)
        if not (photo.names or ledger.names.get(sidecar) or sidecars.may_be_ours(content or b"")):
            return {}
        document = Xmp() if content is None else Xmp(content)
        before = None if content is None else document.to_bytes()
        _claim(document, photo, ledger.names.get(sidecar, {}))
    if (photo.names or content) and stamp_of(photo.file) != photo.stamp:
        raise DataError(f"{photo.file} has changed since it was scanned; scan again.")
    if photo.names and (document.only_ours or _holds_only_our_regions(document)):
        with _about(photo.file):
            document = sidecars.new_sidecar(photo.file)
            photo.regions(document)
    elsewhere = _given_elsewhere(photo, ledger, sidecar) if photo.names else []
    wanted = _merge(document, photo, elsewhere, report)
    with _about(sidecar):
        if sidecars.save(sidecar, document, before, photo.file):
            report.written += 1
        else:
            report.unchanged += bool(photo.names and before)
    return {photo.places[face]: name for face, name in wanted.items()}


def _claim(document: Xmp, photo: _Photo, written: Mapping[int, str]) -> None:
    """Mark our regions again. digiKam writes all regions anew, without marks and in both forms."""
    for region in photo.regions(document):
        face = photo.face_under(region)
        if region.is_given and face is not None and written.get(photo.places[face]) == region.name:
            if region.microsoft:
                document.withdraw(region)
            else:
                set_name(region.element, region.name, automatic=True)


def _holds_only_our_regions(document: Xmp) -> bool:
    if document.written:
        return False
    rest = Xmp(document.to_bytes())
    for region in rest.regions():
        if region.automatic:
            rest.withdraw(region)
    rest.settle([])
    return rest.is_needless


def _merge(
    document: Xmp, photo: _Photo, elsewhere: list[Region], report: TagReport
) -> dict[int, str]:
    """Name the faces that no person has named, and no others. Returns those names, by face."""
    regions, names = photo.regions(document), photo.names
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
    report.overruled += sum(given.get(face, _key(n)) != _key(n) for face, n in names.items())
    return wanted


def read_tags(
    index: IndexFile, view: View, is_wanted: Callable[[bytes], bool], problems: list[Problem]
) -> dict[str, np.ndarray]:
    """The rows of the faces that a person has named, by name, in the wanted files."""
    ledger, spellings, tagged = Ledger(index), dict[str, str](), defaultdict[str, set[int]](set)
    for photo in _photos(view):
        if not is_wanted(os.fsencode(file := photo.file)):
            continue
        regions: list[Region] = []
        with _reporting(file, problems):
            regions = _given_in(ledger.sidecars.own(file), photo, ledger)
            # The sidecar has the last word on a face.
            regions += [each for each in _given_inside(photo) if not _at(each.area, regions)]
        faces = [photo.face_under(region) for region in regions]
        placed = {
            region.name for region, face in zip(regions, faces, strict=True) if face is not None
        }
        for name in sorted({region.name for region in regions} - placed):
            if ledger.is_forgotten(name):
                continue
            reason = f"The region of {printable(name)} in {file} is on no face that was found."
            problems.append(Problem(str(file), reason))
        # Of two regions on one face, the first counts.
        for face, region in dict(zip(faces[::-1], regions[::-1], strict=True)).items():
            if face is not None:
                with _reporting(file, problems):
                    name = _checked(region.name, file)
                    tagged[spellings.setdefault(label_key(name), name)].add(photo.rows[face])
    return {name: np.array(sorted(rows)) for name, rows in tagged.items()}


def _given_in(sidecar: Path, photo: _Photo, ledger: Ledger) -> list[Region]:
    with _about(sidecar):
        content = ledger.sidecars.read(sidecar)
        document = Xmp() if content is None else Xmp(content)
        _claim(document, photo, ledger.names.get(sidecar, {}))
        # What was only copied from the photo may be out of date.
        return [] if document.only_ours else [r for r in photo.regions(document) if r.is_given]


def _given_inside(photo: _Photo) -> list[Region]:
    with _about(photo.file):
        return [each for each in photo.regions(sidecars.embedded(photo.file)) if each.is_given]


def _given_elsewhere(photo: _Photo, ledger: Ledger, sidecar: Path) -> list[Region]:
    """In the file's other sidecar, if it has two, and inside the file."""
    others = [other for other in ledger.sidecars.beside(photo.file) if other != sidecar]
    regions = [region for other in others for region in _given_in(other, photo, ledger)]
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
