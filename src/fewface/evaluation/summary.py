"""All methods' results together: which leads, whether that is noise, and what may flatter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fewface.core.text import counted
from fewface.core.vectors import codes_of
from fewface.datasets import Problem
from fewface.evaluation.request import Request
from fewface.evaluation.results import Result
from fewface.evaluation.setup import Setup
from fewface.evaluation.statistics import holm, paired_test

SIGNIFICANCE = 0.05
LARGE_TEST = 2000
LIBRARIES = ("fewface", "numpy", "scikit-learn", "pillow", "onnxruntime")


class Comparison(NamedTuple):
    """Two results by name, the more accurate first."""

    first: str
    second: str
    difference: float
    p_value: float
    """After Holm's correction for the number of comparisons."""
    significant: bool

    def __bool__(self) -> bool:
        """As a tuple it would be true even where the difference is noise."""
        return self.significant


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. `results` are in the order asked for, and `best` is the winner.

    >>> found = evaluate("photos", "eigenfaces,gradient")
    >>> print(*found.verdict, *found.notes)
    """

    setup: Setup = field(repr=False)
    results: list[Result]

    @property
    def request(self) -> Request:
        return self.setup.request

    @cached_property
    def problems(self) -> dict[Problem, list[str]]:
        """Pictures that gave no usable face, each with the results that it touched."""
        found: dict[Problem, list[str]] = {each: [] for each in self.setup.data.dataset.problems}
        for result in self.results:
            for _, problem in sorted(result.problems.items()):
                found.setdefault(problem, []).append(result.name)
        return found

    @property
    def some_input_failed(self) -> bool:
        """Whether a file or a row could not be read. A face that was not found is a result."""
        unreadable = any(result.encoding.some_unreadable for result in self.results)
        return unreadable or bool(self.setup.data.dataset.problems)

    @property
    def protocol(self) -> str:
        return str(self.setup.protocol)

    @cached_property
    def rankings(self) -> list[list[Result]]:
        """The results that had the same splits: one list, or one for each number of photos.

        They are in order of accuracy, and equals by how many faces they name at the threshold.
        """
        ranked = sorted(self.results, key=lambda r: (-r.accuracy, -(r.enrolled_named or 0)))
        return [[each for each in ranked if each.setup is step] for step in self.setup.steps]

    @property
    def ranked(self) -> list[Result]:
        """Of several numbers of photos, the largest decides."""
        return self.rankings[-1]

    @property
    def compared(self) -> list[Result]:
        """The same results in the order asked for."""
        return [result for result in self.results if result.setup is self.best.setup]

    @property
    def best(self) -> Result:
        return self.ranked[0]

    @property
    def best_of_each(self) -> list[Result]:
        """Each method with its best value of a sweep, the best method first."""
        best: dict[str, Result] = {}
        for result in self.ranked:
            best.setdefault(result.variant.method, result)
        return list(best.values())

    @cached_property
    def comparisons(self) -> list[Comparison]:
        pairs = [pair for ranking in self.rankings for pair in combinations(ranking, 2)]
        p_values = holm([paired_test(a.hits, b.hits, a.trial_units) for a, b in pairs])
        return [
            Comparison(a.name, b.name, a.accuracy - b.accuracy, p, p < SIGNIFICANCE)
            for (a, b), p in zip(pairs, p_values, strict=True)
        ]

    @cached_property
    def sharing_scores(self) -> list[list[Result]]:
        """The results that name people, grouped by the similarities on which they accept a name.

        A group has one threshold and one error curve, which belong to its features.
        """
        groups: defaultdict[tuple[object, ...], list[Result]] = defaultdict(list)
        for result in (result for result in self.results if result.curve):
            groups[result.threshold, result.scores("genuine").tobytes()].append(result)
        return list(groups.values())

    def describe(self, result: Result) -> dict[str, Any]:
        """The form that a result takes in JSON."""
        groups = ([each.name for each in group] for group in self.sharing_scores)
        names = next((names for names in groups if result.name in names), [])
        others = [name for name in names if name != result.name]
        return result.describe() | {"shares_scores_with": others}

    @cached_property
    def duplicates(self) -> list[list[str]]:
        """The names of each picture that is there more than once."""
        copies: defaultdict[int, list[str]] = defaultdict(list)
        for item, original in zip(self.setup.items, self.setup.pictures.originals, strict=True):
            copies[original].append(item.name)
        return [names for names in copies.values() if len(names) > 1]

    @cached_property
    def leaked(self) -> list[str]:
        """The test pictures of which a copy trains, as only a fixed protocol allows."""
        rows = self.setup.on_both_sides(self.setup.pictures.copies)
        if self.setup.protocol.kind == "test":
            # A gallery holds crops, whose thumbnails differ from its photos'. So compare crops too.
            crops = [faces[0] if faces else row for row, faces in enumerate(self.best.crops)]
            rows = sorted({*rows, *self.setup.on_both_sides(codes_of(crops))})
        return [self.setup.items[row].name for row in rows]

    @property
    def verdict(self) -> list[str]:
        """The findings, in sentences."""
        best, (low, high) = self.best, self.best.interval
        tested = counted(best.tested, "pair" if self.setup.pairs else "test picture")
        sentences = [
            f"{best.name} gets {self.percent(best.accuracy)} of {tested} right "
            f"(95% interval: {self.percent(low)} to {self.percent(high)})."
        ]
        rivals = [each for each in self.comparisons if each.first == best.name]
        if behind := [each.second for each in rivals if each.significant]:
            names = "all the others" if 2 < len(behind) == len(rivals) else _listed(behind)
            sentences.append(f"Its lead over {names} is more than noise.")
        if level := [each.second for each in rivals if not each.significant]:
            sentences.append(f"This data cannot tell it from {_listed(level)}.")
        if self.setup.data.task == "expression":
            commonest = max(each.trials for each in best.labels.values()) / len(best.known)
            sentences.append(
                f"With every label weighing the same it gets {best.balanced_accuracy:.1%}. "
                f"Always giving the commonest label would be {commonest:.1%} right."
            )
        if best.names_people:
            sentences.append(
                f"When it may answer “unknown”, it names {best.enrolled_named:.1%} rightly and "
                f"{best.enrolled_misnamed:.1%} wrongly."
            )
        if best.strangers:
            pictures = counted(best.strangers, "picture")
            sentences.append(
                f"It gives a name to {best.strangers_named:.1%} of {pictures} of strangers."
            )
        return sentences

    def percent(self, rate: float) -> str:
        """With a second decimal where the test is large enough for one to mean something."""
        return f"{rate:.2%}" if self.best.tested > LARGE_TEST else f"{rate:.1%}"

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        return [*self._optimism(), *self._omissions()]

    def _optimism(self) -> Iterator[str]:
        setup, subjects = self.setup, self.setup.pictures.subjects
        if setup.data.task == "expression" and subjects is None:
            yield (
                "The figures may flatter: the data does not say who is shown, so one person may "
                "be on both sides of a split. List the pictures with a subject column."
            )
        elif subjects is not None:
            if shared := setup.on_both_sides(subjects):
                yield (
                    f"The figures may flatter: for {counted(len(shared), 'test picture')}, the "
                    "same subject also trains. The protocol by-subject prevents that."
                )
            if unknown := sum(not item.subject for item in setup.items):
                yield (
                    f"The figures may flatter: the subject is not given for "
                    f"{counted(unknown, 'picture')}, whose people may be on both sides of a split."
                )
        if self.leaked:
            yield (
                f"The figures flatter: for {counted(len(self.leaked), 'test picture')}, "
                f"a duplicate is among the training pictures ({_listed(self.leaked, 3)}). "
                "Remove the duplicates, or use kfold, which keeps them on one side."
            )
        elif copies := [names[1] for names in self.duplicates]:
            yield (
                f"Duplicates of {counted(len(self.duplicates), 'picture')} were found, and stayed "
                f"on one side of each split ({_listed(copies, 3)})."
            )
        if self.request.sweep and len(self.request.sweep.values) > 1:
            yield (
                "The best value of a sweep is picked on the test pictures, so its figure may "
                "flatter. Confirm it on other pictures."
            )

    def _omissions(self) -> Iterator[str]:
        setup = self.best.setup
        if missed := [result.name for result in self.results if result.no_face]:
            yield (
                f"Where no face was found, the test counts as an error; that happened for "
                f"{_listed(missed)}."
            )
        if setup.pairs:
            learners = {r.variant.learner for r in self.results} - {"sface", "gradient"}
            if learners:
                yield (
                    "Pairs are compared on features alone, as `verify` does, so nothing is learnt: "
                    f"the figures for {_listed(sorted(learners))} are those of the features."
                )
            return
        classes = setup.pictures.classes
        if untested := len(np.setdiff1d(classes[setup.splits[0].train], classes[setup.tested])):
            yield f"Left untested, for lack of pictures: {counted(untested, 'label')}."
        unlearnt = {
            setup.items[row].label: None
            for split in setup.splits
            for row in split.test[~np.isin(classes[split.test], classes[split.train])]
        }
        if unlearnt:
            yield (
                f"Some split has no training picture for {_listed(list(unlearnt))}, "
                "so those test pictures count as errors."
            )

    @property
    def command(self) -> str:
        """The command that gives these figures again."""
        return self.request.command(self.protocol, self.setup.data.task)

    @property
    def versions(self) -> dict[str, str]:
        return {name: version(name) for name in LIBRARIES}

    def to_dict(self) -> dict[str, Any]:
        """The form that JSON output takes."""
        setup = self.setup
        return {
            "protocol": self.protocol,
            "task": setup.data.task,
            "verdict": self.verdict,
            "notes": self.notes,
            "results": [self.describe(result) for result in self.results],
            "comparisons": [comparison._asdict() for comparison in self.comparisons],
            "unit": setup.unit,
            "pictures": len(setup.items),
            "problems": [
                {"file": problem.name, "reason": problem.reason, "methods": methods}
                for problem, methods in self.problems.items()
            ],
            "duplicates": self.duplicates,
            "leaked": self.leaked,
            "command": self.command,
            "fingerprint": setup.fingerprint,
            "versions": self.versions,
        }


def _listed(names: Sequence[str], most: int = 4) -> str:
    """Such as “a, b and 3 others”. One name beyond `most` is shown, not counted."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
