"""Print the figures for expressions: the built-in model's, and those with users' own labels.

python benchmarks/expressions.py [--ferplus FOLDER] [--fer FOLDER] [--lfw FOLDER] [PART ...]

The parts are ferplus, fer, everyday, posed, own and time; by default all run, in about four
minutes. The FER+ folder holds fer2013new.csv and, at any depth, the pictures that it names. The FER
folder holds FER2013's `test`, with a folder for each label. The part `validation` measures FER+'s
validation rows as `ferplus` does its test rows. Parts with no folder are left out.
"""

import argparse
import csv
import json
import random
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import DATA, fewface, print_table, write_list

from fewface import Recognizer
from fewface.encoders.expression_network import LABELS
from fewface.evaluation import evaluate

TIMED_PHOTOS = 200
# FER+'s columns, first those of our labels in their order.
COLUMNS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
OTHER_COLUMNS = ("contempt", "unknown", "NF")
GLOOMY = ("angry", "sad", "fear", "disgust")
FEATURES = ("builtin,sface", "builtin+sface", "builtin", "sface", "gradient")
FACES_PER_LABEL = 100


class Readings(NamedTuple):
    labels: np.ndarray
    scores: np.ndarray
    """A column for each of LABELS."""
    unsure: np.ndarray


def read_expressions(files):
    """What `detect` says of the largest face in each file."""
    printed = fewface("detect", *files, "--expression", "builtin", "--format", "jsonl").output
    largest = {row["file"]: row for row in map(json.loads, reversed(printed.splitlines()))}
    nothing = {"label": "no face", "unsure": True, "candidates": []}
    found = [largest[str(file)].get("expression", nothing) for file in files]
    scores = [{each["label"]: each["score"] for each in face["candidates"]} for face in found]
    return Readings(
        np.array([face["label"] for face in found]),
        np.array([[each.get(label, 0) for label in LABELS] for each in scores]),
        np.array([face["unsure"] for face in found]),
    )


def read_ferplus(folder, usage):
    """The files whose most votes went to one of our labels, that label, and its votes."""
    files = {file.name: file for file in folder.rglob("*.png")}
    with (folder / "fer2013new.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["Usage"] == usage]
    votes = np.array([[int(row[name]) for name in COLUMNS + OTHER_COLUMNS] for row in rows])
    kept = np.flatnonzero(votes.argmax(axis=1) < len(LABELS))
    kept = [row for row in kept if rows[row]["Image name"] in files]
    paths = np.array([files[rows[row]["Image name"]] for row in kept])
    return paths, np.array(LABELS)[votes[kept].argmax(axis=1)], votes[kept].max(axis=1)


def accuracy_row(name, truth, labels):
    right = labels == truth
    balanced = np.mean([right[truth == label].mean() for label in np.unique(truth)])
    return name, len(truth), f"{right.mean():.1%}", f"{balanced:.1%}"


def ferplus(folder, usage):
    files, truth, votes = read_ferplus(folder, usage)
    labels, scores, unsure = read_expressions(files)
    clear = votes > 5
    groups = {
        "Over five votes for one label": clear,
        "All, by most votes": votes > 0,
        "All that are not marked unsure": ~unsure,
        "All that are marked unsure": unsure,
    }
    rows = [accuracy_row(name, truth[among], labels[among]) for name, among in groups.items()]
    print_table([f"FER+, {usage}", "Faces", "Right", "Balanced"], rows)
    print_labels(truth[clear], labels[clear])
    print_calibration(scores.max(axis=1), labels == truth)


def print_labels(truth, labels):
    rows, right = [], labels == truth
    for label in LABELS:
        [(mistake, count)] = Counter(labels[(truth == label) & ~right]).most_common(1) or [("", 0)]
        faces, shares = (truth == label).sum(), (right[truth == label], right[labels == label])
        recall, precision = (f"{each.mean():.0%}" for each in shares)
        rows.append((label, faces, recall, precision, f"{mistake}, {count / faces:.0%}"))
    print_table(["Label", "Faces", "Recall", "Precision", "Most often taken for"], rows)


def fer(folder):
    # One public copy of the set repeats some pictures, with .jpg twice in their names.
    files = sorted(file for file in folder.glob("test/*/*") if file.name.count(".jpg") < 2)
    truth = np.array([file.parent.name for file in files])
    row = accuracy_row("By its own labels", truth, read_expressions(files).labels)
    print_table(["FER2013's test set", "Faces", "Right", "Balanced"], [row])


def everyday(lfw):
    """Press photos, in which few people are angry, sad, afraid or disgusted."""
    files = random.Random(0).sample(sorted(lfw.glob("[M-Z]*/*.jpg")), 500)
    labels, _, unsure = read_expressions(files)
    gloomy = np.isin(labels, GLOOMY)
    shares = (gloomy, gloomy & ~unsure, unsure)
    header = ["LFW M–Z", "Angry, sad, afraid or disgusted", "… and not unsure", "Unsure"]
    print_table(header, [[f"{len(files)} faces", *(f"{each.mean():.1%}" for each in shares)]])


def print_calibration(scores, right):
    edges = [0, 0.4, 0.6, 0.8, 0.9, 1]
    bands = np.digitize(scores, edges[1:-1])
    print_table(
        ["Score", "Faces", "Mean score", "Right"],
        [
            (
                f"{edges[band]} to {edges[band + 1]}",
                (bands == band).sum(),
                f"{scores[bands == band].mean():.0%}",
                f"{right[bands == band].mean():.0%}",
            )
            for band in np.unique(bands)
        ],
    )
    gaps = np.bincount((scores * 10).astype(int).clip(max=9), scores - right)
    print(f"Expected calibration error, in ten bins: {np.abs(gaps).sum() / len(scores):.1%}\n")


def posed():
    """The built-in model on sets that it was neither trained nor tuned on."""
    rows = []
    for name in ("london", "cmu"):
        with (DATA / name / "expressions.csv").open(encoding="utf-8") as file:
            listed = sorted(csv.DictReader(file), key=lambda row: row["subject"])
        truth = np.array([row["label"].replace("smiling", "happy") for row in listed])
        labels, scores, _ = read_expressions([DATA / name / row["path"] for row in listed])
        for label in ("all", *np.unique(truth)):
            among = (truth == label) | (label == "all")
            answers = ", ".join(f"{n} {each}" for each, n in Counter(labels[among]).most_common())
            rows.append((name, label, f"{(labels == truth)[among].mean():.1%}", answers))
        if name == "london":
            happy = scores[:, LABELS.index("happy")]
            ordered = np.mean(happy[truth == "happy"] > happy[truth == "neutral"])
            rows.append((name, "a person's smiling photo scores more happy", f"{ordered:.1%}", ""))
    print_table(["Set", "Label", "Right", "Answers"], rows)


def own_labels(folder):
    """The first features are the default. The built-in model did not learn FER+'s test rows."""
    with tempfile.TemporaryDirectory() as scratch:
        sets = {
            "London": (DATA / "london/expressions.csv", "by-subject:10"),
            "CMU": (DATA / "cmu/expressions.csv", "by-subject:10"),
        }
        if folder:
            files, truth, votes = read_ferplus(folder, "PrivateTest")
            some = [files[(truth == label) & (votes > 5)][:FACES_PER_LABEL] for label in LABELS]
            data = Path(scratch, "few.csv")
            rows = [
                (f.resolve(), label) for label, own in zip(LABELS, some, strict=True) for f in own
            ]
            with data.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("path", "label"), *rows])
            sets["FER+, 5 examples a label"] = data, "random:5"
        columns = []
        for data, protocol in sets.values():
            options = {"task": "expression", "protocol": protocol, "sweep": ("features", FEATURES)}
            columns.append([result.accuracy for result in evaluate(data, **options).results])
    rows = [
        [features, *(f"{each:.1%}" for each in [*row, row.mean()])]
        for features, row in zip(FEATURES, np.transpose(columns), strict=True)
    ]
    print_table(["Features", *sets, "Mean"], rows)


