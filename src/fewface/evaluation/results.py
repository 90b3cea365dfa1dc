"""The figures of one method, counted from its trials."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from fewface.core.text import natural_order
from fewface.datasets import Item, Problem
from fewface.evaluation.encoding import Encoding
from fewface.evaluation.setup import Setup
from fewface.evaluation.statistics import ErrorCurve, confidence_interval
from fewface.evaluation.trials import Learnt, Outcome, Trial
from fewface.evaluation.variants import Variant

RANKS = (1, 2, 3, 5, 10, 20)
FALSE_ACCEPTS = (0.1, 0.01, 0.001, 0.0001)


@dataclass(frozen=True)
class Tally:
    """Counts over any trials: a method's, a branch's or a group's."""

    trials: Sequence[Trial] = field(repr=False)
    units: np.ndarray | None = field(repr=False)
    """Each picture's unit of uncertainty, such as its person. None for pairs: each is its own."""

    @cached_property
    def known(self) -> list[Trial]:
        """The trials that have a right answer: all but the strangers'."""
        return [trial for trial in self.trials if trial.truth is not None]

    @cached_property
    def hits(self) -> np.ndarray:
        return np.array([trial.right for trial in self.known], bool)

    @cached_property
    def trial_units(self) -> np.ndarray:
        if self.units is None:
            return np.arange(len(self.known))
        return self.units[[trial.picture for trial in self.known]]

    @cached_property
    def tested(self) -> int:
        """How many different pictures, or pairs, the accuracy rests on."""
        return len(self.known if self.units is None else {trial.picture for trial in self.known})

    @property
    def accuracy(self) -> float:
        return float(self.hits.mean())

    @property
    def interval(self) -> tuple[float, float]:
        return confidence_interval(self.hits, self.trial_units, self.tested)

    @property
    def fold_accuracies(self) -> list[float]:
        folds: defaultdict[int, list[bool]] = defaultdict(list)
        for trial in self.known:
            folds[trial.fold].append(trial.right)
        return [fmean(hits) for hits in folds.values()]

    @property
    def spread(self) -> float | None:
        """The standard deviation over the folds or repeats, unless they test single pictures."""
        folds = self.fold_accuracies
        return stdev(folds) if len(folds) > 1 and len(self.known) >= 2 * len(folds) else None

    @cached_property
    def confusion(self) -> Counter[tuple[str, str | None]]:
        """By true label and answer."""
        return Counter((str(trial.truth), trial.answer) for trial in self.known)

    @cached_property
    def labels(self) -> dict[str, "LabelFigures"]:
        """Every label that was tested or given as an answer."""
        tested = Counter(str(trial.truth) for trial in self.known)
        given = Counter(trial.answer for trial in self.known if trial.answer)
        return {
            label: LabelFigures(
                tested[label],
                _share(self.confusion[label, label], given[label]),
                _share(self.confusion[label, label], tested[label]),
            )
            for label in sorted(tested | given, key=natural_order)
        }

    @property
    def balanced_accuracy(self) -> float:
        return fmean(each.recall for each in self.labels.values() if each.recall is not None)

    def rank(self, k: int) -> float:
        """The share of pictures whose label is among the first `k` choices."""
        return fmean(trial.rank is not None and trial.rank <= k for trial in self.known)

    @property
    def no_face(self) -> int:
        return sum(trial.answer is None for trial in self.trials)

    @property
    def enrolled_named(self) -> float | None:
        """The share of enrolled people's pictures that get their name at the threshold."""
        return _share(sum(trial.right and trial.accepted for trial in self.known), len(self.known))

    @property
    def enrolled_misnamed(self) -> float | None:
        return _share(sum(t.mistaken and t.accepted for t in self.known), len(self.known))

    @property
    def strangers(self) -> int:
        """How many different pictures of strangers showed a face."""
        return len({t.picture for t in self.trials if t.truth is None and t.answer})

    @property
    def strangers_named(self) -> float | None:
        """Of those whose face was found: missing one is no credit to the threshold."""
        named = [trial.accepted for trial in self.trials if trial.truth is None and trial.answer]
        return _share(sum(named), len(named))

    def to_dict(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "interval": list(self.interval),
            "balanced_accuracy": self.balanced_accuracy,
            "spread": self.spread,
            "fold_accuracies": self.fold_accuracies,
        }


