"""An open gallery: listing, enrolling, correcting and erasing."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from fewface.core.errors import (
    DataError,
    GalleryError,
    NameTakenError,
    NotEnrolledError,
    StaleError,
)
from fewface.core.faces import Box, Face
from fewface.core.parallel import Progress, count_jobs
from fewface.core.text import check_person_name, label_key, natural_order
from fewface.datasets import Item, Problem, pictures_in
from fewface.gallery import snapshot as snapshots
from fewface.gallery.audit import find_suspects
from fewface.gallery.choosing import Known
from fewface.gallery.doubts import Doubt, doubts_about
from fewface.gallery.enrolment import Enrolment, Sample, samples_of
from fewface.gallery.file import GalleryFile
from fewface.gallery.follower import follower_of
from fewface.gallery.snapshot import Snapshot
from fewface.gallery.tables import Photo, Tables
from fewface.gallery.traces import without_traces
from fewface.images.reading import PictureSource, describe
from fewface.methods.limits import check_size
from fewface.methods.recipe import Recipe
from fewface.pipeline.bulk import encode_items

log = logging.getLogger("fewface")


class Gallery:
    """A gallery file, whose faces are read when first needed and then follow the file.

    Every change takes `expect`, a revision: if the gallery has moved on from it, the change raises
    StaleError and does nothing. So a change applies only to the state that the user saw.
    """

    def __init__(self, path: str | os.PathLike[str], jobs: int | None = None) -> None:
        self.jobs = count_jobs(jobs)
        self.file = GalleryFile(path)
        self.path = self.file.path
        self._loading = threading.Lock()
        self._latest: Snapshot | None = None
        self._at_rest: tuple[object, Snapshot] | None = None

    def snapshot(self) -> Snapshot:
        """The gallery as it is now. While the file is unchanged, that costs no transaction."""
        stamp, at_rest = self.file.stamp(), self._at_rest
        if stamp and at_rest and at_rest[0] == stamp:
            return at_rest[1]
        with self.file.reading() as tables:
            snapshot = self._current(tables)
        self._at_rest = stamp, snapshot
        return snapshot

    @property
    def labels(self) -> list[str]:
        return sorted(self.snapshot().matcher.faces.labels, key=natural_order)

    def photos(self, name: str | None = None) -> list[Photo]:
        with self.file.reading() as tables:
            return tables.photos() if name is None else self._photos_of(tables, name)

    def stored(self, face: Face) -> list[Photo]:
        """The photos that are this very face."""
        with self.file.reading() as tables:
            [copies] = self._current(tables).copies_of([face.vector])
            return [self._photo(tables, photo) for photo in copies]

    def crop(self, photo: int) -> bytes:
        """The stored face, as a JPEG or PNG file."""
        with self.file.reading() as tables:
            return tables.crop(self._photo(tables, photo))

    def doubts(self) -> list[Doubt]:
        """Photos that look like someone else, and names that look like one person."""
        snapshot = self.snapshot()
        return doubts_about(snapshot.suspects(), snapshot, self.file)

    def check(self) -> int:
        """Read every page and crop, which opening does not. Returns the file's format."""
        with self.file.reading() as tables:
            tables.check_pages()
            for photo in tables.photos():
                tables.crop(photo)
            return tables.format

    def enroll(
        self,
        name: str,
        *pictures: PictureSource,
        box: Box | None = None,
        progress: Progress | None = None,
        expect: str | None = None,
    ) -> Enrolment:
        """Add pictures, or folders of them, to a new or known person. `box` picks a face."""
        snapshot, unlisted = self.snapshot(), list[Problem]()
        with self.file.reading() as tables:
            label = self._name_to_give(tables, name)
            own = np.isin(snapshot.ids, [photo.id for photo in tables.photos(label)])
        items = [Item(describe(each), label, each) for each in _expanded(pictures, unlisted)]
        if not items and not unlisted:
            raise DataError(f"There are no pictures to enrol as {name}; give at least one.")
        faces = snapshot.matcher.faces
        check_size(snapshot.recipe, len(own) + len(items), len(faces.labels) + (not own.any()))
        encoded = encode_items(items, snapshot.pipeline, box=box, jobs=self.jobs, progress=progress)
        others = set(snapshot.ids[~own].tolist())
        known = Known(
            {label: faces.views[own, 0]},
            lambda face: not others.isdisjoint(*snapshot.copies_of([face.views[0]])),
        )
        pointed = box is not None
        samples, skipped = samples_of(snapshot.recipe, items, encoded, known, unlisted, pointed)
        return self.add(snapshot.recipe, samples, skipped, expect)

    def add(
        self,
        recipe: Recipe,
        samples: list[Sample],
        skipped: list[Problem],
        expect: str | None,
        withdrawn: Sequence[Photo] | None = None,
    ) -> Enrolment:
        """Store faces that `recipe` encoded, under any names, with one fit.

        One face has one name, so a face that is stored under another is moved to its new one.
        The index gives `withdrawn`, photos to take out first without forgetting anybody. It then
        needs no telling of the change.
        """
        with self._editing(expect) as tables:
            snapshot, moved, ids = self._current(tables), [], []
            if snapshot.recipe != recipe:
                raise GalleryError(f"{self.file.name} was trained anew meanwhile; enrol again.")
            tables.remove(withdrawn or ())
            copies = snapshot.copies_of([sample.face.views[0] for sample in samples])
            for sample, stored in zip(samples, copies, strict=True):
                label = self._name_to_give(tables, sample.label)
                for photo in filter(None, map(tables.photo, stored)):
                    if photo.label != label:
                        tables.move(photo, label)
                        moved.append(photo)
                ids.append(sample._replace(label=label).store(tables))
            if moved or withdrawn or any(ids):
                self._refit(tables)
            if withdrawn is None and (moved or any(ids)):
                given = [(sample.label, sample.face.views[0]) for sample in samples]
                self._follow(tables, snapshot, given, moved)
        for photo in moved:
            log.warning(
                "%s was enrolled as %s; it has the new name now.", photo.source, photo.label
            )
        added = list(filter(None, ids))
        return Enrolment(added, len(ids) - len(added), skipped, self.review(added), moved)

    def review(self, photos: Sequence[int]) -> list[Doubt]:
        """Warn of what is doubtful about some new photos, and return it."""
        snapshot = self.snapshot()
        suspects = find_suspects(snapshot.matcher, np.flatnonzero(np.isin(snapshot.ids, photos)))
        doubts = doubts_about(suspects, snapshot, self.file)
        for doubt in doubts:
            log.warning("Check: %s", doubt.message)
        if (threshold := snapshot.matcher.threshold()) and threshold.caution:
            log.warning(threshold.caution)
        return doubts

    def forget(self, name: str, *, expect: str | None = None) -> int:
        """Erase a person and all that was learnt from them. Returns how many photos went."""
        index = follower_of(self.path)
        with self._editing(expect, erasing=True) as tables:
            photos, key = [], label_key(name)
            if tables.recipe().task == "expression":
                # Its labels are expressions. The name means a subject, or failing that a label.
                photos = [photo for photo in tables.photos() if photo.subject == key]
            if not photos and (tables.photos(name) or not index.remembers(name)):
                photos = self._photos_of(tables, name)
            # The index goes first, since only the gallery can tell which faces are theirs.
            index.erase(partial(self._current, tables), name)
            self._erase(tables, photos, name)
        index.finish_erasing()
        return len(photos)

    def remove(self, photo: int, *, expect: str | None = None) -> None:
        """Erase one photo, by its id in `photos`. Erasing a person's last photo forgets them."""
        index = follower_of(self.path)
        with self._editing(expect, erasing=True) as tables:
            found = self._photo(tables, photo)
            if is_last := len(tables.photos(found.label)) == 1:
                index.erase(partial(self._current, tables), found.label)
            self._erase(tables, [found], found.label if is_last else None)
        if is_last:
            index.finish_erasing()

    def move(self, photos: Iterable[int], name: str, *, expect: str | None = None) -> str:
        """Give photos, by their ids, to a new or known person. Returns the name as it is stored."""
        with self._editing(expect) as tables:
            return self._move(tables, [self._photo(tables, photo) for photo in photos], name)

    def rename(
        self, name: str, new_name: str, *, merge: bool = False, expect: str | None = None
    ) -> str:
        """Change a name. With `merge`, it may be that of another person, who gets the photos.

        Returns the new name as it is stored.
        """
        with self._editing(expect, faces=merge) as tables:
            photos = self._photos_of(tables, name)
            if tables.photos(self._name_to_give(tables, new_name)) in ([], photos):
                label = check_person_name(new_name)
                tables.respell(name, label)
                tables.seal_labels()
                follower_of(self.path).rename(name, label)
            elif merge:
                label = self._move(tables, photos, new_name)
            else:
                raise NameTakenError(
                    f"{new_name} is enrolled already; if they are one person, merge the two."
                )
        return label

    def dismiss(
        self, label: str, photo: int | None, other: str | None, *, expect: str | None = None
    ) -> None:
        """Stop raising a doubt: the photo is that person's, or the two names are two people."""
        with self._editing(expect, faces=False) as tables:
            if photo is None:
                for name in (label, other or ""):
                    self._photos_of(tables, name)
                tables.dismiss(label, None, other)
            else:
                tables.dismiss(self._photo(tables, photo).label, photo, None)
            tables.seal_labels()

    @contextmanager
    def _editing(
        self, expect: str | None, *, faces: bool = True, erasing: bool = False
    ) -> Iterator[Tables]:
        """Checks the checksums that the change will rewrite, or it would hide earlier damage."""
        with self.file.editing(erasing=erasing) as tables:
            if expect not in {None, tables.get("revision")}:
                raise StaleError("The gallery has changed meanwhile; look again, and then repeat.")
            (tables.sealed if faces else tables.sealed_labels)()
            yield tables

    def _current(self, tables: Tables) -> Snapshot:
        with self._loading:
            self._latest = snapshots.read(self.file, tables, self._latest)
            return self._latest

    def _refit(self, tables: Tables) -> None:
        # If the commit fails, this snapshot's revision differs from the file's, so it is dropped.
        self._latest, self._at_rest = snapshots.refit(self.file, tables, self.jobs), None

    def _erase(self, tables: Tables, photos: list[Photo], name: str | None) -> None:
        tables.remove(photos)
        for photo in without_traces(tables.photos(), name) if name else ():
            tables.describe(photo)
        # The old snapshot holds the erased faces, and freeing it leaves memory for the fit.
        self._latest = self._at_rest = None
        self._refit(tables)

    def _move(self, tables: Tables, photos: list[Photo], name: str) -> str:
        label = self._name_to_give(tables, name)
        if others := [photo for photo in photos if photo.label != label]:
            before = self._current(tables)
            for photo in others:
                tables.move(photo, label)
            self._refit(tables)
            rows = np.searchsorted(before.ids, [photo.id for photo in others])
            given = [(label, vector) for vector in before.matcher.faces.views[rows, 0]]
            self._follow(tables, before, given, others)
        return label

    def _follow(
        self,
        tables: Tables,
        before: Snapshot,
        given: list[tuple[str, np.ndarray]],
        moved: list[Photo],
    ) -> None:
        """Tell the index of the faces that were `given` a name, and of names that thereby went."""
        index = follower_of(self.path)
        index.reassign(before, given)
        for photo in {photo.label: photo for photo in moved}.values():
            if not tables.photos(photo.label):
                now = tables.photo(photo.id)
                index.rename(photo.label, now.label if now else given[-1][0])

    def _name_to_give(self, tables: Tables, name: str) -> str:
        """A known person keeps their spelling, even if it would be refused for a new one."""
        known = tables.photos(name) or tables.photos(check_person_name(name))
        return known[0].label if known else check_person_name(name)

    def _photos_of(self, tables: Tables, name: str) -> list[Photo]:
        if not (photos := tables.photos(name)):
            raise NotEnrolledError(
                f"{self.file.name} has nobody called {name}; `fewface info` lists the names."
            )
        return photos

    def _photo(self, tables: Tables, photo: int) -> Photo:
        if not (found := tables.photo(photo)):
            raise NotEnrolledError(
                f"{self.file.name} has no photo {photo}; `fewface info --photos` lists them."
            )
        return found


def _expanded(
    pictures: Iterable[PictureSource], problems: list[Problem]
) -> Iterator[PictureSource]:
    for picture in pictures:
        if isinstance(picture, str | os.PathLike) and Path(picture).is_dir():
            yield from pictures_in(Path(picture), problems.append)
        else:
            yield picture
