"""The interface that users, the command line and the server share."""

import logging
import os
import threading
from collections import Counter
from pathlib import Path

import numpy as np

from fewface.collection import corrections, scanning, survey, tags
from fewface.collection.enrolling import enroll_faces, worth_learning
from fewface.collection.grouping import group_new_faces
from fewface.collection.index_file import IndexFile, revision_of
from fewface.collection.scanning import ScanReport
from fewface.collection.tags import TagReport
from fewface.collection.view import Group, Hit, IndexedFace, View, rules_of
from fewface.core.errors import DataError, NotEnrolledError, PictureError, UsageError, WeightsError
from fewface.core.parallel import Progress
from fewface.gallery import Enrolment
from fewface.gallery.file import GalleryFile
from fewface.images.reading import PictureSource, describe, read_picture
from fewface.recognizer import PathLike, Recognizer
from fewface.runtime import weights

log = logging.getLogger("fewface")


class Collection:
    """The faces in some folders of photos, kept in an index beside a gallery.

    It is safe among threads, and sees other programs' changes to the gallery and the index.
    Names are decided when they are asked for, so enrolling someone needs no new scan.

    Parameters
    ----------
    people : Recognizer
        Its gallery gives the names, at its false-match rate.

    Examples
    --------
    >>> photos = Collection(open_or_create("family.fewface"))
    >>> photos.scan("Pictures")
    >>> photos.enroll("Ann", photos.groups()[0].id)
    >>> [hit.file.name for hit in photos.search("Ann")]
    ['IMG_0012.jpg', 'IMG_0019.jpg']
    """

    def __init__(self, people: Recognizer) -> None:
        self.recognizer = people
        self.path = IndexFile(people.gallery.path).path
        self._loading = threading.Lock()
        self._latest: View | None = None

    @property
    def exists(self) -> bool:
        return self.path.is_file()

    @property
    def revision(self) -> str | None:
        """A text that changes whenever the index does, or None if there is no index."""
        with IndexFile(self.recognizer.gallery.path).reading() as database:
            return revision_of(database) if self.exists else None

    def check(self) -> None:
        """Raise the error that would keep `scan` from starting."""
        rules_of(self.recognizer.recipe)
        _need_weights()
        with self._index.reading():
            pass

    def scan(
        self, *folders: PathLike, learn_tags: bool = False, progress: Progress | None = None
    ) -> ScanReport:
        """Index the new and changed photos under `folders`, drop what is gone, and group.

        `learn_tags` then enrols the people whom other programs have named in those photos.
        `progress` is called with the number of files done and the number to do. If it raises,
        the scan stops, and the next one goes on from there.
        """
        self.check()
        roots, people = self._roots(folders), self.recognizer
        snapshot, index = people.gallery.snapshot(), self._index
        index.create()
        report = scanning.scan(index, snapshot.pipeline, roots, people.jobs, progress)
        group_new_faces(index, snapshot.recipe.encoder, rules_of(snapshot.recipe), people.jobs)
        if learn_tags:
            self._learn_tags(roots, report)
        return report

    def drop(self, *folders: PathLike) -> int:
        """Take folders out of the index, and return how many files that was. No file is touched."""
        if paths := self._paths_in([Path(each).resolve() for each in folders]):
            scanning.drop_files(self._index, paths)
            self._index.compact()
        return len(paths)

    def people(self) -> dict[str, int]:
        """In how many files each of the gallery's people was seen, the most first."""
        return self._view().people()

    def groups(self, hidden: bool = False) -> list[Group]:
        """The unnamed people who recur, the largest group first. `hidden` lists the hidden ones."""
        return [group for group in self._view().groups if group.hidden == hidden]

    def group_sizes(self) -> dict[int, int]:
        """How many faces each of `groups()` has, by id. This is far quicker than listing them."""
        view = self._view()
        return {each: len(rows) for each, rows in view.unnamed.items() if not view.is_hidden(each)}

    def group(self, group: int) -> Group:
        return self._view().group(group)

    def face(self, face: int) -> IndexedFace:
        view = self._view()
        return view.faces_at(np.array([view.row_of(face)]))[0]

    def thumbnail(self, face: int) -> bytes:
        """The face, as a small JPEG file. It is in the index, so its photo need not be at hand."""
        with self._index.reading() as database:
            query = "SELECT picture FROM thumbnails WHERE face = ?"
            found = database.execute(query, [face]).fetchone() if 0 < face < 2**63 else None
        if found is None:
            raise NotEnrolledError(f"The index has no face {face}; it may have been erased.")
        return found[0]

    def photo(self, face: int, side: int = 1600) -> bytes:
        """The photo that a face is in, as an upright JPEG file of at most `side` pixels a side."""
        files = self.face(face).files
        picture = read_picture(next(filter(os.path.isfile, files), files[0]))
        return scanning.as_jpeg(picture.preview, side)

    def enroll(self, name: str, group: int, *, expect: str | None = None) -> Enrolment:
        """Give a group a new or known name, by enrolling a few of its best, most varied faces."""
        view = self._view()
        rows = view.rows_of_group(group)
        return enroll_faces(self.recognizer.gallery, view, {name: rows}, expect)

    def search(self, *names: str, like: PictureSource | None = None) -> list[Hit]:
        """The files that show all of `names` together, and the person in the picture `like`."""
        if not names and like is None:
            raise UsageError("Say whom to search for: give a name, or a picture with --like.")
        view = self._view()
        return view.search(names, None if like is None else _vector_of(like, view))

    def tag(self, *, short_names: bool = False, progress: Progress | None = None) -> TagReport:
        """Write the names into XMP sidecars: `photo.jpg.xmp`, or `photo.xmp` if `short_names`."""
        return tags.write_tags(self._index, self._view(), short_names, progress)

    def take_out(self, face: int) -> None:
        """Say that a face is not the person that it is named as, or else grouped with."""
        corrections.take_out(self._index, self._view(), face)

    def put_back(self, face: int) -> None:
        """Undo the last `take_out` of a face."""
        corrections.put_back(self._index, self._view(), face)

    def hide(self, group: int) -> None:
        """Leave a group out of `groups()`, along with any faces that join it later."""
        corrections.set_hidden(self._index, self._view(), group, hidden=True)

    def unhide(self, group: int) -> None:
        corrections.set_hidden(self._index, self._view(), group, hidden=False)

    @property
    def _index(self) -> IndexFile:
        return IndexFile(self.recognizer.gallery.path, self.recognizer.recipe.encoder.fingerprint)

    def _view(self) -> View:
        snapshot, rate = self.recognizer.gallery.snapshot(), self.recognizer.false_match_rate
        index = IndexFile(self.recognizer.gallery.path, snapshot.recipe.encoder.fingerprint)
        with self._loading, index.reading() as database:
            view = self._latest
            if view is None or view.state != (revision_of(database), snapshot.revision, rate):
                view = self._latest = View(database, snapshot, rate)
            return view

    def _paths_in(self, folders: list[Path]) -> list[bytes]:
        with self._index.reading() as database:
            paths = [path for (path,) in database.execute("SELECT path FROM files")]
        return list(filter(survey.inside(folders), paths))

    def _roots(self, folders: tuple[PathLike, ...]) -> list[Path]:
        if not folders:
            raise UsageError("There is nothing to scan; give at least one folder.")
        roots = [Path(folder).resolve() for folder in folders]
        for folder, root in zip(folders, roots, strict=True):
            # A missing folder that the index knows may only be on an unplugged disk.
            if not root.exists() and not self._paths_in([root]):
                raise DataError(f"There is no folder {folder}; check the path.")
        return roots

    def _learn_tags(self, roots: list[Path], report: ScanReport) -> None:
        view, gallery = self._view(), self.recognizer.gallery
        tagged = tags.read_tags(view, survey.inside(roots), report.problems)
        added = set(enroll_faces(gallery, view, worth_learning(view, tagged), None).added)
        report.learnt = dict(Counter(each.label for each in gallery.photos() if each.id in added))


def open_or_create(gallery: PathLike, jobs: int | None = None) -> Recognizer:
    """Open a gallery to scan for, after making an empty one if there is none."""
    if not GalleryFile(gallery).is_occupied():
        _need_weights()
        Recognizer.create(gallery)
    return Recognizer(gallery, jobs=jobs)


def _need_weights() -> None:
    if not weights.available(weights.YUNET, weights.SFACE):
        raise WeightsError(f"Grouping faces needs the networks' weights; {weights.REMEDY}.")


def _vector_of(source: PictureSource, view: View) -> np.ndarray:
    name = describe(source)
    faces = view.snapshot.pipeline.faces(read_picture(source), name)
    if not faces:
        raise PictureError(f"No face was found in {name}; use a clearer photo.")
    if len(faces) > 1:
        box = ",".join(map(str, faces[0].box))
        log.info("Of several faces in %s, took the largest, at %s.", name, box)
    return faces[0].vector
