"""`calibrate`: from a network's file and labelled photos to a model's file."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

from fewface import datasets
from fewface.calibration import fitting
from fewface.calibration.held_out import Accuracy, accuracy_of, separation
from fewface.calibration.samples import Sampler, Samples, Steps, main_square
from fewface.calibration.wrapping import Embed, Preprocessing, Wrapper
from fewface.core.errors import DataError, UsageError, WeightsError
from fewface.core.files import write_file
from fewface.core.text import counted
from fewface.core.vectors import unit
from fewface.datasets import Item, pictures_in
from fewface.encoders.base import network_input
from fewface.encoders.model import METADATA_KEY, SFACE_NETWORK, Calibration, described, sface
from fewface.images.alignment import FACE_SIDE
from fewface.runtime import weights

PathLike = str | os.PathLike[str]

# Fewer people with two photos cannot show how high one stranger in ten thousand scores, and more
# than this many in all add only time.
LEAST_PEOPLE, MAX_PEOPLE, MAX_PHOTOS = 100, 4000, 6
# One person in so many is held out.
HELD_OUT = 5
# So many preprocessings are still tried on so many people.
ROUNDS = ((10, 30), (4, 120), (2, 400))
# In standard deviations, between one person's cosines and strangers'. Good networks reach 4 to 7.
LEAST_SEPARATION = 1.5


@dataclass(frozen=True)
class CalibrationReport:
    size: tuple[int, int]
    channels_last: bool
    preprocessing: Preprocessing
    length: int
    people: int
    """How many people it was fitted to."""
    accuracy: Accuracy
    sface: Accuracy
    """On the same held-out people."""


def calibrate(
    network: PathLike,
    data: PathLike,
    output: PathLike,
    *,
    unlabelled: Iterable[PathLike] = (),
    not_human: Iterable[PathLike] = (),
    encoding: str | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Steps = lambda step, done, total: None,
) -> CalibrationReport:
    """Write a face network with its calibration. The arguments are `fewface calibrate`'s.

    >>> calibrate("arcface.onnx", "lfw", "model.onnx").accuracy.pairs
    0.998
    """
    _check_can_write(path := Path(output), Path(network), force)
    wrapper, sampler = Wrapper(Path(network)), Sampler(jobs, progress)
    people = people_in(datasets.load(data, "identity", encoding).items)
    extra = photos_in(unlabelled), photos_in(not_human)
    for needed in (weights.YUNET, weights.SFACE):
        needed.fetch()
    held_out = people[::HELD_OUT]
    del people[::HELD_OUT]
    preprocessing = _best_preprocessing(wrapper, sampler, people)
    embed = wrapper.embedder(preprocessing)
    calibration = calibration_of(embed, sampler, people, *extra)

    own, by_sface = _apart(sampler.sharp("Held-out people", _with_sface(embed), held_out))
    accuracy, beside = accuracy_of(calibration, own), accuracy_of(sface().calibration, by_sface)
    model, facts = wrapper.wrapped(preprocessing), described(wrapper.size, calibration)
    facts["preprocessing"] = preprocessing._asdict()
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(facts)})
    write_file(path, model.SerializeToString())
    found = wrapper.size, wrapper.channels_last, preprocessing, calibration.nuisance.length
    return CalibrationReport(*found, len(people), accuracy, beside)


def calibration_of(
    embed: Embed,
    sampler: Sampler,
    people: list[list[Item]],
    unlabelled: Sequence[Item],
    not_human: Sequence[Item],
) -> Calibration:
    both = _with_sface(embed)
    sharp, sharp_by_sface = _apart(sampler.sharp("Labelled faces", both, people))
    if (usable := np.sum(np.bincount(sharp.people) > 1)) < LEAST_PEOPLE / 2:
        raise DataError(f"Only {usable} people have two photos with a face; give clearer photos.")
    spoilt, spoilt_by_sface = _apart(sampler.spoilt(both, people))
    by_sface = np.vstack([sharp_by_sface.raw[:, 0], spoilt_by_sface.raw[:, 0]])
    return fitting.fit(
        sharp,
        spoilt,
        sampler.boxed(embed, people[:: 1 + (len(people) > 2000)]),
        sampler.unlabelled("Unlabelled faces", embed, unlabelled),
        sampler.unlabelled("What is not human", embed, not_human),
        None if embed is sface_output else by_sface,
    )


def sface_output(square: Image.Image) -> np.ndarray:
    return SFACE_NETWORK(network_input(square, (FACE_SIDE, FACE_SIDE)))[0].ravel()


def _with_sface(embed: Embed) -> Embed:
    return lambda square: np.concatenate([embed(square), sface_output(square)])


def _apart(samples: Samples) -> tuple[Samples, Samples]:
    own, by_sface = np.split(samples.raw, [-sface().calibration.nuisance.length], axis=2)
    return samples._replace(raw=own), samples._replace(raw=by_sface)


def people_in(items: Iterable[Item]) -> list[list[Item]]:
    """Each person's first photos. Of too many people, those with the fewest are left out."""
    photos = defaultdict(list)
    for item in items:
        photos[item.label].append(item)
    if (several := sum(len(own) > 1 for own in photos.values())) < LEAST_PEOPLE:
        raise DataError(
            f"The data has {counted(several, 'person', 'people')} with two or more photos, and "
            f"calibrating needs {LEAST_PEOPLE}; give a larger set, such as LFW."
        )
    kept = set(sorted(photos, key=lambda label: len(photos[label]) < 2)[:MAX_PEOPLE])
    return [own[:MAX_PHOTOS] for label, own in photos.items() if label in kept]


