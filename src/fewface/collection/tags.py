"""Exchanging names with other photo programs, through MWG face regions."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from fewface.collection.index_file import IndexFile, clear_emptied
from fewface.collection.regions import Area, Layout
from fewface.collection.survey import stamp_of
from fewface.collection.view import View
from fewface.collection.xmp import Region, Xmp, set_name
from fewface.core.errors import DataError, FewfaceError, UsageError
from fewface.core.faces import Box
from fewface.core.files import replacing
from fewface.core.parallel import Progress
from fewface.core.text import MAX_LABEL_LENGTH, check_person_name, label_key
from fewface.datasets import Problem
from fewface.images.reading import read_xmp

# Sidecars with a long history of edits reach a few megabytes.
MAX_SIDECAR_BYTES = 64 * 2**20
# Programs leave these in the name of a face that nobody has named.
_NOT_NAMES = {"", "unknown", "unconfirmed", "ignored", "ffffffffffffffff"}


@dataclass
class TagReport:
    """What tagging did. The numbers count sidecars, except `overruled`."""

    written: int = 0
    unchanged: int = 0
    overruled: int = 0
    """Faces that keep a name from a person, where the gallery has another."""
    problems: list[Problem] = field(default_factory=list)


def write_tags(
    index: IndexFile, view: View, short_names: bool, progress: Progress | None
) -> TagReport:
    """Make the sidecars agree with the gallery, wherever no person has given a name."""
    report, sidecars, files = TagReport(), Sidecars(), list(view.files())
    to_tag = view.faces.photos[view.names.classes >= 0].tolist()
    if not files:
        return report
    with index.editing() as database:
        mark = "UPDATE photos SET tagged = 1 WHERE id = ? AND NOT tagged"
        database.executemany(mark, ([photo] for photo in to_tag))
    for done, (file, stamp, layout, rows) in enumerate(files, 1):
        named = [
            (layout.area_of(Box(*view.faces.boxes[row].tolist())), view.names.labels[person])
            for row in rows
            if (person := view.names.classes[row]) >= 0
        ]
        with _reporting(file, report.problems):
            sidecar = sidecars.own(file, short_names)
            if named or sidecar.exists():
                if stamp_of(file) != stamp:
                    raise DataError(f"{file} has changed since it was scanned; scan again.")
                elsewhere = _elsewhere(file, sidecar, sidecars, layout) if named else []
                _write(sidecar, layout, named, elsewhere, report)
        if progress:
            progress(done, len(files))
    _unmark(index, set(to_tag), {os.fsencode(problem.name) for problem in report.problems})
    return report


def _unmark(index: IndexFile, named: set[int], failed: set[bytes]) -> None:
    """Note which photos' sidecars no longer hold a name of ours."""
    with index.editing() as database:
        query = "SELECT path, photo FROM files JOIN photos ON id = photo WHERE tagged"
        marked = database.execute(query).fetchall()
        unsure = {photo for path, photo in marked if path in failed or not os.path.lexists(path)}
        clean = {photo for _, photo in marked} - named - unsure
        database.executemany("UPDATE photos SET tagged = 0 WHERE id = ?", ([p] for p in clean))
        clear_emptied(database)
    if clean:
        index.compact()


def _write(
    sidecar: Path,
    layout: Layout,
    named: list[tuple[Area, str]],
    elsewhere: list[Region],
    report: TagReport,
) -> None:
    document, regions = _read_sidecar(sidecar, layout)
    before, size = document.to_bytes(), layout.stored_size
    given = list(filter(_is_given, regions))
    carried = []
    for region in elsewhere:
        if _is_given(region) and not _at(region.area, given):
            given.append(region)
            carried.append(region)
    wanted = []
    for area, name in named:
        if there := _at(area, given):
            report.overruled += label_key(name) != _key(there)
        elif label_key(name) not in map(_key, given):
            wanted.append((area, name))

    for region in regions:
        if region.automatic:
            kept = [w for w in wanted if w[1] == region.name and w[0].marks_same_face(region.area)]
            if kept:
                wanted.remove(kept[0])
            else:
                document.withdraw(region)
    for area, name in wanted:
        blank = _at(area, [region for region in document.faces(size) if not region.name])
        item = blank.element if blank else document.add(area, size)
        set_name(item, name, automatic=True, drawn=not blank)
    if wanted:
        # Programs read this sidecar's regions in place of the others, which would then be lost.
        for region in carried:
            set_name(document.add(region.area, size), region.name, automatic=False)

    if (after := document.to_bytes()) == before:
        report.unchanged += bool(named and sidecar.exists())
        return
    # Renaming over a file would pass its write protection.
    if sidecar.exists() and not os.access(sidecar, os.W_OK):
        raise DataError(f"Left {sidecar} alone: it is read-only; allow writing to it.")
    if document.is_empty:
        sidecar.unlink()
    else:
        with replacing(sidecar.resolve()) as scratch:
            scratch.write_bytes(after)
    report.written += 1


