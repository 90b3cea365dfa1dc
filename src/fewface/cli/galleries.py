"""The commands that make, change and describe a gallery."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import fewface
from fewface.cli import collection, options, printing
from fewface.cli.options import Summary
from fewface.core.cluster import running_on
from fewface.core.errors import NotEnrolledError, UsageError
from fewface.core.faces import Box
from fewface.core.text import counted

if TYPE_CHECKING:
    from fewface.gallery import Gallery
    from fewface.matching.threshold import Threshold

Name = Annotated[str, typer.Argument(metavar="NAME", help="The person's name.")]


def open_for_naming(
    gallery: Path, rate: float, closed_set: bool, expression: str | None, jobs: int | None
) -> fewface.Recognizer:
    people = fewface.Recognizer(
        gallery, false_match_rate=rate, closed_set=closed_set, expression=expression, jobs=jobs
    )
    if (threshold := people.threshold) and threshold.caution:
        printing.notice(threshold.caution)
    return people


def train(
    data: options.Data,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="GALLERY", help="The file to write.")
    ],
    method: Annotated[str, typer.Option(help=f"One of {options.METHOD_NAMES}.")] = "auto",
    features: options.Features = None,
    task: options.Task = None,
    detector: options.Detector = "auto",
    settings: options.Settings = None,
    encoding: options.Encoding = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing gallery.")] = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Learn people, or expressions, from labelled photos."""
    from fewface.methods.recipe import parse_settings

    with running_on(cluster), printing.progress_bar("Learning") as progress:
        people = fewface.Recognizer.train(
            data,
            output,
            method=method,
            features=features,
            task=task,
            detector=detector,
            settings=parse_settings(settings or []),
            encoding=encoding,
            force=force,
            seed=seed,
            jobs=jobs,
            progress=progress,
        )
    assert people.enrolment is not None
    nouns = ("person", "people") if people.recipe.task == "identity" else ("label", "labels")
    photos = counted(len(people.enrolment.added), "photo")
    printing.say(f"Learnt {counted(len(people.labels), *nouns)} from {photos} into {output}.")
    if people.enrolment.repeated:
        printing.notice(f"Passed over {counted(people.enrolment.repeated, 'repeated photo')}.")
    raise typer.Exit(bool(people.enrolment.skipped))


def enroll(
    gallery: options.NewGallery,
    name: Name,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Pictures or folders.")
    ] = None,
    group: Annotated[
        list[int] | None, collection.ids("--group", "ID", "Name a scanned group.")
    ] = None,
    face: Annotated[
        list[int] | None, collection.ids("--face", "ID", "Name a scanned face.")
    ] = None,
    box: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="Take the face here, as `identify` prints its box."),
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Add a person to a gallery, or photos to a person."""
    from fewface.gallery import training

    if bool(group or face) == bool(paths) or (box and not paths):
        raise UsageError("Give either pictures, with --box if you like, or --group and --face.")
    if not paths:
        collection.name_faces(gallery, name, group or [], face or [], jobs)
        return
    chosen = None if box is None else _parse_box(box)
    with (
        training.started_if_absent(gallery, jobs) as people,
        printing.progress_bar("Enrolling") as progress,
    ):
        result = people.enroll(name, *paths, box=chosen, progress=progress)
    # A face that was moved from another name is no repeat to the user.
    repeats = max(result.repeated - len(result.moved), 0)
    added = counted(len(result.added) + result.repeated - repeats, "photo")
    printing.say(f"Added {added} of {name}{f'; {repeats:,} enrolled already' * bool(repeats)}.")
    raise typer.Exit(bool(result.skipped))


def _parse_box(text: str) -> Box:
    """From the table's `10,20 30×40`, JSON's `[10, 20, 30, 40]`, or `10,20,30,40`."""
    numbers = re.split(r"[\s,x×]+", text.strip("[]() "))
    if len(numbers) != 4 or not all(re.fullmatch("-?[0-9]{1,9}", each) for each in numbers):
        raise UsageError(f"“{text}” is not a box; write x,y,width,height in whole pixels.")
    return Box.of(list(map(int, numbers)))


def forget(
    gallery: options.Gallery,
    name: Name,
    photo: Annotated[
        int | None,
        typer.Option(metavar="ID", help="Erase only this photo; `info --photos` lists the ids."),
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Erase a person, and all that was learnt from them."""
    people = _open(gallery, jobs)
    if photo is None:
        printing.say(f"Forgot {name} ({counted(people.forget(name), 'photo')}).")
    elif photo in {each.id for each in people.photos(name)}:
        people.remove(photo)
        printing.say(f"Forgot photo {photo} of {name}.")
    else:
        raise NotEnrolledError(f"{name} has no photo {photo}; `info --photos` lists the ids.")


