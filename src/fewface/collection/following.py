"""What forgetting and renaming a person do to the index."""

import logging
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewface.collection.guessing import StoredFaces, name_faces, read_faces
from fewface.collection.index_file import (
    IndexFile,
    clear_emptied,
)
from fewface.core.errors import GalleryError
from fewface.core.text import label_key
from fewface.gallery import Snapshot
from fewface.gallery.database import ForeignError, UnusableError
from fewface.gallery.follower import Follower
from fewface.matching import IdentityMatcher, Matcher
from fewface.matching.threshold import DEFAULT_RATE

log = logging.getLogger("fewface")


class IndexFollower(Follower):
    def __init__(self, gallery: Path) -> None:
        self.gallery = gallery

    def erase(self, gallery: Callable[[], Snapshot], name: str) -> None:
        matcher = gallery().matcher
        erase_person(self.gallery, matcher, name)
        others = [each for each in matcher.faces.labels if label_key(each) != label_key(name)]
        keep_only_names(self.gallery, others)

    def rename(self, old: str, new: str) -> None:
        rename_person(self.gallery, old, new)


def erase_person(gallery: Path, matcher: Matcher, label: str) -> None:
    """Erase a person's faces from the gallery's index, which must exist.

    Call this while the person is still in the gallery, which alone can tell their faces. If the
    process is then killed, they are still listed, and forgetting them again finishes the work.
    """
    if not isinstance(matcher, IdentityMatcher):
        return
    encoder = matcher.recipe.encoder
    index = IndexFile(gallery, encoder.fingerprint)
    try:
        with index.editing() as database:
            faces = read_faces(database, encoder.length)
            rows = _faces_of(label, faces, matcher)
            tagged = [photo for (photo,) in database.execute("SELECT id FROM photos WHERE tagged")]
            _erase(database, faces.ids[rows].tolist())
    except ForeignError as error:
        log.warning("%s", error)
    except UnusableError:
        # Their faces cannot be told from the others, and a scan makes the index again.
        index.path.unlink()
        log.warning("Deleted %s, which could not be searched for %s.", index.path, label)
    else:
        if np.isin(faces.photos[rows], tagged).any():
            log.warning("Run `fewface tag` to take the name out of the photos' sidecars too.")
        # The erasure stands even if the disk has no room for a rewrite.
        with suppress(GalleryError):
            index.compact()


def rename_person(gallery: Path, old: str, new: str) -> None:
    """Keep the corrections that say of a face that it is not this person."""
    if (index := IndexFile(gallery)).exists:
        with suppress(UnusableError), index.editing() as database:
            change = "UPDATE corrections SET not_name = ? WHERE not_name = ?"
            database.execute(change, [label_key(new), label_key(old)])


def keep_only_names(gallery: Path, labels: Iterable[str]) -> None:
    """Erase the corrections that name someone who has left the gallery."""
    if (index := IndexFile(gallery)).exists:
        with suppress(UnusableError), index.editing() as database:
            used = {name for (name,) in database.execute("SELECT not_name FROM corrections")}
            gone = used - {None, *map(label_key, labels)}
            database.executemany("DELETE FROM corrections WHERE not_name = ?", zip(gone))


def _faces_of(label: str, faces: StoredFaces, matcher: IdentityMatcher) -> np.ndarray:
    """Which faces have the name, or have none and belong with those that do."""
    names, key = name_faces(faces, matcher, DEFAULT_RATE), label_key(label)
    person = [label_key(each) for each in names.labels].index(key)
    groups = [group for group, owner in names.owners.items() if owner == person]
    unnamed = names.classes < 0
    unnamed[[row for row, name in faces.not_named if name == key]] = False
    unnamed[[row for row, group in faces.not_in_group if group in groups]] = False
    theirs = (names.classes == person) | unnamed & np.isin(faces.groups, groups)
    # A scan that was stopped leaves its faces without groups.
    loose = unnamed & (faces.groups == 0) & ~np.isin(faces.photos, faces.photos[theirs])
    encoder = matcher.recipe.encoder
    if theirs.any() and (rules := encoder.grouping):
        mean = encoder.comparable(faces.vectors[theirs]).mean(axis=0)
        poor = faces.qualities[loose] < rules.poor
        needed = np.where(poor, rules.join * np.linalg.norm(mean), rules.link)
        theirs[loose] = encoder.comparable(faces.vectors[loose]) @ mean >= needed
    return theirs


def _erase(database: sqlite3.Connection, faces: list[int]) -> None:
    """Only the place of each face stays, so that a later scan of its photo can pass it over."""
    rows = [[face] for face in faces]
    database.executemany(
        "INSERT INTO erased SELECT pixels, x, y, faces.width, faces.height"
        " FROM faces JOIN photos ON photos.id = photo WHERE faces.id = ?",
        rows,
    )
    database.executemany("DELETE FROM faces WHERE id = ?", rows)
    clear_emptied(database)
