"""Keeping the index's vectors those of the gallery's network."""

import logging
import sqlite3

from fewface.collection.crops import read_crop
from fewface.collection.index_file import IndexFile, column, get, put
from fewface.core.errors import GalleryError
from fewface.core.parallel import Progress, ordered_map
from fewface.core.text import counted
from fewface.encoders import Encoder

log = logging.getLogger("fewface")


def has_vectors_of(database: sqlite3.Connection, encoder: Encoder) -> bool:
    return encoder.gave(get(database, "encoder"))


def check_encoder(database: sqlite3.Connection, encoder: Encoder) -> None:
    if get(database, "encoder") and not has_vectors_of(database, encoder):
        raise GalleryError("The gallery has changed its network meanwhile; try again.")


def follow_encoder(
    index: IndexFile, encoder: Encoder, jobs: int | None = None, progress: Progress | None = None
) -> None:
    """If another network made the vectors, make them all anew from the crops, or none."""
    with index.reading() as database:
        if has_vectors_of(database, encoder):
            return
    with index.editing() as database:
        if has_vectors_of(database, encoder):
            return
        if faces := column(database, "SELECT face FROM crops"):
            log.info("Encoding the index's %s for the new network.", counted(len(faces), "face"))
        encoded = ordered_map(encoder.encode, (read_crop(database, f)[1] for f in faces), jobs)
        for done, (face, (vector, quality)) in enumerate(zip(faces, encoded, strict=True), 1):
            row = [vector.astype("<f2").tobytes(), quality, face]
            database.execute("UPDATE faces SET vector = ?, quality = ? WHERE id = ?", row)
            if progress:
                progress(done, len(faces))
        put(database, "encoder", encoder.fingerprint)
        put(database, "scores", "" if faces else encoder.score_version)
