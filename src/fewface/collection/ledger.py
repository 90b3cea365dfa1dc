"""Which names fewface wrote into which sidecars, and taking out those of forgotten people."""

# Path's own tests raise without permission, where those of `os.path` say no.
# ruff: noqa: PTH110, PTH112, PTH113

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from fewface.collection import former, sidecars, survey
from fewface.collection.index_file import IndexFile, column
from fewface.collection.sidecars import Sidecars
from fewface.collection.xmp import Xmp
from fewface.core.errors import DataError
from fewface.core.text import counted
from fewface.datasets import Problem
from fewface.datasets.entries import is_placeholder
from fewface.datasets.folders import walk

# The place of a row that stands for a folder with sidecars, which `tag` may have written before
# this index was made.
_UNKNOWN = 0


class Ledger:
    """The index's record, as it is now."""

    def __init__(self, index: IndexFile) -> None:
        self._index = index
        self.names = defaultdict[Path, dict[int, str]](dict)
        """For each sidecar, the name written at each place, or "" if the user undid that."""
        with index.reading() as database:
            self.folders = [
                Path(os.fsdecode(p)) for p in column(database, "SELECT path FROM folders")
            ]
            for sidecar, place, name in database.execute("SELECT * FROM written"):
                self.names[Path(os.fsdecode(sidecar))][place] = name
            gone = set(column(database, "SELECT place FROM statements WHERE kind = 'forget'"))
        self._unread = [p for p, names in self.names.items() if names.pop(_UNKNOWN, None) == ""]
        self.is_forgotten = cache(self._look_up)
        due = {
            sidecar: {p: name for p, name in names.items() if p in gone or self.is_forgotten(name)}
            for sidecar, names in self.names.items()
        }
        self.due = {sidecar: names for sidecar, names in due.items() if names}
        """The part of `names` that is about forgotten people."""
        self.sidecars = Sidecars(self.folders)

    def record(self, changes: Mapping[Path, Mapping[int, str]]) -> None:
        """Replace what is noted of some sidecars."""
        self._store({p: names for p, names in changes.items() if names != self.names.get(p, {})})

    def note_scan(self, roots: Sequence[Path], found_sidecars: bool) -> None:
        """Drop the folders that have moved away, and note those whose sidecars are not known."""
        with self._index.editing(faces=False) as database:
            for folder in (each for each in self.folders if not os.path.lexists(each)):
                is_inside = survey.inside([folder])
                paths = [*column(database, "SELECT path FROM files"), *map(os.fsencode, self.due)]
                if not any(map(is_inside, paths)):
                    database.execute("DELETE FROM folders WHERE path = ?", [os.fsencode(folder)])
        self._store({root: {_UNKNOWN: ""} for root in roots if found_sidecars})

    def give_up(self, folders: Sequence[Path]) -> None:
        """Stop looking for the sidecars in these folders that are no longer there."""
        inside = [path for path in self.names if any(map(path.is_relative_to, folders))]
        self._store({path: {} for path in inside if not os.path.isfile(path)})

    def erase_forgotten(self) -> list[Problem]:
        """Take forgotten names out of every sidecar, and return what was out of reach.

        The folders are searched too, since sidecars outlive their photos, and move with them.
        """
        problems, settled, missing = [], {}, []
        found = survey.Survey(absent=[each for each in self.folders if not os.path.exists(each)])
        for sidecar in dict.fromkeys([*self.due, *self._every_sidecar(found)]):
            due = self.due.get(sidecar, {})
            try:
                sidecar.lstat()
                self._erase_in(sidecar, set(due.values()) - {""})
            except (FileNotFoundError, NotADirectoryError):
                missing += [sidecar] * bool(due)
            except (DataError, OSError) as error:
                cause = getattr(error, "strerror", None) or error
                problems.append(Problem(str(sidecar), f"Cannot change {sidecar}: {cause}."))
            else:
                settled[sidecar] = {p: n for p, n in self.names[sidecar].items() if p not in due}
        known = [os.fsencode(path) for path, names in self.names.items() if names]
        missing += [f / "*.xmp" for f in self._unread if not any(map(survey.inside([f]), known))]
        away = survey.away([(path, 0) for path in missing], self.folders, found)
        for folder, paths in sorted(away.items()):
            listed = ", ".join(str(path.relative_to(folder)) for path in paths[:3])
            reason = (
                f"Cannot reach {counted(len(paths), 'sidecar')} in {folder} ({listed}"
                f"{', …' * (len(paths) > 3)}); connect its disk, or if it is gone for good, "
                "scan it with --drop."
            )
            problems.append(Problem(str(folder), reason))
        self.record(settled | {path: {} for path in set(missing).difference(*away.values())})
        return problems

    def _every_sidecar(self, found: survey.Survey) -> Iterator[Path]:
        """What keeps a folder from being searched is added to `found`."""
        for folder in self.folders:
            if not os.path.isdir(folder):
                yield from self.sidecars.beside(folder)
            else:
                for entry in walk(folder, lambda *_: ""):
                    if entry.fault:
                        found.problems.append(entry.problem())
                    elif entry.path.suffix.lower() == ".xmp" and entry.status:
                        # One that is in the cloud is downloaded only if it is known to be due.
                        yield from [entry.path] * (not is_placeholder(entry.status))

    def _erase_in(self, sidecar: Path, due: set[str]) -> None:
        try:
            content = self.sidecars.read(sidecar) or b""
        except DataError:
            # `tag` writes to no such file.
            if due:
                raise
            return
        if not due and not sidecars.may_be_ours(content):
            return
        document = Xmp(content)
        before, regions = document.to_bytes(), document.regions()
        ours = {*document.written, *(region.name for region in regions if region.automatic)}
        due = due | set(filter(self.is_forgotten, ours | document.marks))
        if due:
            # Another program may have rewritten our regions, without our marks.
            for region in regions:
                if region.name in due:
                    document.withdraw(region)
            document.settle(ours - due)
            sidecars.save(sidecar, document, before)

    def _look_up(self, name: str) -> bool:
        with self._index.reading() as database:
            return bool(name) and former.is_forgotten(database, name)

    def _store(self, changes: Mapping[Path, Mapping[int, str]]) -> None:
        if not changes:
            return
        with self._index.editing(faces=False) as database:
            for path, names in changes.items():
                sidecar = os.fsencode(path)
                database.execute("DELETE FROM written WHERE sidecar = ?", [sidecar])
                rows = [(sidecar, *each) for each in names.items()]
                database.executemany("INSERT INTO written VALUES (?, ?, ?)", rows)
