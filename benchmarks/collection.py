"""Grouping's accuracy beside DBSCAN and HDBSCAN, and the speed of scanning and searching.

python benchmarks/collection.py LFW_FOLDER [accuracy] [bush] [speed] [--names A-L]

`--keep FOLDER` keeps the scans for later runs.
The grouping's settings were chosen on the names A-L, without the Bushes.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from functools import cached_property
from pathlib import Path

import numpy as np
from harness import DATA, fewface, linked, print_machine, print_table, seconds
from PIL import Image

from fewface.collection import Collection, open_or_create
from fewface.collection.contents import read_faces
from fewface.collection.grouping import group_faces
from fewface.collection.index_file import IndexFile
from fewface.core.parallel import count_jobs
from fewface.core.vectors import unit
from fewface.matching.judge import Judge
from fewface.methods.recipe import Recipe

RECIPE = Recipe("sface", "sface")
PHOTOS_EACH = 20
FIRST_SCAN = 10_000


def person_of(file):
    return file.stem.rsplit("_", 1)[0]


class Faces:
    """Every face in a folder of LFW's photos. The one in the middle of each photo has a name."""

    def __init__(self, gallery, folder):
        Collection(open_or_create(gallery)).scan(folder)
        with IndexFile(gallery).reading() as database:
            faces = read_faces(database, RECIPE.encoder.length)
            query = "SELECT photo, path, width FROM files JOIN photos ON id = photo"
            files = {photo: rest for photo, *rest in database.execute(query)}
        self.vectors, self.qualities, self.photos = faces.vectors, faces.qualities, faces.photos
        paths, sides = zip(*map(files.get, faces.photos.tolist()), strict=True)
        self.files = np.array([Path(os.fsdecode(path)).stem for path in paths])
        centres = (faces.boxes[:, :2] + faces.boxes[:, 2:] / 2) / np.array(sides)[:, None]
        off_centre = np.linalg.norm(centres - 0.5, axis=1)
        order = np.argsort(off_centre)
        middle = order[np.unique(self.photos[order], return_index=True)[1]]
        self.names = np.full(len(paths), "", object)
        for row in middle[off_centre[middle] < 0.15]:
            self.names[row] = person_of(Path(self.files[row] + ".jpg"))


