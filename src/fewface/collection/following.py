"""What a change of the gallery does to the index."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewface.collection import former
from fewface.collection.contents import Said, read_faces, read_statements
from fewface.collection.erasing import erase_places, places_of
from fewface.collection.index_file import IndexFile, column, drop_unused, get, put
from fewface.collection.ledger import Ledger
from fewface.collection.reencoding import has_vectors_of
from fewface.collection.regrouping import bring_up_to_date
from fewface.collection.statements import state_names
from fewface.core.errors import GalleryError, UnfinishedError
from fewface.core.parallel import count_jobs
from fewface.core.text import counted, label_key
from fewface.gallery import Snapshot
from fewface.gallery.database import ForeignError, UnusableError, UnwritableError
from fewface.gallery.follower import Follower

log = logging.getLogger("fewface")


def follower_for(gallery: Path) -> Follower:
    try:
        with (index := IndexFile(gallery)).reading():
            pass
    except ForeignError as error:
        log.warning("%s", error)
        return Follower()
    except UnusableError:
        pass
    return IndexFollower(index)


class IndexFollower(Follower):
    """A rename or a forget that cannot change the index fails, and leaves the gallery as it was."""

    def __init__(self, index: IndexFile) -> None:
        self.index = index

    def remembers(self, name: str) -> bool:
        with self.index.reading() as database:
            query = "SELECT 1 FROM statements WHERE person = ? LIMIT 1"
            unfinished = get(database, "erasing") and former.is_forgotten(database, name)
            return bool(unfinished or column(database, query, label_key(name)))

    def erase(self, gallery: Callable[[], Snapshot], name: str) -> None:
        snapshot, key = gallery(), label_key(name)
        if snapshot.recipe.task != "identity":
            return
        if snapshot.recipe.task != "identity" or not snapshot.recipe.encoder.is_learned:
            raise GalleryError(
                f"This gallery's features cannot find {name} in {self.index.name}; "
                "delete that, or train the gallery with the method sface, and then forget again."
            )
        bring_up_to_date(self.index, snapshot.recipe, count_jobs(None))
        with self.index.editing() as database:
            # From here on, a scan that is running erases what it finds of them.
            former.revive(database, snapshot.matcher.faces.labels)
            former.retire(database, name, None)
            put(database, "erasing", "yes")
            drop_unused(database)
        with self.index.reading() as database:
            places = places_of(database, snapshot, name)
        self._erase(places)
        with self.index.editing(faces=False) as database:
            database.execute(
                "DELETE FROM statements WHERE person = ? AND (kind != 'not' OR in_group IS NULL)",
                [key],
            )
            database.execute(
                "UPDATE statements SET person = NULL, label = NULL WHERE person = ?", [key]
            )

    def finish_erasing(self) -> None:
        with self.index.reading() as database:
            if not get(database, "erasing"):
                return
        problems = [each.reason for each in Ledger(self.index).erase_forgotten()]
        if not self.index.compact():
            problems.append(f"There is no room to rewrite {self.index.name}; free some space.")
        if problems:
            raise UnfinishedError(
                f"The person is forgotten, but {counted(len(problems), 'file')} may still hold a "
                f"trace; mend what follows, and forget them again. {' '.join(problems)}",
                problems,
            )
        with self.index.editing(faces=False) as database:
            put(database, "erasing", "")

    def rename(self, old: str, new: str) -> None:
        key = label_key(new)
        with self.index.editing(faces=False) as database:
            if label_key(old) != key:
                # In a merge, a face that is one of the two and not the other is theirs.
                database.execute(
                    "WITH two AS (SELECT * FROM statements WHERE person IN (?, ?)),"
                    " given AS (SELECT place, person FROM two WHERE kind != 'not'"
                    " EXCEPT SELECT place, person FROM two WHERE kind = 'not')"
                    " DELETE FROM statements WHERE id IN"
                    " (SELECT id FROM two JOIN given USING (place) WHERE kind = 'not')",
                    [label_key(old), key],
                )
                former.retire(database, old, new)
            former.revive(database, [new])
            change = "UPDATE statements SET person = ?, label = ? WHERE person = ?"
            database.execute(change, [key, new, label_key(old)])

    def reassign(self, gallery: Snapshot, faces: Sequence[tuple[str, np.ndarray]]) -> None:
        encoder = gallery.recipe.encoder
        with suppress(UnusableError, UnwritableError), self.index.editing(faces=False) as database:
            if not faces or not has_vectors_of(database, encoder):
                return
            condition = (
                "place IN (SELECT place FROM statements WHERE person NOT NULL OR kind = 'not')"
            )
            stated = read_faces(database, encoder.length, condition)
            said, rows = Said(stated, read_statements(database)), encoder.normalised(stated.vectors)
            denied = {(each.place, each.person) for each in said.denials}
            for label, vector in faces:
                same = rows @ encoder.normalised(vector[None])[0] >= encoder.same_photo
                for place in set(stated.places[same].tolist()):
                    earlier, key = said.names.get(place), label_key(label)
                    if not earlier or earlier.person != key or (place, key) in denied:
                        state_names(database, [(place, label, 0)])

    def _erase(self, places: list[int]) -> None:
        """Where the disk lacks room for the journal of the whole, this goes a part at a time."""
        try:
            with self.index.editing() as database:
                erase_places(database, places)
        except UnwritableError:
            if len(places) < 2:
                raise
            self._erase(places[::2])
            self._erase(places[1::2])
