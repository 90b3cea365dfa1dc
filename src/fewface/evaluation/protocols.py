"""The ways to divide pictures into those that train and those that test."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fewface.core.errors import DataError, UsageError
from fewface.core.text import counted, label_key
from fewface.core.vectors import codes_of
from fewface.datasets import Item
from fewface.learn.folds import assign_folds

FORMS = (
    "first:K[,K...], random:K[,K...][xR], kfold:N, leave-one-out, by-subject:N, open-set[:K], "
    "test[:DATA] or pairs:FILE"
)
REPEATS, FOLDS, SUBJECT_FOLDS, STRANGER_FOLDS = 10, 5, 10, 4
MAX_SPLITS, MAX_COUNTS = 1000, 50

_SYNTAX = re.compile(
    r"(?P<kind>first|random|kfold|by-subject|open-set)"
    r"(:(?P<counts>[0-9]{1,9}(, ?[0-9]{1,9})*)(x(?P<repeats>[0-9]{1,9}))?)?"
)


class Split(NamedTuple):
    """Rows of the data set. A stranger is a test picture whose person is not to be enrolled."""

    train: np.ndarray
    test: np.ndarray
    strangers: np.ndarray = np.arange(0)


@dataclass(frozen=True)
class Protocol:
    kind: str
    count: int | None = None
    """Photos per label, or folds."""
    repeats: int = REPEATS
    path: str | None = None
    counts: tuple[int, ...] = ()
    """Several numbers of photos per label, to try in turn. `count` is then the largest."""

    @classmethod
    def parse(cls, text: str) -> "Protocol":
        kind, _, path = text.partition(":")
        if text in {"test", "leave-one-out"} or (kind in {"test", "pairs"} and path):
            return cls(kind, path=path or None)
        found = _SYNTAX.fullmatch(text)
        if not found or (found["repeats"] and kind != "random"):
            raise UsageError(f"There is no protocol “{text}”; choose from {FORMS}.")
        counts = sorted({int(each) for each in (found["counts"] or "").split(",") if each})
        if len(counts) > (MAX_COUNTS if kind in {"first", "random"} else 1):
            raise UsageError(f"Only first and random take several numbers, up to {MAX_COUNTS}.")
        count = max(counts, default=None)
        repeats = int(found["repeats"] or REPEATS)
        if kind in {"first", "random"} and count is None:
            raise UsageError(f"{kind} needs the number of photos that train; write {kind}:5.")
        if 0 in counts:
            raise UsageError(f"{text} leaves nothing to learn from; give a larger number.")
        if kind in {"kfold", "by-subject"} and count and not 2 <= count <= MAX_SPLITS:
            raise UsageError(f"{kind} takes 2 to {MAX_SPLITS:,} folds, not {count:,}.")
        if not 1 <= repeats <= MAX_SPLITS:
            raise UsageError(f"random takes 1 to {MAX_SPLITS:,} repeats, not {repeats:,}.")
        return cls(kind, count, repeats, counts=tuple(counts) if len(counts) > 1 else ())

    @property
    def steps(self) -> list["Protocol"]:
        """A protocol for each of `counts`."""
        return [replace(self, count=count, counts=()) for count in self.counts]

    def __str__(self) -> str:
        argument = self.path or ",".join(map(str, self.counts)) or self.count
        repeats = f"x{self.repeats}" if self.repeats != REPEATS else ""
        return f"{self.kind}:{argument}{repeats}" if argument else self.kind

    def describe(self) -> str:
        photos = counted(self.count or 0, "picture")
        if self.counts:
            photos = f"{', '.join(map(str, self.counts[:-1]))} and then {photos}"
        return {
            "first": f"training on {photos} of each label, from the start, and testing on the rest",
            "random": f"training on {photos} of each label, in {counted(self.repeats, 'draw')}",
            "kfold": f"{self.count} folds, each tested after training on the others",
            "leave-one-out": "testing each picture in turn, after training on all the others",
            "by-subject": f"{self.count} folds, with no subject on both sides",
            "open-set": "everybody takes a turn as a stranger, while the others are enrolled with "
            + (f"{photos} each" if self.count else "half of their pictures"),
            "test": "testing on a separate set",
            "pairs": "comparing pairs, at a threshold chosen on the other folds",
        }[self.kind]


@dataclass(frozen=True)
class Pictures:
    """What a split may depend on. No vector is among it, so every method gets the same splits."""

    items: Sequence[Item]
    originals: np.ndarray
    """Equal for copies of one picture."""
    task: str

    @cached_property
    def classes(self) -> np.ndarray:
        return codes_of([item.label for item in self.items])

    @cached_property
    def subjects(self) -> np.ndarray | None:
        """None unless the data tells who is shown, beyond what the labels tell."""
        if not any(item.subject for item in self.items):
            return None
        named = {(item.label, item.subject or label_key(item.label)) for item in self.items}
        if self.task == "identity" and len(named) == self.classes.max() + 1:
            return None
        return codes_of([item.subject or row for row, item in enumerate(self.items)])

    @cached_property
    def copies(self) -> np.ndarray:
        return codes_of(self.originals.tolist())

    @cached_property
    def blocks(self) -> np.ndarray:
        """Equal for pictures of one subject, and for subjects who share a picture."""
        if self.subjects is None:
            return self.copies
        from scipy.sparse import coo_array, csgraph

        links = (np.ones(len(self.items)), (self.subjects, self.subjects[self.originals]))
        graph = coo_array(links, shape=(self.subjects.max() + 1,) * 2)
        return csgraph.connected_components(graph, directed=False)[1][self.subjects]

    @cached_property
    def distinct(self) -> np.ndarray:
        """How many different pictures each label has."""
        return np.bincount(np.unique([self.classes, self.copies], axis=1)[0])


def settle(protocol: Protocol | None, pictures: Pictures) -> Protocol:
    """Choose a sound protocol if none is given, and a number of folds that the data can fill."""
    if protocol is None:
        if len({item.held_out for item in pictures.items}) == 2:
            return Protocol("test")
        several = pictures.subjects is not None and pictures.blocks.max() > 0
        protocol = Protocol("by-subject" if several else "kfold")
    if protocol.kind == "by-subject" and not protocol.count:
        return replace(protocol, count=int(np.clip(pictures.blocks.max() + 1, 2, SUBJECT_FOLDS)))
    if protocol.kind == "kfold" and not protocol.count:
        return replace(protocol, count=int(np.clip(pictures.distinct.max(), 2, FOLDS)))
    return protocol


def make_splits(protocol: Protocol, pictures: Pictures, seed: int) -> list[Split]:
    if protocol.kind != "test" and pictures.classes.max() == 0:
        raise DataError(
            f"Every picture has the label {pictures.items[0].label}, so no answer could be wrong; "
            "add pictures of another."
        )
    random, count = np.random.default_rng(seed), protocol.count or 0
    match protocol.kind:
        case "first":
            splits = [_first(pictures, count)]
        case "random":
            quotas = np.full(len(pictures.distinct), count)
            splits = [_split(_draw(pictures, quotas, random)) for _ in range(protocol.repeats)]
        case "kfold" | "leave-one-out":
            splits = _kfold(pictures, protocol.count, seed)
        case "by-subject":
            splits = _by_subject(pictures, count, seed)
        case "open-set":
            splits = _open_set(pictures, protocol.count, random)
        case _:
            splits = [_held_out(pictures)]
    if not any(len(split.test) for split in splits):
        most = int(pictures.distinct.max())
        if protocol.kind == "test":
            raise DataError("No test picture has a label that trains; use the same labels in both.")
        raise DataError(
            f"{protocol} leaves nothing to test, as no label has more than "
            f"{counted(most, 'different picture')}; "
            + ("train on fewer." if most > 1 else "add a second photo of some people.")
        )
    return splits


def _split(trains: np.ndarray) -> Split:
    return Split(np.flatnonzero(trains), np.flatnonzero(~trains))


def _first(pictures: Pictures, count: int) -> Split:
    seen: Counter[int] = Counter()
    trains = []
    for label in pictures.classes.tolist():
        seen[label] += 1
        trains.append(seen[label] <= count)
    return _split(np.array(trains))


def _draw(pictures: Pictures, quotas: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Which rows train: for each label, its quota of different pictures, with their copies."""
    labels_of: list[set[int]] = [set() for _ in range(pictures.copies.max() + 1)]
    for copy, label in zip(pictures.copies.tolist(), pictures.classes.tolist(), strict=True):
        labels_of[copy].add(label)
    wanted, drawn = quotas.tolist(), np.zeros(len(labels_of), bool)
    for copy in random.permutation(len(labels_of)):
        if any(wanted[label] > 0 for label in labels_of[copy]):
            drawn[copy] = True
            for label in labels_of[copy]:
                wanted[label] -= 1
    return drawn[pictures.copies]


