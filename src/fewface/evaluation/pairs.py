"""Lists of pairs in LFW's format, decided by `verify`'s score."""

import re
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from fewface.core.errors import DataError
from fewface.core.text import label_key
from fewface.datasets import Item
from fewface.evaluation.trials import Outcome, Trial
from fewface.matching.judge import Judge
from fewface.pipeline.bulk import Encoded
from fewface.verification import pair_score

SAME, DIFFERENT = "same", "different"
FOLDS = 10
"""For a file that has none of its own."""
MAX_BYTES = 64 * 2**20
BEYOND_COSINES = 1.01


class Pair(NamedTuple):
    fold: int
    first: int
    second: int
    same: bool


def read_pairs(
    path: Path, items: Sequence[Item], encoding: str | None = None
) -> tuple[list[Item], list[Pair]]:
    """The pictures that the file names, and its pairs as rows among those."""
    lines = _lines(path, encoding)
    header = [int(cell) for cell in lines.pop(0)[1]] if lines and _are_numbers(lines[0][1]) else []
    numbered: defaultdict[tuple[str, int], list[Item]] = defaultdict(list)
    for item in items:
        if number := re.search(r"([0-9]{1,9})\D*$", PurePath(item.name).stem):
            numbered[label_key(item.label), int(number[1])].append(item)

    rows: dict[Item, int] = {}
    pairs = []
    for line, cells in lines:
        if len(cells) == 3:
            cells = [cells[0], cells[1], cells[0], cells[2]]
        if len(cells) != 4 or not _are_numbers(cells[1::2]):
            raise DataError(
                f"{path} line {line} is not a pair; write NAME 1 2, or NAME 1 OTHER 2, with tabs."
            )
        both = []
        for name, photo in (cells[:2], cells[2:]):
            found = numbered[label_key(name), int(photo)]
            if len(found) != 1:
                raise DataError(
                    f"{path} line {line} names picture {photo} of {name}, but {len(found) or 'no'} "
                    "file names of that label end in that number; check the data and the list."
                )
            both += found
        first, second = (rows.setdefault(item, len(rows)) for item in both)
        pairs.append(Pair(0, first, second, both[0].label == both[1].label))
    return list(rows), _in_folds(path, pairs, header)


def _lines(path: Path, encoding: str | None) -> list[tuple[int, list[str]]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is over the limit of {MAX_BYTES // 2**20} MiB; split it.")
        lines = path.read_text(encoding=encoding or "utf-8-sig").splitlines()
    except (UnicodeError, LookupError):
        raise DataError(
            f"{path} is not {encoding or 'UTF-8'} text; give a list of pairs like LFW's, "
            "and name any other encoding, as in `--encoding cp1252`."
        ) from None
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}; check the path.") from error
    # With tabs between the cells, a name may hold spaces.
    return [
        (number, [cell for cell in line.split("\t" if "\t" in line else None) if cell.strip()])
        for number, line in enumerate(map(str.strip, lines), 1)
        if line
    ]


def _are_numbers(cells: list[str]) -> bool:
    """One or two, as in the header and in a pair."""
    return len(cells) <= 2 and all(re.fullmatch(r" *[0-9]{1,9} *", cell) for cell in cells)


def _in_folds(path: Path, pairs: list[Pair], header: list[int]) -> list[Pair]:
    """The header gives the number of folds, if any, and then the pairs of each kind in a fold."""
    same = np.array([pair.same for pair in pairs], bool)
    if min(same.sum(), (~same).sum()) < 2:
        raise DataError(
            f"{path} needs two pairs of one person and two of different people; add some."
        )
    folds = header[0] if len(header) == 2 else 1
    if header and len(pairs) != (promised := 2 * folds * header[-1]):
        raise DataError(
            f"{path} holds {len(pairs):,} pairs where its first line promises {promised:,}; "
            "correct that line, or use a whole copy."
        )
    if folds > 1:
        fold_of = np.arange(len(pairs)) // (len(pairs) // folds)
    else:
        places = np.where(same, same.cumsum(), (~same).cumsum()) - 1
        fold_of = places % min(FOLDS, same.sum(), (~same).sum())
    return [pair._replace(fold=int(fold)) for pair, fold in zip(pairs, fold_of, strict=True)]


def run_pairs(judge: Judge, encoded: Sequence[Encoded], pairs: Sequence[Pair]) -> list[Outcome]:
    folds, same = np.array([p.fold for p in pairs]), np.array([p.same for p in pairs])
    scores, start = np.full(len(pairs), -np.inf), time.perf_counter()
    for row, pair in enumerate(pairs):
        first, second = encoded[pair.first].faces, encoded[pair.second].faces
        if first and second:
            scores[row] = pair_score(judge, np.stack([first[0].views[0], second[0].views[0]]))
    seconds, found = time.perf_counter() - start, np.isfinite(scores)

    outcomes = []
    for fold in range(folds.max() + 1):
        tested = folds == fold
        others = found & ~tested
        threshold = best_threshold(scores[others], same[others])
        rows = np.flatnonzero(tested).tolist()
        trials = [_decide(pairs[row], scores[row], threshold) for row in rows]
        genuine, impostor = scores[tested & same], scores[tested & ~same & found]
        share = seconds * tested.mean()
        outcomes.append(Outcome(trials, threshold, 0, share, {}, genuine, impostor, impostor))
    return outcomes


def _decide(pair: Pair, score: float, threshold: float) -> Trial:
    trial = Trial(pair.fold, pair.first, SAME if pair.same else DIFFERENT, other=pair.second)
    if score == -np.inf:
        return trial
    accepted = bool(score >= threshold)
    answer = SAME if accepted else DIFFERENT
    return trial._replace(answer=answer, score=float(score), accepted=accepted, threshold=threshold)


def best_threshold(scores: np.ndarray, same: np.ndarray) -> float:
    """The cut between cosines that decides most pairs rightly: of several, the middle one."""
    levels = np.concatenate([[-BEYOND_COSINES], np.unique(scores), [BEYOND_COSINES]])
    cuts = (levels[1:] + levels[:-1]) / 2
    right = np.searchsorted(np.sort(scores[~same]), cuts)
    right -= np.searchsorted(np.sort(scores[same]), cuts)
    best = cuts[right == right.max()]
    return float(best[len(best) // 2])
