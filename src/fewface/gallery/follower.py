"""What a change of the gallery must tell the index beside it, which `fewface.collection` keeps."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fewface.gallery.snapshot import Snapshot


class Follower:
    """This one does nothing, and serves a gallery that has no index.

    All but `finish_erasing` are called before the gallery's change is committed. So if the process
    is killed in between, repeating the command finishes it.
    """

    def remembers(self, name: str) -> bool:
        """Whether there is something left to erase of a person who is not in the gallery."""
        return False

    def erase(self, gallery: Callable[[], Snapshot], name: str) -> None:
        """Erase a person's faces. The gallery still has them."""

    def finish_erasing(self) -> None:
        """Erase what is left in other files, and raise UnfinishedError if some is out of reach."""

    def rename(self, old: str, new: str) -> None:
        """`new` may be another person's name, and then the two are one."""

    def reassign(self, gallery: Snapshot, faces: Sequence[tuple[str, np.ndarray]]) -> None:
        """The faces with these vectors were given these names."""


def index_path(gallery: Path) -> Path:
    # However the gallery is reached, `forget` must find the same index.
    gallery = gallery.resolve()
    return gallery.with_name(f"{gallery.name}.index")


def follower_of(gallery: Path) -> Follower:
    if not index_path(gallery).is_file():
        return Follower()
    # The one import from a higher layer: no way of opening a gallery may let it forget alone.
    from fewface.collection.following import follower_for

    return follower_for(gallery)
