"""`fewface evaluate`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewface.cli import options, printing
from fewface.core.cluster import running_on
from fewface.core.errors import UsageError
from fewface.core.parallel import Progress

if TYPE_CHECKING:
    from fewface.evaluation.summary import Evaluation
    from fewface.methods.recipe import Setting

MAX_PRINTED_LABELS = 20


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method", metavar="M,M...", help=f"Any of {options.METHOD_NAMES}. Default: auto."
    ),
]
Protocol = Annotated[
    str | None,
    typer.Option(
        metavar="P",
        help="first:K, random:K, kfold:N, leave-one-out, by-subject:N, open-set, test:DATA or "
        "pairs:FILE. first:1,2,3 tries each number of photos. Default: one that suits the data.",
    ),
]
Sweep = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=V1,V2...", help="Try each value of one setting, or of features."),
]
GroupBy = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Break errors down by a column of the list.")
]
Tables = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also write every table here as a CSV file.")
]
Figures = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also write every plot here as SVG and PNG.")
]


def evaluate(
    data: options.Data,
    methods: Methods = None,
    protocol: Protocol = None,
    report: options.Report = None,
    output_format: Annotated[
        Format, typer.Option("--format", help="How to print the results.")
    ] = Format.table,
    tables: Tables = None,
    figures: Figures = None,
    features: options.Features = None,
    task: options.Task = None,
    detector: options.Detector = "auto",
    settings: options.Settings = None,
    sweep: Sweep = None,
    group_by: GroupBy = None,
    false_match_rate: options.FalseMatchRate = 0.01,
    seed: options.Seed = 0,
    encoding: options.Encoding = None,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Measure which method works on your photos, and how well."""
    from fewface import evaluation
    from fewface.methods.recipe import parse_settings
    from fewface.report.csv_files import check_tables, table, write_tables
    from fewface.report.page import check_destination, check_folder

    if group_by and output_format == Format.csv and not (tables or report):
        raise UsageError("The CSV output has no groups; add --tables DIR, or use --format json.")
    if report:
        check_destination(report)
    if tables:
        check_tables(tables)
    if figures:
        check_folder(figures)
    with running_on(cluster), _step_bars() as progress:
        found = evaluation.evaluate(
            data,
            ",".join(methods or ["auto"]),
            protocol=protocol,
            features=features,
            task=task,
            detector=detector,
            settings=parse_settings(settings or []),
            sweep=_parse_sweep(sweep) if sweep else None,
            group_by=group_by,
            false_match_rate=false_match_rate,
            seed=seed,
            encoding=encoding,
            jobs=jobs,
            progress=progress,
        )

    for problem in found.problems:
        printing.notice(problem.reason)
    if output_format == Format.json:
        printing.print_json(found.to_dict(), indent=2)
    elif output_format == Format.csv:
        for row in table(found, "results"):
            printing.print_csv_row(row)
    else:
        _print_tables(found)
    for note in found.notes:
        (printing.say if output_format == Format.table else printing.notice)(f"Note: {note}")
    if tables:
        write_tables(found, tables)
        printing.notice(f"Wrote the tables into {tables}.")
    if report:
        from fewface.report.evaluation import write_report

        write_report(found, report)
        printing.notice(f"Wrote {report}.")
    if figures:
        from fewface.report.figures import write_figures

        written = write_figures(found, figures)
        printing.notice(f"Wrote {len(written) // 2} figures into {figures}, as SVG and PNG.")
        if not any(result.learnt.faces for result in found.results):
            printing.notice("For eigenfaces and Fisherfaces, add those methods, on pixels.")
    raise typer.Exit(found.some_input_failed)


def _parse_sweep(texts: list[str]) -> tuple[str, list[Setting]]:
    from fewface.methods.recipe import parse_value

    key, _, values = texts[0].partition("=")
    if len(texts) > 1 or not all(value.strip() for value in values.split(",")):
        raise UsageError("A sweep varies one setting; write one --sweep KEY=V1,V2.")
    return key.strip(), [parse_value(value) for value in values.split(",")]


@contextmanager
def _step_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A progress bar for each step in turn."""
    current: dict[str, Progress] = {}
    with ExitStack() as stack:

        def progress(step: str, done: int, total: int) -> None:
            if step not in current:
                stack.close()
                current.clear()
                current[step] = stack.enter_context(printing.progress_bar(step))
            current[step](done, total)

        yield progress


def _print_tables(found: Evaluation) -> None:
    from fewface.report import overview

    best = found.best
    shown = [
        (f"Protocol {found.protocol}", overview.accuracy_table(found)),
        ("When it may answer “unknown”", overview.acceptance_table(found)),
        ("Telling people apart, by features", overview.similarity_table(found)),
        ("What fitting and tuning chose", overview.chosen_table(found)),
        ("Time", overview.time_table(found)),
    ]
    if found.setup.data.task == "expression" and len(best.labels) <= MAX_PRINTED_LABELS:
        shown.append((f"By label, for {best.name}", overview.label_table(found, best)))
    if found.request.group_by:
        shown += [
            (f"By group, for {r.name}", overview.group_table(found, r)) for r in found.results
        ]
    for title, table in shown:
        if table:
            printing.say(title)
            printing.print_table(*table)
            printing.say()
    for sentence in found.verdict:
        printing.say(sentence)