def move(
    gallery: options.Gallery,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who the photos really show.")],
    photos: Annotated[
        list[int],
        typer.Option("--photo", metavar="ID", help="As `info --photos` lists it. Repeatable."),
    ],
    jobs: options.Jobs = None,
) -> None:
    """Give enrolled photos to another person, who may be new."""
    _open(gallery, jobs).move(photos, name)
    printing.say(f"Moved {counted(len(set(photos)), 'photo')} to {name}.")


def rename(
    gallery: options.Gallery,
    name: Name,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    merge: Annotated[
        bool, typer.Option("--merge", help="Join the two if NEW_NAME is enrolled already.")
    ] = False,
    jobs: options.Jobs = None,
) -> None:
    """Change a person's name."""
    _open(gallery, jobs).rename(name, new_name, merge=merge)
    printing.say(f"Renamed {name} to {new_name}.")


def info(
    gallery: options.Gallery,
    list_photos: Annotated[bool, typer.Option("--photos", help="List every photo.")] = False,
    false_match_rate: options.FalseMatchRate = 0.01,
    output_format: options.SummaryFormat = Summary.table,
) -> None:
    """Check a gallery, and show its people, its method and its threshold."""
    people = fewface.Recognizer(gallery, false_match_rate=false_match_rate)
    version = people.gallery.check()
    recipe, threshold, photos = people.recipe, people.threshold, people.photos()
    counts = Counter(photo.label for photo in photos)
    labels = {label: counts[label] for label in people.labels}
    chosen = {}
    if (classifier := people.gallery.snapshot().matcher.classifier) is not None:
        from fewface.methods import inspection

        chosen = inspection.chosen(classifier)
    if output_format == Summary.json:
        summary = {"format": version, **recipe.to_dict(), "chosen": chosen, "labels": labels}
        summary["threshold"] = asdict(threshold) if threshold else None
        if list_photos:
            summary["photos"] = [photo._asdict() for photo in photos]
        printing.print_json(summary, indent=2)
        return
    sizes = f"{counted(len(labels), 'label')} and {counted(len(photos), 'photo')}"
    printing.say(f"{gallery}: {recipe.task} gallery of {sizes}, format {version}.")
    printing.say(recipe.describe())
    if recipe.settings:
        printing.say("Settings: " + " ".join(f"{k}={v}" for k, v in recipe.settings.items()))
    if chosen:
        printing.say(f"Fitting and tuning chose: {inspection.in_words([chosen])}.")
    if threshold:
        _explain(threshold)
    printing.say()
    if list_photos:
        printing.print_table(["Id", "Label", "File"], (photo[:3] for photo in photos))
    else:
        printing.print_table(["Label", "Photos"], labels.items())


def _open(gallery: Path, jobs: int | None) -> Gallery:
    from fewface.gallery import Gallery

    return Gallery(gallery, jobs)


def _explain(threshold: Threshold) -> None:
    rate = f"{100 * threshold.false_match_rate:g}%"
    evidence = "none, with fewer than two people"
    if threshold.evidence is not None:
        evidence = f"{threshold.evidence:.3f}, from how alike its own people score"
    printing.say(
        f"Threshold {threshold.value:.3f} for a sharp face, to name at most {rate} of strangers. "
        "It is the highest of:"
    )
    printing.say(f"  prior      {threshold.prior:.3f}, for a gallery of this size")
    printing.say(f"  evidence   {evidence}")
    if threshold.relatives is not None:
        printing.say(
            f"  relatives  {threshold.relatives:.3f}, from how its people's own photos score"
        )
    if threshold.caution:
        printing.say(threshold.caution)