def photos_in(folders: Iterable[PathLike]) -> list[Item]:
    items = []
    for folder in [folders] if isinstance(folders, str | os.PathLike) else folders:
        files = (
            list(pictures_in(Path(folder), lambda problem: None)) if Path(folder).is_dir() else []
        )
        if not files:
            raise DataError(f"{folder} is no folder of pictures; give another.")
        items += [Item(str(file), "", file) for file in files]
    return items


def _best_preprocessing(
    wrapper: Wrapper, sampler: Sampler, people: list[list[Item]]
) -> Preprocessing:
    """The one that best tells people apart. The channels' order shows only over many people."""

    def both(own: list[Item]) -> list[list[Image.Image]]:
        squares = [square for item in own[:2] for square in main_square(item.read())]
        return [squares] if len(squares) == 2 else []

    several = [own for own in people if len(own) > 1][: ROUNDS[-1][1]]
    pairs = sampler.each("Finding faces", both, several)
    if len(pairs) < ROUNDS[0][1]:
        raise DataError(
            f"Only {len(pairs)} people have two photos with a face; give clearer photos."
        )

    def tried(choice: Preprocessing, count: int) -> float:
        embed, step = wrapper.embedder(choice), "Trying {}, {}".format(*choice)
        raw = np.array(sampler.each(step, lambda pair: [list(map(embed, pair))], pairs[:count]))
        return separation(unit(raw)) if np.isfinite(raw).all() else 0

    results = dict.fromkeys(wrapper.choices, 0.0)
    for kept, count in ROUNDS:
        best = sorted(results, key=lambda choice: -results[choice])[:kept]
        results = {choice: tried(choice, count) for choice in best}
        if count >= len(pairs):
            break
    if max(results.values()) < LEAST_SEPARATION:
        raise WeightsError(
            f"{wrapper.path} does not tell these people apart, however its input is scaled; "
            "give a network that was trained to recognise aligned faces."
        )
    return max(results, key=results.__getitem__)


def _check_can_write(path: Path, network: Path, force: bool) -> None:
    """Checked first, since the work takes minutes."""
    if path.exists():
        is_model = path.is_file() and METADATA_KEY.encode() in path.read_bytes()
        if not is_model or (network.exists() and path.samefile(network)):
            raise UsageError(f"{path} is never replaced by a calibration; choose another name.")
        if not force:
            raise UsageError(
                f"{path} already exists, and galleries may need it; replace it with --force."
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"Cannot write in {path.parent}; choose another folder.")
