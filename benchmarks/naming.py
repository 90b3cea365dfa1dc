"""How many of a person's photos `search` finds once a group is named, and after `suggest`.

python benchmarks/naming.py CFP_FOLDER LFW_FOLDER [--first 251] [--keep FOLDER]

The library has 40 of CFP's people, each in ten frontal and four profile photos, and one photo each
of 1,500 of LFW's people who are not in CFP. The settings were chosen on CFP's people 1-250 and
LFW's names A-L, which any `--first` up to 211 uses. `--keep` keeps the scan for later runs.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from harness import print_table

from fewface.collection import Collection, open_or_create

PEOPLE, STRANGERS, ROUNDS = 40, 1500, 2


def person_of(file):
    return file.name.split("-")[0]


def link_library(folder, cfp, lfw, first):
    known = {
        name.replace(" ", "_") for name in (cfp / "Data/list_name.txt").read_text().split("\n")
    }
    others = [
        each
        for each in sorted(lfw.iterdir())
        if each.name not in known and (each.name[0] >= "M") == (first > 250)
    ]
    folder.mkdir()
    for number, person in enumerate(np.random.default_rng(0).permutation(others)[:STRANGERS]):
        (folder / f"stranger-{number}.jpg").symlink_to(min(person.iterdir()).resolve())
    for person in range(first, first + PEOPLE):
        for file in cfp.glob(f"Data/Images/**/{person:03}/*/*.jpg"):
            (folder / f"{person}-{file.parent.name}{file.name}").symlink_to(file.resolve())


def name_largest_groups(photos):
    largest = {}
    for group in photos.groups():
        [(person, _)] = Counter(person_of(face.file) for face in group.faces).most_common(1)
        largest.setdefault(person, group.id)
    largest.pop("stranger", None)
    for person, group in largest.items():
        photos.enroll(person, group)


def answer(photos):
    """Truthfully, and about the one face that is shown. Returns the questions, and the yeses."""
    questions = photos.suggest()
    right = [each for each in questions if person_of(each.face.file) == each.label]
    for each in questions:
        if each in right:
            photos.enroll(each.label, faces=[each.face.id])
        else:
            photos.take_out(each.face.id)
    return len(questions), len(right)


def found(photos, library):
    theirs = sum(person_of(file) != "stranger" for file in library.iterdir())
    hits = [person_of(hit.file) == name for name in photos.people() for hit in photos.search(name)]
    return f"{sum(hits)} of {theirs} ({sum(hits) / theirs:.1%})", len(hits) - sum(hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cfp", type=Path)
    parser.add_argument("lfw", type=Path)
    parser.add_argument("--first", type=int, default=251)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (kept := (options.keep or Path(scratch)) / str(options.first)).mkdir(
            parents=True, exist_ok=True
        )
        if not (library := kept / "library").exists():
            link_library(library, options.cfp, options.lfw, options.first)
        Collection(open_or_create(kept / "g.fewface")).scan(library, regroup=True)
        for file in kept.glob("g.fewface*"):
            shutil.copy(file, scratch)
        photos = Collection(open_or_create(Path(scratch) / "g.fewface"))
        name_largest_groups(photos)
        rows = [["Each person's largest group named", "", "", *found(photos, library)]]
        for number in range(1, ROUNDS + 1):
            rows.append([f"Round {number} of suggest", *answer(photos), *found(photos, library)])
    print_table(["After", "Questions", "Answered yes", "Photos found", "Wrong"], rows)


if __name__ == "__main__":
    main()