class LabelFigures(NamedTuple):
    trials: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Result(Tally):
    """One method with one choice of settings, over all folds."""

    setup: Setup = field(repr=False)
    variant: Variant
    outcomes: Sequence[Outcome] = field(repr=False)
    encoding: Encoding = field(repr=False)
    crops: Sequence[Sequence[bytes]] = field(repr=False)
    """Each picture's faces as picture files, the most prominent first."""
    problems: Mapping[int, Problem] = field(repr=False)
    """By picture, why it gave no usable face."""

    @property
    def name(self) -> str:
        return " ".join([self.variant.name, *[str(self.setup.protocol)] * self.setup.is_step])

    @property
    def learnt(self) -> Learnt:
        """In the first split."""
        return self.outcomes[0].learnt

    @property
    def chosen(self) -> list[Mapping[str, float]]:
        """For each split, what fitting and tuning settled on."""
        return [outcome.learnt.chosen for outcome in self.outcomes]

    @property
    def names_people(self) -> bool:
        return self.units is not None and self.variant.recipe.task == "identity"

    @property
    def threshold(self) -> float | None:
        """The mean over the folds."""
        values = [each.threshold for each in self.outcomes if each.threshold is not None]
        return fmean(values) if values else None

    def scores(self, kind: str) -> np.ndarray:
        """All folds' scores of one kind, which is a field of `Outcome`."""
        return np.concatenate([getattr(outcome, kind) for outcome in self.outcomes])

    @cached_property
    def curve(self) -> ErrorCurve | None:
        """Of the similarity that accepts a name, which methods on the same features share."""
        return ErrorCurve.of(self.scores("genuine"), self.scores("impostor"))

    @cached_property
    def own_curve(self) -> ErrorCurve | None:
        return ErrorCurve.of(self.scores("own_genuine"), self.scores("own_impostor"))

    @property
    def equal_error_rate(self) -> float | None:
        return self.curve.equal_error_rate if self.curve else None

    def true_accepts(self, false_accepts: float) -> float | None:
        return self.curve.true_accepts(false_accepts) if self.curve else None

    @property
    def encoding_seconds(self) -> float:
        """For one picture: reading, detecting and encoding it."""
        return self.encoding.seconds

    @property
    def training_seconds(self) -> float:
        """For one fold."""
        return fmean(outcome.training_seconds for outcome in self.outcomes)

    @property
    def prediction_seconds(self) -> float:
        """For one face, once it is encoded."""
        return sum(outcome.prediction_seconds for outcome in self.outcomes) / len(self.trials)

    @cached_property
    def branches(self) -> dict[str, Tally]:
        names = dict.fromkeys(name for outcome in self.outcomes for name in outcome.branches)
        return {
            # A fold with one label has no fusion, and every branch would give that label too.
            name: Tally(
                [t for o in self.outcomes for t in o.branches.get(name, o.trials)], self.units
            )
            for name in names
        }

    @cached_property
    def groups(self) -> dict[str, Tally]:
        if (group_of := self.setup.groups) is None:
            return {}
        members: defaultdict[str, list[Trial]] = defaultdict(list)
        for trial in self.trials:
            group = group_of[trial.picture]
            mixed = self.units is None and group_of[trial.other or 0] != group
            members["(mixed)" if mixed else group].append(trial)
        return {g: Tally(members[g], self.units) for g in sorted(members, key=natural_order)}

    def acceptance(self, tally: Tally | None = None) -> dict[str, float | None]:
        """What `identify` would say at its threshold, to all of the pictures or to a group."""
        keys = ("enrolled_named", "enrolled_misnamed", "strangers_named")
        return {key: getattr(tally or self, key) if self.names_people else None for key in keys}

    def group_figures(self) -> list[dict[str, Any]]:
        figures = []
        for group, tally in self.groups.items():
            errors: dict[str, Any] = {"error_rate": None, "interval": None}
            if tally.known:
                low, high = tally.interval
                errors = {"error_rate": 1 - tally.accuracy, "interval": [1 - high, 1 - low]}
            counts = {"tested": tally.tested, "no_face": tally.no_face}
            figures.append({"group": group, **counts, **errors, **self.acceptance(tally)})
        return figures

    def describe(self) -> dict[str, Any]:
        """The form that JSON output takes."""
        ranks = RANKS if self.units is not None else ()
        return {
            "method": self.variant.method,
            "name": self.name,
            "protocol": str(self.setup.protocol),
            **self.to_dict(),
            "tested": self.tested,
            "no_face": self.no_face,
            "rank": {str(k): self.rank(k) for k in ranks},
            "equal_error_rate": self.equal_error_rate,
            "own_equal_error_rate": self.own_curve and self.own_curve.equal_error_rate,
            "true_accepts": {f"{rate:g}": self.true_accepts(rate) for rate in FALSE_ACCEPTS},
            "threshold": self.threshold,
            **self.acceptance(),
            "strangers": self.strangers,
            "training_seconds": self.training_seconds,
            "prediction_seconds": self.prediction_seconds,
            "encoding_seconds": self.encoding_seconds,
            "recipe": self.variant.to_dict(),
            "chosen": self.chosen,
            "branches": [{"method": name, **b.to_dict()} for name, b in self.branches.items()],
            "labels": {label: figures._asdict() for label, figures in self.labels.items()},
            "groups": self.group_figures(),
            "mistakes": [describe_trial(t, self.setup.items) for t in self.trials if t.mistaken],
        }


def describe_trial(trial: Trial, items: Sequence[Item]) -> dict[str, Any]:
    return {
        "fold": trial.fold + 1,
        "file": items[trial.picture].name,
        "label": trial.truth,
        "answer": trial.answer,
        "rank": trial.rank,
        "score": None if trial.score is None else round(trial.score, 4),
        "accepted": trial.accepted,
        "threshold": None if trial.threshold is None else round(trial.threshold, 4),
        "other_file": None if trial.other is None else items[trial.other].name,
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