def _kfold(pictures: Pictures, folds: int | None, seed: int) -> list[Split]:
    """With no number of `folds`, each picture and its copies make one."""
    # A label's only picture always trains: testing it could say nothing about the method.
    alone = pictures.copies[pictures.distinct[pictures.classes] == 1]
    testable = ~np.isin(pictures.copies, alone)
    if not testable.any():
        return []
    owners = codes_of(pictures.copies[testable].tolist())
    fold_of = np.full(len(testable), -1)
    if folds:
        nouns = "picture that can be tested", "pictures that can be tested"
        _check_folds("kfold", folds, owners, *nouns)
        fold_of[testable] = assign_folds(pictures.classes[testable], owners, folds, seed)
    elif (folds := owners.max() + 1) > MAX_SPLITS:
        raise DataError(
            f"leave-one-out would train {folds:,} times, over the limit of {MAX_SPLITS:,}; "
            "use kfold:10."
        )
    else:
        fold_of[testable] = owners
    return [_split(fold_of != fold) for fold in range(folds)]


def _by_subject(pictures: Pictures, folds: int, seed: int) -> list[Split]:
    if pictures.subjects is None:
        raise DataError(
            "by-subject needs to know who is shown, apart from the label; "
            "give a CSV list with the columns path, label and subject."
        )
    _check_folds("by-subject", folds, pictures.blocks, "separate subject", "separate subjects")
    fold_of = assign_folds(pictures.classes, pictures.blocks, folds, seed)
    return [_split(fold_of != fold) for fold in range(folds)]