def read_tags(
    view: View, is_wanted: Callable[[bytes], bool], problems: list[Problem]
) -> dict[str, np.ndarray]:
    """The rows of the faces that a person has named, by name, in the wanted files."""
    sidecars, spellings, tagged = Sidecars(), dict[str, str](), defaultdict[str, set[int]](set)
    for file, _, layout, rows in view.files():
        if not len(rows) or not is_wanted(os.fsencode(file)):
            continue
        regions: list[Region] = []
        with _reporting(file, problems):
            regions = list(filter(_is_given, _read_sidecar(sidecars.own(file), layout)[1]))
            # The sidecar has the last word on a face.
            regions += [r for r in _embedded(file, layout) if not _at(r.area, regions)]
        boxes = {row: Box(*view.faces.boxes[row].tolist()) for row in rows.tolist()}
        for region in filter(_is_given, regions):
            drawn = layout.box_of(region.area)
            under = [
                (box.overlap(drawn), row)
                for row, box in boxes.items()
                if region.area.marks_same_face(layout.area_of(box))
            ]
            if under:
                with _reporting(file, problems):
                    name = _checked(region.name, file)
                    tagged[spellings.setdefault(label_key(name), name)].add(max(under)[1])
    return {name: np.array(sorted(rows)) for name, rows in tagged.items()}


class Sidecars:
    """Finds sidecars. `photo.jpg.xmp` is digiKam's and Immich's name, and `photo.xmp` Adobe's."""

    def __init__(self) -> None:
        self._stems = lru_cache(256)(_count_stems)

    def own(self, file: Path, short_names: bool = False) -> Path:
        """The sidecar that the file has, or else the one that it should get."""
        long, short = Path(f"{file}.xmp"), file.with_suffix(".xmp")
        found = self.beside(file)
        if found and found[0].stem == file.name:
            return found[0]
        # Beside IMG_1.CR2 and IMG_1.JPG, there is no telling whose IMG_1.xmp is.
        if (found or short_names) and self._stems(file.parent)[file.stem.casefold()] == 1:
            return found[0] if found else short
        return long

    def beside(self, file: Path) -> list[Path]:
        """The sidecars that may be about this file: at most one of each name, the long first."""
        spellings = (
            [f"{file.parent / stem}.{end}" for end in ("xmp", "XMP")]
            for stem in (file.name, file.stem)
        )
        return [
            Path(name) for names in spellings if (name := next(filter(os.path.exists, names), None))
        ]


def _count_stems(folder: Path) -> Counter[str]:
    # A phone's live photo has a clip and a list of edits of the same name, which have no regions.
    others = {".xmp", ".mov", ".mp4", ".aae"}
    return Counter(p.stem.casefold() for p in folder.iterdir() if p.suffix.lower() not in others)


def _read_sidecar(sidecar: Path, layout: Layout) -> tuple[Xmp, list[Region]]:
    try:
        if sidecar.exists() and not sidecar.is_file():
            raise DataError("it is no ordinary file")
        size = sidecar.stat().st_size if sidecar.exists() else 0
        if size > MAX_SIDECAR_BYTES:
            raise DataError(f"it is over the limit of {MAX_SIDECAR_BYTES // 2**20} MiB")
        document = Xmp(sidecar.read_bytes()) if sidecar.exists() else Xmp()
        return document, document.faces(layout.stored_size)
    except DataError as error:
        raise DataError(f"Left {sidecar} alone: {error}; mend or delete it.") from None


def _elsewhere(file: Path, sidecar: Path, sidecars: Sidecars, layout: Layout) -> list[Region]:
    """The regions in the file's other sidecar, if it has two, and inside the file."""
    others = [other for other in sidecars.beside(file) if other != sidecar]
    regions = [region for other in others for region in _read_sidecar(other, layout)[1]]
    return regions + _embedded(file, layout)


def _embedded(file: Path, layout: Layout) -> list[Region]:
    # Some cameras pad the packet with zeros.
    packet = (read_xmp(file) or b"").rstrip(b"\0")
    try:
        return Xmp(packet).faces(layout.stored_size) if b"RegionList" in packet else []
    except DataError as error:
        raise DataError(f"Cannot use the face regions inside {file}: {error}.") from None


def _is_given(region: Region) -> bool:
    return not region.automatic and region.name.casefold() not in _NOT_NAMES


def _key(region: Region) -> str:
    return label_key(region.name[:MAX_LABEL_LENGTH])


def _at(area: Area, regions: list[Region]) -> Region | None:
    return next((region for region in regions if area.marks_same_face(region.area)), None)


def _checked(name: str, file: Path) -> str:
    try:
        return check_person_name(name)
    except UsageError as error:
        raise DataError(f"Cannot learn a name from {file}. {error}") from None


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
