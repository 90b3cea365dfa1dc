"""The interface that users, the command line and the server share."""

import logging
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewface.collection import crops, former, indexing, statements, survey, tags
from fewface.collection.contents import StoredFaces
from fewface.collection.copying import CopyReport, copy_photos
from fewface.collection.index_file import IndexFile, among, column, get, put
from fewface.collection.indexing import ScanReport
from fewface.collection.ledger import Ledger
from fewface.collection.opening import check_can_scan
from fewface.collection.reencoding import follow_encoder
from fewface.collection.regrouping import bring_up_to_date, update_groups
from fewface.collection.searching import Hit, search
from fewface.collection.statements import Naming
from fewface.collection.suggesting import Question, questions
from fewface.collection.tags import TagReport
from fewface.collection.view import Group, IndexedFace, View, around
from fewface.core.errors import DataError, PictureError, UsageError
from fewface.core.parallel import Progress
from fewface.core.text import counted
from fewface.datasets import Problem
from fewface.datasets.folders import real_path
from fewface.gallery import Snapshot
from fewface.images.metadata import bare_file
from fewface.images.reading import PictureSource, describe, read_picture
from fewface.matching.judge import check_rate
from fewface.recognizer import PathLike, Recognizer

log = logging.getLogger("fewface")


class Summary(NamedTuple):
    identity: str | None
    """A random text that is fixed when the index is made. Ids mean nothing in another index."""
    files: int
    faces: int
    finished: bool
    """False while a scan runs, and after one was stopped."""