class Benchmark:
    def __init__(self, lfw, scratch, kept, letters):
        self.files, self.scratch, self.kept = sorted(lfw.glob("*/*.jpg")), scratch, kept
        self.lfw, self.letters = lfw, letters

    @cached_property
    def faces(self):
        return Faces(self.kept / "lfw.fewface", self.lfw)

    def accuracy(self):
        first, last = self.letters.split("-")
        files = [
            file
            for file in self.files
            if first <= file.name[0] <= last
            and int(file.stem[-4:]) <= PHOTOS_EACH
            and not file.parent.name.endswith("_Bush")
        ]
        spoilt = np.random.default_rng(0).permutation(files)[: len(files) // 5]
        more = Faces(self.kept / f"spoilt-{self.letters}.fewface", self._spoil(spoilt))
        if not (folder := self.kept / self.letters).exists():
            linked(folder, files)
        chosen = Faces(folder.with_suffix(".fewface"), folder)
        untouched = ~np.isin(chosen.files, [file.stem for file in spoilt])
        # A photo whose face is not found counts against recall.
        pairs = count_pairs(map(person_of, files))
        rows = {}
        for parts in ([(chosen, ...)], [(chosen, untouched), (more, ...)]):
            vectors, qualities, stems, names = (
                np.concatenate([getattr(faces, field)[part] for faces, part in parts])
                for field in ("vectors", "qualities", "files", "names")
            )
            order = np.random.default_rng(0).permutation(len(names))
            photos = np.unique(stems, return_inverse=True)[1]
            for method, groups in clusterings(vectors[order], qualities[order], photos[order]):
                rows.setdefault(method, []).extend(pairwise(groups, names[order], pairs))
        print(f"{len(files):,} photos of LFW {self.letters}, up to {PHOTOS_EACH} each:\n")
        header = ["Method", "Precision", "Recall", "A fifth spoilt: precision", "Recall"]
        print_table(header, ([method, *figures] for method, figures in rows.items()))

    def _spoil(self, files):
        sys.path.append(str(DATA.with_name("cases")))
        from spoil import WAYS

        (folder := self.kept / f"spoilt-{self.letters}").mkdir(exist_ok=True)
        for number, file in enumerate(files):
            if not (copy := folder / file.name).exists():
                with Image.open(file) as photo:
                    WAYS[number % len(WAYS)](photo).save(copy, quality=95)
        return folder

    def bush(self):
        names = self.faces.names
        groups = ours(self.faces.vectors, self.faces.qualities, self.faces.photos)
        [(his, count)] = Counter(groups[(names == "George_W_Bush") & (groups != 0)]).most_common(1)
        photos = sum(person_of(file) == "George_W_Bush" for file in self.files)
        others = Counter(names[(groups == his) & (names != "George_W_Bush") & (names != "")])
        row = [f"{count} of {photos} ({count / photos:.1%})", others["Jeb_Bush"], dict(others)]
        print_table(["George W. Bush in one group", "Jeb Bush in it", "Others in it"], [row])

    def speed(self):
        folder, gallery = self._copy("photos", FIRST_SCAN), self.scratch / "photos.fewface"
        small, first = self._scan(self._copy("few", FIRST_SCAN // 5)), self._scan(folder)
        photos = Collection(open_or_create(gallery))
        for number, group in enumerate(photos.groups()[:20]):
            photos.enroll(f"Person {number}", group.id)
        identify = fewface("identify", gallery, folder, "--format", "jsonl")
        rows = [
            [
                title,
                f"{run.seconds:.1f}",
                f"{run.seconds / first.seconds:.3f}",
                f"{run.peak_mib:.0f}",
            ]
            for title, run in (("First scan", first), ("Of a fifth", small), ("identify", identify))
        ]
        for title, command in (
            ("Second scan", ["scan", gallery, folder]),
            ("search NAME", ["search", gallery, "Person 0"]),
            ("search --like", ["search", gallery, "--like", self.files[0]]),
        ):
            taken = seconds(lambda command=command: fewface(*command), repeats=3)
            rows.append([title, f"{taken:.2f}", f"{taken / first.seconds:.3f}", ""])
        print_table([f"{FIRST_SCAN:,} photos", "Seconds", "Share of the first scan", "MiB"], rows)

    def _copy(self, name, count):
        (folder := self.scratch / name).mkdir()
        for file in np.random.default_rng(0).permutation(self.files)[:count]:
            shutil.copyfile(file, folder / file.name)
        return folder

    def _scan(self, folder):
        return fewface("scan", folder.with_suffix(".fewface"), folder)


def ours(vectors, qualities, photos):
    judge = Judge.of(RECIPE)
    return group_faces(judge, vectors, qualities, photos, jobs=count_jobs(None))


def clusterings(vectors, qualities, photos):
    """Each method's groups, with 0 for a face that has none."""
    from sklearn.cluster import DBSCAN, HDBSCAN

    yield "fewface", ours(vectors, qualities, photos)
    rows = unit(vectors.astype(np.float32))
    dbscan = DBSCAN(eps=1 - 0.55, min_samples=3, metric="cosine")
    yield "DBSCAN, cosine 0.55, 3 faces", dbscan.fit_predict(rows) + 1
    hdbscan = HDBSCAN(min_cluster_size=3, algorithm="brute", copy=True)
    yield "HDBSCAN, 3 faces", hdbscan.fit_predict(rows) + 1


def count_pairs(keys):
    return sum(count * (count - 1) // 2 for count in Counter(keys).values())


def pairwise(groups, names, true_pairs):
    """Precision and recall over the pairs of named faces."""
    counted = (groups != 0) & (names != "")
    right = count_pairs(zip(groups[counted], names[counted], strict=True))
    return f"{right / count_pairs(groups[counted]):.4f}", f"{right / true_pairs:.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw", type=Path)
    parser.add_argument("sections", nargs="*", default=["accuracy", "bush", "speed"])
    parser.add_argument("--names", default="M-Z")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        (kept := options.keep or Path(scratch)).mkdir(exist_ok=True)
        benchmark = Benchmark(options.lfw, Path(scratch), kept, options.names)
        for section in options.sections:
            getattr(benchmark, section)()


if __name__ == "__main__":
    main()
