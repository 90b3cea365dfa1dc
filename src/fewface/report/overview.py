"""The tables that the terminal and the report both show, as text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fewface.evaluation.request import assignment
from fewface.evaluation.results import Result, Tally
from fewface.evaluation.summary import Evaluation
from fewface.methods.inspection import in_words

TAR_RATES = (0.01, 0.001)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def accuracy_table(evaluation: Evaluation) -> Table:
    """Each method, with a fusion's branches under it. For pairs, each kind of features."""
    percent, pairs = evaluation.percent, evaluation.setup.pairs
    leaders = {results[0].name for results in evaluation.rankings}
    against = {c.second: c for c in evaluation.comparisons if c.first in leaders}

    def cells(tally: Tally) -> list[str | None]:
        spread = None if tally.spread is None else f"±{percent(tally.spread)}"
        return [
            percent(tally.accuracy),
            _range(percent, tally.interval),
            spread,
            None if pairs else percent(tally.balanced_accuracy),
        ]

    groups = [[result] for result in evaluation.results]
    if pairs:
        # A method that found too few faces has no scores to share, but it still has a row.
        groups = evaluation.sharing_scores + [group for group in groups if not group[0].curve]
    rows = []
    for group in groups:
        result = group[0]
        standing = "best" if against else None
        if (comparison := against.get(result.name)) is not None:
            p = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
            standing = f"{'worse' if comparison.significant else 'within noise'}, {p}"
        name = f"{scores_name(group)} ({_methods(group)})" if len(group) > 1 else result.name
        rows.append([name, *cells(result), standing])
        rows += [[f"· {name} branch", *cells(b), ""] for name, b in result.branches.items()]
    if not against:
        rows = [[*row[:-1], None] for row in rows]
    return _table(["Method", "Accuracy", "95% interval", "Spread", "Balanced", "Standing"], rows)


def acceptance_table(evaluation: Evaluation) -> Table | None:
    """What each method says when it may answer “unknown”."""
    rows = [
        [result.name, *_percents(evaluation, list(result.acceptance().values()))]
        for result in evaluation.results
        if result.names_people
    ]
    return _table(["Method", "Named", "Misnamed", "Strangers named"], rows) if rows else None


def similarity_table(evaluation: Evaluation) -> Table | None:
    """How well the scores tell one person from another. Methods that share them share a row."""
    rows = []
    for group in evaluation.sharing_scores:
        first = group[0]
        shares = [first.equal_error_rate, *map(first.true_accepts, TAR_RATES)]
        figures = [f"{first.threshold:.3f}", *_percents(evaluation, shares)]
        rows.append([scores_name(group), *figures, _methods(group)])
    rates = [f"TAR at {100 * rate:g}%" for rate in TAR_RATES]
    return (
        _table(["Features", "Threshold", "Equal error", *rates, "Used by"], rows) if rows else None
    )


def scores_name(group: Sequence[Result]) -> str:
    """The features that results with the same scores have, and any setting of those."""
    recipe = group[0].variant.recipe
    own = [each for each in recipe.settings.items() if each[0] in recipe.encoder.settings]
    setup = group[0].setup
    return " ".join(
        [recipe.features, *map(assignment, own), *[str(setup.protocol)] * setup.is_step]
    )


def _methods(group: Sequence[Result]) -> str:
    return ", ".join(dict.fromkeys(result.variant.method for result in group))


def chosen_table(evaluation: Evaluation) -> Table | None:
    rows = [[r.name, in_words(r.chosen)] for r in evaluation.results if any(r.chosen)]
    return Table(["Method", "Chosen"], rows) if rows else None


def time_table(evaluation: Evaluation) -> Table:
    pairs = evaluation.setup.pairs
    rows = [
        [
            result.name,
            _duration(result.encoding_seconds),
            None if pairs else _duration(result.training_seconds),
            _duration(result.prediction_seconds),
        ]
        for result in evaluation.results
    ]
    last = "Comparing a pair" if pairs else "Predicting a face"
    return _table(["Method", "Encoding a picture", "Training a fold", last], rows)


def label_table(evaluation: Evaluation, result: Result) -> Table:
    rows = [
        [label, f"{each.trials:,}", *_percents(evaluation, [each.precision, each.recall])]
        for label, each in result.labels.items()
    ]
    return _table(["Label", "Trials", "Precision", "Recall"], rows)


def group_table(evaluation: Evaluation, result: Result) -> Table:
    rows = [
        [
            each["group"],
            f"{each['tested']:,}",
            *_percents(evaluation, [each["error_rate"]]),
            each["interval"] and _range(evaluation.percent, each["interval"]),
            *_percents(evaluation, [each[key] for key in result.acceptance()]),
        ]
        for each in result.group_figures()
    ]
    header = ["Tested", "Errors", "95% interval", "Named", "Misnamed", "Strangers named"]
    return _table([str(evaluation.request.group_by), *header], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[str | None]]) -> Table:
    """Without the columns that apply to no row."""
    kept = [i for i in range(len(header)) if any(row[i] is not None for row in rows)]
    return Table(
        [header[i] for i in kept],
        [["–" if (cell := row[i]) is None else cell for i in kept] for row in rows],
    )


def _percents(evaluation: Evaluation, rates: Sequence[float | None]) -> list[str | None]:
    return [None if rate is None else evaluation.percent(rate) for rate in rates]


def _range(percent: Callable[[float], str], interval: Sequence[float]) -> str:
    return f"{percent(interval[0])[:-1]}–{percent(interval[1])}"


def _duration(seconds: float) -> str:
    if seconds >= 0.1:
        return f"{seconds:.1f} s"
    return f"{1000 * seconds:.{0 if seconds >= 0.01 else 1 if seconds >= 0.001 else 2}f} ms"