def _check_folds(kind: str, folds: int, owners: np.ndarray, *nouns: str) -> None:
    if (most := int(owners.max()) + 1) < folds:
        remedy = f"use {kind}:{most}" if most > 1 else "add more"
        raise DataError(f"{folds} folds are too many for {counted(most, *nouns)}; {remedy}.")


def _open_set(pictures: Pictures, count: int | None, random: np.random.Generator) -> list[Split]:
    if pictures.task != "identity":
        raise UsageError("Expressions have no strangers, so open-set does not apply; leave it out.")
    people = len(pictures.distinct)
    folds = min(STRANGER_FOLDS, people)
    turn = random.permutation(people) % folds
    quotas = np.full(people, count) if count else (pictures.distinct + 1) // 2
    splits = []
    for fold in range(folds):
        trains = _draw(pictures, np.where(turn == fold, 0, quotas), random)
        strange = turn[pictures.classes] == fold
        sides = (trains & ~strange, ~trains & ~strange, ~trains & strange)
        splits.append(Split(*map(np.flatnonzero, sides)))
    return splits


def _held_out(pictures: Pictures) -> Split:
    tests = np.array([item.held_out for item in pictures.items])
    if tests.all() or not tests.any():
        raise DataError(
            "The data does not mark some pictures for training and some for testing; "
            "give it train/ and test/ folders, or write test:DATA."
        )
    unlearnt = ~np.isin(pictures.classes, pictures.classes[~tests])
    strange = unlearnt & (pictures.task == "identity")
    return Split(*map(np.flatnonzero, (~tests, tests & ~strange, strange)))
