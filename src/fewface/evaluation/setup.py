"""What is the same for every method: the pictures, and their splits or pairs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fewface.core.errors import UsageError
from fewface.core.parallel import Progress
from fewface.core.text import label_key
from fewface.datasets import Dataset, Item
from fewface.evaluation.duplicates import find_originals, fingerprint, read_thumbnails
from fewface.evaluation.pairs import Pair, read_pairs
from fewface.evaluation.protocols import Pictures, Split, make_splits, settle
from fewface.evaluation.request import Request
from fewface.gallery.training import load_data, without_held_out
from fewface.matching.judge import DEFAULT_RATE
from fewface.pipeline.planning import Data

log = logging.getLogger("fewface")

# With fewer people than this, uncertainty is counted over pictures: the spread between so few
# people says too little.
LEAST_PEOPLE = 10


@dataclass
class Setup:
    """Making one splits the pictures without reading any, and refuses what cannot work."""

    request: Request
    data: Data
    """What the recipes are planned for: the pictures, less a separate test set."""
    pictures: Pictures
    pairs: Sequence[Pair] = ()
    fingerprint: str | None = None
    is_step: bool = False
    """Whether it is one of several numbers of photos per label."""

    def __post_init__(self) -> None:
        request, pictures = self.request, self.pictures
        self.groups = _groups(self.items, request.group_by)
        self.protocol = settle(request.protocol, pictures)
        self.steps: list[Setup] = [
            replace(self, request=replace(request, protocol=each), is_step=True)
            for each in self.protocol.steps
        ]
        self.splits: list[Split] = [split for step in self.steps for split in step.splits]
        if not self.steps:
            self.steps = [self]
            self.splits = [] if self.pairs else make_splits(self.protocol, pictures, request.seed)

    @property
    def items(self) -> Sequence[Item]:
        return self.pictures.items

    @cached_property
    def unit(self) -> str:
        """What uncertainty is counted over."""
        if self.pairs:
            return "pair"
        if self.pictures.subjects is not None:
            return "subject"
        people = len(np.unique(self.pictures.classes[self.tested]))
        return "person" if self.data.task == "identity" and people >= LEAST_PEOPLE else "picture"

    @property
    def units(self) -> np.ndarray | None:
        if self.pairs:
            return None
        return self.pictures.classes if self.unit == "person" else self.pictures.blocks

    @cached_property
    def tested(self) -> np.ndarray:
        return np.unique(np.concatenate([split.test for split in self.splits]))

    def on_both_sides(self, codes: np.ndarray) -> list[int]:
        """The test pictures that share their code with a training picture of the same split."""
        probes = [np.concatenate([split.test, split.strangers]) for split in self.splits]
        shared = (
            rows[np.isin(codes[rows], codes[split.train])].tolist()
            for rows, split in zip(probes, self.splits, strict=True)
        )
        return sorted({row for rows in shared for row in rows})


def set_up(request: Request) -> Setup:
    protocol, encoding = request.protocol, request.encoding
    data = load_data(request.data, request.task, encoding)
    is_pairs = protocol is not None and protocol.kind == "pairs"
    if request.false_match_rate != DEFAULT_RATE and (is_pairs or data.task != "identity"):
        cause = "Pairs choose their own threshold" if is_pairs else "Expressions have no strangers"
        raise UsageError(f"{cause}; leave out --false-match-rate.")
    if protocol and is_pairs:
        if data.task != "identity":
            raise UsageError("Pairs ask whether two faces are one person; leave out --task.")
        listed = Path(str(protocol.path)).expanduser()
        items, pairs = read_pairs(listed, data.dataset.items, encoding)
        pictures = Pictures(items, np.arange(len(items)), data.task)
        return Setup(request, replace(data, dataset=Dataset(items)), pictures, pairs)

    if protocol and (protocol.path or protocol.kind != "test"):
        data = replace(data, dataset=without_held_out(data.dataset))
    items = data.dataset.items
    if protocol and protocol.path:
        separate = load_data(Path(protocol.path).expanduser(), data.task, encoding)
        items = items + _as_tests(separate.dataset.items, items)
        problems = data.dataset.problems + separate.dataset.problems
        data = replace(data, dataset=replace(data.dataset, problems=problems))
        if separate.detector and request.detector == "auto":
            # The test set is a gallery, so the training faces must be cut as its crops were.
            request = replace(request, detector=separate.detector)

    pictures = Pictures(items, np.arange(len(items)), data.task)
    if request.task is None and data.task == "identity" and pictures.subjects is not None:
        log.warning("The labels are taken as people; for expressions, add `--task expression`.")
    return Setup(request, data, pictures)


def keep_copies_together(setup: Setup, jobs: int, progress: Progress) -> Setup:
    """Look for duplicates among the pictures, and split again."""
    labels = [item.label for item in setup.items]
    thumbnails = read_thumbnails(setup.items, jobs, progress)
    pictures = replace(setup.pictures, originals=find_originals(thumbnails, labels))
    return replace(setup, pictures=pictures, fingerprint=fingerprint(thumbnails, labels))


def _as_tests(items: Sequence[Item], training: Sequence[Item]) -> list[Item]:
    """Those that their own data set marks for testing, or else all, labelled in one spelling."""
    spellings = {label_key(item.label): item.label for item in training}
    return [
        replace(item, label=spellings.get(label_key(item.label), item.label), held_out=True)
        for item in [item for item in items if item.held_out] or items
    ]


def _groups(items: Sequence[Item], column: str | None) -> list[str] | None:
    if column is None:
        return None
    columns = dict.fromkeys(name for item in items for name in item.columns if name)
    if (key := column.strip().casefold()) not in columns:
        remedy = f"choose from {', '.join(columns)}" if columns else "give a CSV list that has it"
        raise UsageError(f"The data has no column “{column}”; {remedy}.")
    return [item.columns.get(key) or "(blank)" for item in items]