class Collection:
    """The faces in some folders of photos, kept in an index beside a gallery.

    It is safe among threads, and sees other programs' changes to the gallery and the index.
    What the user says of a face is kept. Every other name is guessed when it is asked for, so
    enrolling someone needs no new scan.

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
        self._gallery, self._index = people.gallery, IndexFile(people.gallery.path)
        self.path = self._index.path
        self._loading = threading.Lock()
        self._latest: View | None = None
        self._faces: StoredFaces | None = None

    @property
    def exists(self) -> bool:
        return self._index.exists

    @property
    def revision(self) -> str | None:
        """A text that changes whenever the index does, or None if there is no index."""
        with self._index.reading() as database:
            return get(database, "revision") if self.exists else None

    def summary(self) -> Summary:
        with self._index.reading() as database:
            [files] = column(database, "SELECT count(*) FROM files")
            [faces] = column(database, "SELECT count(*) FROM faces WHERE vector NOT NULL")
            identity = get(database, "identity") if self.exists else None
            return Summary(identity, files, faces, not (identity and get(database, "scanning")))

    def check(self) -> None:
        """Raise the error that would keep `scan` from starting."""
        check_can_scan(self.recognizer.recipe)
        with self._index.reading():
            pass

    def scan(
        self,
        *folders: PathLike,
        learn_tags: bool = False,
        regroup: bool = False,
        unforget: bool = False,
        progress: Progress | None = None,
    ) -> ScanReport:
        """Index the new and changed files under `folders`, drop what is gone, and group.

        `learn_tags` then takes the names that other programs have given in those photos. `regroup`
        forms anew the groups that the user has said nothing of. `unforget` indexes the faces of
        forgotten people again. `progress` is called with the number of files done and the number to
        do. If it raises, the scan stops, and the next one goes on from there.
        """
        self.check()
        roots, gallery, index = self._roots(folders), self._gallery, self._index
        if not self.exists:
            index.touch()
        index.upgrade()
        recipe = gallery.snapshot().recipe
        follow_encoder(index, recipe.encoder, gallery.jobs, progress)
        report = indexing.scan(index, gallery, roots, progress, unforget)
        self._faces = update_groups(index, recipe, gallery.jobs, afresh=regroup) or self._faces
        with index.editing(faces=False) as database:
            put(database, "scanning", "")
            if unforget and not get(database, "erasing"):
                database.execute("DELETE FROM former_names WHERE person IS NULL")
        Ledger(index).note_scan(roots, found_sidecars=".xmp file" in report.passed_over)
        if learn_tags:
            tags.heed_changes(gallery, index, self._view())
            view = self._view()
            tagged = tags.read_tags(index, view, survey.inside(roots), report.problems)
            report.learnt = statements.learn(gallery, index, view, tagged)
        return report

    def drop(self, *folders: PathLike) -> int:
        """Take folders out of the index, and return how many files that was. No file is touched."""
        roots = [real_path(Path(each)) for each in folders]
        paths = self._paths_in(roots)
        if self.exists:
            indexing.drop_files(self._index, paths, roots)
            Ledger(self._index).give_up(roots)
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
        sizes = view.sizes_of(view.unnamed)
        return {group: size for group, size in sizes.items() if group not in view.said.hidden}

    def group(self, group: int) -> Group:
        """A group's faces that need a name or, if it has one, those that bear it."""
        return self._part(groups=[group]).group(group)

    def face(self, face: int) -> IndexedFace:
        view = self._view()
        return view.faces_at(view.rows_of([face]))[0]

    def faces_beside(self, face: int) -> list[IndexedFace]:
        """Every face of the photo or frame that a face is in."""
        view = self._view()
        shots = view.faces.shots
        return view.faces_at(np.flatnonzero(shots == shots[view.rows_of([face])]))

    def album(self, name: str) -> list[IndexedFace]:
        """A person's faces: the confirmed ones, and then the guesses, the surest first."""
        view = self._view()
        names = view.names
        rows = np.flatnonzero((names.classes == view.class_of(name)) & view.faces.is_lead)
        return view.faces_at(rows[np.lexsort((-names.scores[rows], ~names.confirmed[rows]))])

    def taken_out(self, name: str | None = None, group: int | None = None) -> list[IndexedFace]:
        """The faces that were taken out of a name or out of a group, or with neither out of any."""
        view = self._view()
        if name is not None:
            person = view.class_of(name)
            rows = {row for row, each in view.names.barred if each == person}
            rows -= set(np.flatnonzero(view.names.classes == person).tolist())
        else:
            rows = {row for row, each in view.said.not_in_group if group in {None, each}}
            rows |= {row for row, _ in view.said.not_named if group is None}
        return view.faces_at(np.unique(view.faces.leads[list(rows)]))

    def suggest(self, name: str | None = None, limit: int | None = None) -> list[Question]:
        """Questions about the faces and groups that nearly get a name, the likeliest first."""
        return questions(self._view(), name, limit)

    def thumbnail(self, face: int) -> bytes:
        """The face, as a small JPEG file. It is in the index, so its photo need not be at hand."""
        with self._index.reading() as database:
            return crops.thumbnail(database, face)

    def photo(self, face: int, side: int = 1600) -> bytes:
        """A face's photo or frame, as an upright JPEG file of at most `side` pixels a side."""
        found = self._stored(face)
        file = self._unchanged_file(found)
        if found.time is None:
            image = read_picture(file).preview.copy()
        else:
            from fewface.video.sampling import frame_at

            image = frame_at(file, found.time).image.copy()
        image.thumbnail((side, side))
        return bare_file(image, "JPEG", 80)

    def file_of(self, face: int) -> Path:
        """A file that still holds what was scanned of a face. PictureError if there is none."""
        return self._unchanged_file(self._stored(face))

    def search(self, *names: str, like: PictureSource | None = None) -> list[Hit]:
        """The files that show all of `names` together, and the person in the picture `like`."""
        if not names and like is None:
            raise UsageError("Say whom to search for: give a name, or a picture with --like.")
        view = self._view()
        hits = search(view, names, None if like is None else _vector_of(like, view))
        if changed := self._changed(hit.file for hit in hits):
            files = counted(len(changed), "file")
            log.warning("%s changed since the scan, such as %s; scan again.", files, changed[0])
        return hits

    def copy(self, hits: Iterable[Hit], folder: PathLike) -> CopyReport:
        """`copy_photos` for what a search found, less the files that have changed since."""
        files = [hit.file for hit in hits]
        changed = dict.fromkeys(self._changed(files))
        report = copy_photos((file for file in files if file not in changed), folder)
        for file in changed:
            reason = f"Did not copy {file}: it has changed since it was scanned; scan again."
            report.problems.append(Problem(str(file), reason))
        return report

    def tag(
        self,
        *,
        short_names: bool = False,
        false_match_rate: float | None = None,
        progress: Progress | None = None,
    ) -> TagReport:
        """Write the names into XMP sidecars: `photo.jpg.xmp`, or `photo.xmp` if `short_names`.

        By default the false-match rate is 0.001, or the recognizer's if that is lower.
        """
        rate, index = false_match_rate, self._index
        if rate is None:
            rate = min(self.recognizer.false_match_rate, tags.FALSE_MATCH_RATE)
        check_rate(rate)
        if self.exists:
            with index.editing(faces=False) as database:
                # A forgotten name may have been enrolled again.
                if not get(database, "erasing"):
                    former.revive(database, self._gallery.labels)
        undone = tags.heed_changes(self._gallery, index, self._view(rate))
        report = tags.write_tags(index, self._view(rate), short_names, progress)
        report.undone = undone
        return report

    def enroll(
        self,
        name: str,
        group: int | None = None,
        *groups: int,
        faces: Iterable[int] = (),
        expect: str | None = None,
    ) -> Naming:
        """Say that some groups and faces are a new or known person, whatever they were before."""
        every, faces = [each for each in (group, *groups) if each is not None], list(faces)
        if not every and not faces:
            raise UsageError(f"Say who {name} is: give a group or a face.")
        view = self._part(faces, every)
        return statements.give_name(self._gallery, self._index, view, name, every, faces, expect)

    def unname(self, group: int) -> int:
        """Take a group's name back, and return how many faces had it. Nothing is erased."""
        return statements.unname(self._gallery, self._index, self._part(groups=[group]), group)

    def take_out(self, face: int, *more: int, name: str | None = None, asked: bool = True) -> int:
        """Say that faces are not the person `name`. Returns of how many that was said.

        By default it is the person that each is named as, or asked about as, or grouped with.
        Without `asked`, an unnamed face leaves its group even if `suggest` asks about it.
        """
        faces = [face, *more]
        return statements.take_out(
            self._gallery, self._index, self._part(faces), faces, name, asked
        )

    def put_back(self, face: int, *more: int, name: str | None = None) -> None:
        """Undo the last `take_out` of each face, or the one that took it out of `name`."""
        faces = [face, *more]
        statements.put_back(self._gallery, self._index, self._part(faces), faces, name)

    def hide(self, group: int) -> None:
        """Leave a group out of `groups()` and `suggest()`, with any faces that join it later."""
        statements.set_hidden(self._index, self._part(groups=[group]), group, hidden=True)

    def unhide(self, group: int) -> None:
        statements.set_hidden(self._index, self._part(groups=[group]), group, hidden=False)

    def _view(self, rate: float | None = None) -> View:
        rate = rate or self.recognizer.false_match_rate
        with self._loading:
            snapshot, view = self._snapshot(), self._latest
            with self._index.reading() as database:
                if view is None or view.state != (
                    get(database, "revision"),
                    snapshot.revision,
                    rate,
                ):
                    view = self._latest = View(
                        database, snapshot, rate, earlier=view, faces=self._faces
                    )
                    self._faces = None
            return view

    def _part(self, faces: Iterable[int] = (), groups: Iterable[int] = ()) -> View:
        """A view of no more than these need, so that its cost does not grow with the index."""
        snapshot, rate = self._snapshot(), self.recognizer.false_match_rate
        with self._index.reading() as database:
            return View(database, snapshot, rate, around(faces, groups))

    def _snapshot(self) -> Snapshot:
        """The gallery, once the index has caught up with it."""
        snapshot = self._gallery.snapshot()
        if self.exists:
            bring_up_to_date(self._index, snapshot.recipe, self._gallery.jobs)
        return snapshot

    def _stored(self, face: int) -> IndexedFace:
        """As `face`, but quick, and with a label that nothing else has had a say in."""
        snapshot = self._snapshot()
        with self._index.reading() as database:
            view = View(database, snapshot, self.recognizer.false_match_rate, among("id", [face]))
        return view.faces_at(view.rows_of([face]))[0]

    def _changed(self, files: Iterable[Path]) -> list[Path]:
        """Those that are there, but no longer hold what was scanned."""
        query, files = "SELECT stamp, digest FROM files WHERE path = ?", list(files)
        with self._index.reading() as database:
            scanned = [database.execute(query, [os.fsencode(file)]).fetchone() for file in files]
        pairs = zip(files, scanned, strict=True)
        return [file for file, was in pairs if was is None or survey.has_changed(file, *was)]

    def _unchanged_file(self, face: IndexedFace) -> Path:
        present = list(filter(os.path.isfile, face.files))
        changed = self._changed(present)
        for file in present:
            if file not in changed:
                return file
        fault = "has changed since it was scanned" if present else "is missing"
        raise PictureError(f"{face.file} {fault}; connect its disk, or scan again.")

    def _paths_in(self, folders: list[Path]) -> list[bytes]:
        with self._index.reading() as database:
            return list(filter(survey.inside(folders), column(database, "SELECT path FROM files")))

    def _roots(self, folders: tuple[PathLike, ...]) -> list[Path]:
        if not folders:
            raise UsageError("There is nothing to scan; give at least one folder.")
        roots = [real_path(Path(folder)) for folder in folders]
        for folder, root in zip(folders, roots, strict=True):
            # A missing folder that the index knows may only be on an unplugged disk.
            if not root.exists() and not self._paths_in([root]):
                raise DataError(f"There is no folder {folder}; check the path.")
        return roots


def _vector_of(source: PictureSource, view: View) -> np.ndarray:
    name = describe(source)
    faces = view.snapshot.pipeline.faces(read_picture(source), name)
    if not faces:
        raise PictureError(f"No face was found in {name}; use a clearer photo.")
    if len(faces) > 1:
        box = ",".join(map(str, faces[0].box))
        log.info("Of several faces in %s, took the largest, at %s.", name, box)
    return faces[0].vector