def added_time(lfw):
    """CPU time of `identify`. The two take turns on each photo, so that both meet the same load."""
    sets = {"London": sorted((DATA / "london").rglob("*.jpg"))[:TIMED_PHOTOS]}
    if lfw:
        sets["LFW"] = sorted(lfw.glob("*/*.jpg"))[:TIMED_PHOTOS]
    sets["29 faces in one photo"] = [DATA / "groups/Solvay_conference_1927.jpg"] * 5
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        gallery = Path(folder, "people.fewface")
        Recognizer.train(write_list(Path(folder, "people.csv"), sets["London"][:1]), gallery)
        both = [Recognizer(gallery, expression=each, jobs=1) for each in (None, "builtin")]
        for name, files in sets.items():
            times = [[cpu_ms(people, file) for people in both] for file in [files[0], *files]]
            without, with_it = np.mean(times[1:], axis=0)
            rows.append(
                (name, f"{without:.1f} ms", f"{with_it:.1f} ms", f"{with_it / without:.2f}")
            )
    print_table(["Photos", "identify", "With builtin", "Ratio"], rows)


def cpu_ms(people, file):
    start = time.process_time()
    people.identify(file)
    return 1000 * (time.process_time() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    every = ["ferplus", "fer", "everyday", "posed", "own", "time"]
    parser.add_argument("parts", nargs="*", default=every)
    for folder in ("--ferplus", "--fer", "--lfw"):
        parser.add_argument(folder, type=Path)
    options = parser.parse_args()
    parts = {
        "ferplus": lambda: options.ferplus and ferplus(options.ferplus, "PrivateTest"),
        "validation": lambda: options.ferplus and ferplus(options.ferplus, "PublicTest"),
        "fer": lambda: options.fer and fer(options.fer),
        "everyday": lambda: options.lfw and everyday(options.lfw),
        "posed": posed,
        "own": lambda: own_labels(options.ferplus),
        "time": lambda: added_time(options.lfw),
    }
    for part in options.parts:
        parts[part]()


if __name__ == "__main__":
    main()
