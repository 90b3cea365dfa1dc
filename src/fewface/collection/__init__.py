"""An unsorted folder of photos: who is in it, and in which. `docs/collection.md` is the manual."""

from fewface.collection.collection import Collection, Summary
from fewface.collection.copying import CopyReport, copy_photos
from fewface.collection.indexing import ScanReport
from fewface.collection.opening import open_or_create
from fewface.collection.searching import Hit
from fewface.collection.statements import Naming
from fewface.collection.suggesting import Question
from fewface.collection.tags import TagReport
from fewface.collection.view import Group, IndexedFace

__all__ = [
    "Collection",
    "CopyReport",
    "Group",
    "Hit",
    "IndexedFace",
    "Naming",
    "Question",
    "ScanReport",
    "Summary",
    "TagReport",
    "copy_photos",
    "open_or_create",
]
