"""Pictures in, names out: the interface that users, the command line and the server share."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import length_hint
from pathlib import Path
from typing import Self, TypeAlias

from fewface import verification
from fewface.core.errors import PictureError, UsageError
from fewface.core.faces import Box, Face, Match
from fewface.core.parallel import Progress, count_jobs
from fewface.datasets import Item, Problem
from fewface.expressions import faces_in, open_expressions, suits_workers, with_expressions
from fewface.gallery import Doubt, Enrolment, Gallery, Photo, Snapshot, training
from fewface.gallery.file import GalleryFile
from fewface.images.reading import Picture, PictureSource, describe, read_picture
from fewface.matching import Matcher
from fewface.matching.judge import DEFAULT_RATE, check_rate
from fewface.matching.threshold import Threshold
from fewface.methods.recipe import Recipe, Setting
from fewface.pipeline import bulk
from fewface.pipeline.kept_faces import KeptFace, as_face, check_made_by
from fewface.pipeline.planning import Features, default_recipe, plan

PathLike: TypeAlias = str | os.PathLike[str]
Answer: TypeAlias = list[Match] | PictureError


class Recognizer:
    """Names faces from a gallery. It is safe among threads, and sees other programs' changes.

    Parameters
    ----------
    gallery : path
        A file made by `train` or `create`.
    false_match_rate : float
        The share of strangers that may be given a name.
    closed_set : bool
        Whether to give every face its best label, strangers too.
    expression : "builtin" or path, optional
        The built-in model, or an expression gallery, whose label is added to each match.
    jobs : int, optional
        How many cores to use. By default, all.

    Examples
    --------
    >>> people = Recognizer.train("photos/", "family.fewface")
    >>> [match.label for match in people.identify("party.jpg")]
    ['Ann', None, 'Bob']
    """

    def __init__(
        self,
        gallery: PathLike,
        *,
        false_match_rate: float = DEFAULT_RATE,
        closed_set: bool = False,
        expression: PathLike | None = None,
        jobs: int | None = None,
    ) -> None:
        check_rate(false_match_rate)
        self.false_match_rate = false_match_rate
        self.closed_set = closed_set
        self.jobs = count_jobs(jobs)
        self.gallery = Gallery(gallery, jobs)
        # A gallery that cannot be used is refused now, and not at the first picture.
        self.gallery.snapshot()
        self.expression = None if expression is None else open_expressions(expression)
        self.enrolment: Enrolment | None = None
        """What became of the photos, if this recognizer comes from `train`."""

    @classmethod
    def train(
        cls,
        data: PathLike,
        gallery: PathLike,
        *,
        method: str = "auto",
        features: Features | None = None,
        task: str | None = None,
        detector: str = "auto",
        settings: Mapping[str, Setting] | None = None,
        encoding: str | None = None,
        force: bool = False,
        seed: int = 0,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn from a folder, zip, list or gallery, and write the file `gallery`.

        The arguments are the options of `fewface train`. `progress` is called with the number of
        pictures that are done and the number in all.
        """
        file = GalleryFile(gallery)
        file.check_can_create(force=force)
        loaded = training.load_data(data, task, encoding)
        recipe = plan(loaded, method, features, detector, settings, seed)
        outcome = training.train(file, loaded.dataset, recipe, force, count_jobs(jobs), progress)
        people = cls(gallery, jobs=jobs)
        added = people.gallery.snapshot().ids.tolist()
        people.enrolment = Enrolment(added, *outcome, people.gallery.review(added))
        return people

    @classmethod
    def create(cls, gallery: PathLike, *, features: Features | None = None) -> Self:
        """Write a gallery of nobody, for the best method at hand, to `enroll` people in."""
        training.write(GalleryFile(gallery), default_recipe(features), [])
        return cls(gallery)

    def identify(
        self, picture: PictureSource, *, boxes: Iterable[Sequence[float]] | None = None
    ) -> list[Match]:
        """A match for each face in a path, bytes, Pillow image or RGB array, largest first.

        With `boxes`, each as x, y, width and height, there is one match for each, in their order.
        """
        chosen = None if boxes is None else Box.each_of(boxes)
        return self.identify_read(read_picture(picture), describe(picture), chosen)

    def identify_faces(self, faces: Iterable[KeptFace]) -> list[Match]:
        """What `identify` says of the faces of one picture that were found before, in their order.

        Each is a `Face`, or a mapping with the `vector` and `quality` that `detect --vectors`
        prints. It runs no network.
        """
        if isinstance(faces, Face | Mapping):
            raise UsageError("`identify_faces` takes a list of faces; put the one face in a list.")
        matcher, found = self.gallery.snapshot().matcher, list(map(as_face, faces))
        check_made_by(matcher.recipe.encoder, found)
        return self._named(matcher, found)

    def identify_read(
        self, picture: Picture, name: str, boxes: Sequence[Box] | None = None
    ) -> list[Match]:
        snapshot = self.gallery.snapshot()
        return self.match(snapshot, picture, snapshot.pipeline.faces(picture, name, boxes))

    def match(self, snapshot: Snapshot, picture: Picture, faces: Sequence[Face]) -> list[Match]:
        """Name faces that the snapshot's pipeline has found in `picture`."""
        return self._named(snapshot.matcher, with_expressions(self.expression, picture, faces))

    def _named(self, matcher: Matcher, faces: Sequence[Face]) -> list[Match]:
        matches = matcher.match(faces, None if self.closed_set else self.false_match_rate)
        return [replace(m, expression=f.expression) for m, f in zip(matches, faces, strict=True)]

    def identify_all(self, pictures: Iterable[PictureSource]) -> Iterator[Answer]:
        """`identify` on every core, in order. A picture that cannot be read gives its error."""
        is_one = isinstance(pictures, str | bytes) or getattr(pictures, "ndim", 0) in {2, 3}
        if is_one or not isinstance(pictures, Iterable):
            raise UsageError(
                "`identify_all` takes a list of pictures; give one picture to `identify`, "
                'and a folder as `sorted(Path(folder).glob("*.jpg"))`.'
            )

        def results() -> Iterator[Answer]:
            expected, items = length_hint(pictures), (Item(describe(p), "", p) for p in pictures)
            with self.identifying(expected) as identify:
                yield from bulk.in_batches(identify, items, expected, self.jobs)

        return results()

    @contextmanager
    def identifying(self, expected: int) -> Iterator[Callable[[list[Item]], list[Answer]]]:
        """What threads call for each batch of about `expected` pictures, to use every core."""
        pipeline = self.gallery.snapshot().pipeline
        work = partial(faces_in, self.expression)
        processes = self.jobs if suits_workers(self.expression) else 1
        with bulk.on_every_core(work, pipeline, expected, processes) as find:

            def identify(batch: list[Item]) -> list[Answer]:
                matcher, current = (snapshot := self.gallery.snapshot()).matcher, snapshot.pipeline
                # A gallery that was trained again may cut its faces otherwise.
                is_same = current.recipe == pipeline.recipe
                found = find(batch) if is_same else bulk.try_each(work, current, batch)
                return [
                    PictureError(f.reason) if isinstance(f, Problem) else self._named(matcher, f)
                    for f in found
                ]

            yield identify

    verify = staticmethod(verification.verify)

    def enroll(
        self,
        name: str,
        *pictures: PictureSource,
        box: Sequence[float] | None = None,
        progress: Progress | None = None,
    ) -> Enrolment:
        """Add pictures, or folders of them, to a new or known person. `box` picks a face."""
        chosen = None if box is None else Box.of(box)
        return self.gallery.enroll(name, *pictures, box=chosen, progress=progress)

    def forget(self, name: str) -> int:
        """Erase a person and all that was learnt from them. Returns how many photos went."""
        return self.gallery.forget(name)

    def remove(self, photo: int) -> None:
        """Erase one photo, by its id in `photos`."""
        self.gallery.remove(photo)

    def move(self, photo: int, name: str) -> None:
        """Give one photo, by its id in `photos`, to a new or known person."""
        self.gallery.move([photo], name)

    def rename(self, name: str, new_name: str, *, merge: bool = False) -> None:
        """Change a name. With `merge`, it may be that of another person, who gets the photos."""
        self.gallery.rename(name, new_name, merge=merge)

    def photos(self, name: str | None = None) -> list[Photo]:
        """The enrolled photos of one person, or of everyone."""
        return self.gallery.photos(name)

    def doubts(self) -> list[Doubt]:
        """Photos that look like someone else, and names that look like one person."""
        return self.gallery.doubts()

    @property
    def labels(self) -> list[str]:
        return self.gallery.labels

    @property
    def path(self) -> Path:
        return self.gallery.path

    @property
    def recipe(self) -> Recipe:
        return self.gallery.snapshot().recipe

    @property
    def threshold(self) -> Threshold | None:
        """The score that a name needs, and what it rests on. None if every face is labelled."""
        matcher = self.gallery.snapshot().matcher
        return None if self.closed_set else matcher.threshold(self.false_match_rate)
