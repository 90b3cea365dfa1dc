"""What an index of 100,000 faces costs beside one of 10,000.

python benchmarks/large_index.py [--million]

The faces are made up, two to a photo, since no data set is this large. Two fifths are passers-by,
a fifth belong to a family of eight, and the rest to people with 2 to 60 faces each. Their
qualities and likenesses are about those of LFW. Each photo has an empty file, for a scan to find.
`--million` measures only the grouping of a million faces, which takes about ten minutes.
"""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import DATA, fewface, print_machine, print_table
from PIL import Image

from fewface.collection import Collection, open_or_create, survey
from fewface.collection.index_file import IndexFile, put
from fewface.core.vectors import unit

SIZES, RUNS, FAMILY, PER_FOLDER = (10_000, 100_000), 5, 8, 500


def made_up(count, encoder, seed=0):
    """Each face's person, quality and vector."""
    random = np.random.default_rng(seed)
    sizes = [count // 5 // FAMILY] * FAMILY
    for size in (60 / np.arange(1, 31)).astype(int):
        sizes += [size] * (count * 2 // 5 // 30 // size)
    people = np.repeat(np.arange(len(sizes)), sizes)
    people = random.permutation(np.r_[people, np.arange(len(people), count)])
    qualities = random.normal(0.76, 0.11, count).clip(0.3, 0.95).astype(np.float32)
    # Vectors are drawn so that they are evenly spread once they are made comparable.
    samples = unit(random.standard_normal((20 * encoder.length, encoder.length), np.float32))
    back = np.linalg.lstsq(encoder.comparable(samples), samples, rcond=0.05)[0]
    vectors = np.empty((count, encoder.length), np.float16)
    ideals = random.integers(-127, 128, vectors.shape, np.int8)
    for part in np.array_split(np.arange(count), count // 10_000):
        share = qualities[part, None]
        noise = unit(random.standard_normal(vectors[part].shape, np.float32))
        rows = share * unit(ideals[people[part]].astype(np.float32)) + np.sqrt(1 - share**2) * noise
        vectors[part] = unit(rows @ back)
    return people, qualities, vectors


def build(folder, count, with_files=True):
    """A gallery of nobody, and an index whose faces have no groups yet."""
    (seed := folder / "seed").mkdir(parents=True)
    shutil.copy(DATA / "london/neutral/001.jpg", seed)
    photos = Collection(open_or_create(folder / "g.fewface"))
    photos.scan(seed)
    _, qualities, vectors = made_up(count, photos.recognizer.recipe.encoder)
    random = np.random.default_rng(0)
    with IndexFile(folder / "g.fewface").editing() as database:
        [(crop,)] = database.execute("SELECT picture FROM crops")
        for photo in range(2, 2 + count // 2):
            file = folder / f"library/{photo // PER_FOLDER}/IMG_{photo}.jpg"
            if with_files:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()
            marks = random.bytes(32), random.bytes(64)
            database.execute(
                "INSERT INTO photos VALUES (?, ?, 4032, 3024, ?, NULL)", [photo, *marks]
            )
            row = [os.fsencode(file), survey.stamp_of(file) if with_files else "", marks[0], photo]
            database.execute("INSERT INTO files VALUES (?, ?, 1, ?, 1, ?)", row)
        for face, (quality, vector) in enumerate(zip(qualities.tolist(), vectors, strict=True), 4):
            database.execute(
                "INSERT INTO faces VALUES (?1, ?1 / 2, ?1, NULL, ?1 % 2 * 900, 0, 400, 500,"
                " NULL, NULL, NULL, ?2, ?3)",
                [face, quality, vector.tobytes()],
            )
            if with_files:
                database.execute("INSERT INTO crops VALUES (?, ?)", [face, crop])
        put(database, "scanning", "yes")


def timed(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure(folder):
    """Yields the title and the seconds of each run of each piece of work."""
    gallery, library = folder / "g.fewface", folder / "library"
    for _ in range(RUNS):
        yield "`scan --regroup`", fewface("scan", gallery, folder / "seed", "--regroup").seconds
    photos = Collection(open_or_create(gallery))
    groups = list(photos.group_sizes())
    for number, group in enumerate(groups[: FAMILY + 20]):
        photos.enroll(f"Person {number}", group)
    for run in range(RUNS):
        for number, (title, root) in enumerate(
            [("whole library", library), ("own folder", folder / "seed")]
        ):
            with Image.open(DATA / f"orl/s{2 * run + number + 1}/1.pgm") as photo:
                photo.save(root / f"new {run}.png")
            yield f"`scan` of one new photo, by its {title}", fewface("scan", gallery, root).seconds
        name = f"Person {FAMILY + run}"
        first, second = (face.id for face in photos.album(name)[:2])
        yield "`groups --take-out`", fewface("groups", gallery, "--take-out", first).seconds
        yield "`enroll --face`", fewface("enroll", gallery, "Other", "--face", first).seconds
        yield "`take_out`, in a running program", timed(lambda f=second: photos.take_out(f))
        yield (
            "`enroll`, in a running program",
            timed(lambda f=second: photos.enroll("Else", faces=[f])),
        )
        yield "The first 60 of `suggest` after that", timed(lambda: photos.suggest(limit=60))
        yield "`suggest`", fewface("suggest", gallery).seconds
        yield "`forget`", fewface("forget", gallery, name).seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", action="store_true")
    options = parser.parse_args()
    print_machine()
    times = {}
    with tempfile.TemporaryDirectory() as scratch:
        if options.million:
            build(folder := Path(scratch).resolve(), 10**6, with_files=False)
            run = fewface("scan", folder / "g.fewface", folder / "seed")
            print(f"Grouping a million faces: {run.seconds:.0f} s and {run.peak_mib:.0f} MiB.")
            return
        for count in SIZES:
            build(folder := Path(scratch).resolve() / str(count), count)
            for title, taken in measure(folder):
                times.setdefault(title, {}).setdefault(count, []).append(taken)
    rows = []
    for title, runs in times.items():
        small, large = map(statistics.median, runs.values())
        ranges = (f"{statistics.median(t):.2f} ({min(t):.2f}–{max(t):.2f})" for t in runs.values())
        rows.append([title, *ranges, f"{large / small:.1f}×"])
    print_table(["Seconds", *(f"{count:,} faces" for count in SIZES), "Ratio"], rows)


if __name__ == "__main__":
    main()
