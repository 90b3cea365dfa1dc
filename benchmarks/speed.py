"""Time every feature through every interface, at two sizes, beside a peer or a floor.

python benchmarks/speed.py LFW [--rows NAME...] [--rival OTHER/bin/fewface]

Run it on an idle machine, with the packages of benchmarks/requirements.txt. It takes about 13
minutes on two cores. `--rival` also times another release's commands.
"""

import argparse
import csv
import logging
import os
import secrets
import shlex
import statistics
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from functools import cache, partial
from pathlib import Path

import httpx
from harness import CORES, print_machine, print_table, seconds
from workloads import FEATURES, LARGER, Inputs, dlib, floor, opencv

from fewface import FewfaceError

OURS = [sys.executable, "-m", "fewface"]
# The rows that are timed several times, in turns with their rivals: a name, and what is read.
RACES = {
    "lfw": ("1,000 LFW photos", lambda inputs: inputs.all_over_lfw(1000)),
    "jpeg": ("72 JPEGs of 12 megapixels", lambda inputs: inputs.phone_photos("jpg", 72)),
    "heic": (
        "72 tiled HEIC photos of 12 megapixels",
        lambda inputs: inputs.phone_photos("heic", 72),
    ),
}
# It takes a minute, so it runs only when it is asked for.
EXTRA = "dlib"
# Runs a command, and prints its own processor time, its workers', and the largest one's memory.
ACCOUNTING = """
import atexit, resource
from fewface.cli import main
def account():
    own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(sum(own[:2]), sum(workers[:2]), workers.ru_maxrss / 1024)
atexit.register(account)
main()
"""


def run(program, command, may_skip=False):
    """The output of a command. It must succeed, unless it `may_skip` some input."""
    ran = subprocess.run([*program, *shlex.split(command)], capture_output=True, text=True)
    if ran.returncode > may_skip or "Error: " in ran.stderr or "Traceback" in ran.stderr:
        raise RuntimeError(f"`{command}` failed:\n{ran.stderr[-2000:]}")
    return ran.stdout


def identify(program, gallery, folder):
    """How many faces it found. Every picture must get an answer."""
    output = run(program, f"identify {gallery} {folder} --format csv")
    rows = list(csv.DictReader(output.splitlines()))
    if len({row["file"] for row in rows}) != len(list(folder.iterdir())):
        raise RuntimeError(f"`identify` gave no row for some pictures in {folder}.")
    return sum(row["status"] != "no_face" for row in rows)


def race(name, inputs, rival, runs, with_dlib):
    """They run in turns, so that a busy spell of the machine falls on all of them."""
    work, make = RACES[name]
    folder, runners = make(inputs), {}
    for label, program in {"fewface": OURS, "The rival": rival}.items():
        if program:
            run(program, f"train {inputs.portraits(100)} -o '{label}' --force", may_skip=True)
            runners[label] = partial(identify, program, f"'{label}'", folder)
    runners.update([opencv(folder), floor(folder)])
    times, faces = {label: [] for label in runners}, {}
    for _ in range(runs):
        for label, runner in runners.items():
            times[label].append(seconds(lambda k=label, r=runner: faces.update({k: r()})))
    if with_dlib and name == "lfw":
        label, runner = dlib(folder)
        times[label] = [seconds(lambda: faces.update({label: runner()}))] * runs
    ours = times.pop("fewface")
    for label, theirs in times.items():
        ratios = [b / a for a, b in zip(ours, theirs, strict=True)]
        yield (
            f"`identify`, {work} ({faces['fewface']:,} faces)",
            f"{label} ({faces[label]:,} faces)",
            *(spread(each, "{:.1f}", " s") for each in (ours, theirs)),
            spread(ratios, "{:.2f}", "×"),
        )


def serial_share(inputs):
    """All that the parent process does counts as serial, its start too."""
    command = f"identify {inputs.people(100)} {inputs.all_over_lfw(1000)} --format csv --jobs 2"
    own, workers, memory = map(float, run([sys.executable, "-c", ACCOUNTING], command).split()[-3:])
    print(
        f"Naming 1,000 LFW photos, {own / (own + workers):.1%} of the processor time is serial "
        f"({own:.2f} s of {own + workers:.1f} s). A worker takes at most {memory:.0f} MiB.\n"
    )


def spread(values, form, unit):
    low, middle, high = (form.format(f(values)) for f in (min, statistics.median, max))
    return f"{middle}{unit} ({low}–{high})"


@contextmanager
def server():
    """A function that gives a client of a server for the gallery `g`, started at its first call."""
    started = []

    def client():
        if not started:
            token = secrets.token_urlsafe()
            started.append(
                process := subprocess.Popen(
                    [*OURS, "serve", "g", "--port", "0"],
                    env=os.environ | {"FEWFACE_TOKEN": token},
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    text=True,
                )
            )
            started.append(
                httpx.Client(
                    base_url=process.stdout.readline().strip().split("#")[0] + "api/",
                    headers={"Authorization": f"Bearer {token}"},
                    event_hooks={"response": [httpx.Response.raise_for_status]},
                    timeout=300,
                    trust_env=False,
                )
            )
            started[1].get("people")
        return started[1]

    try:
        yield client
    finally:
        if started:
            started[0].terminate()
            started[0].wait()


def through(interface, steps, rival):
    """Each step with its seconds, or with None where the interface lacks it."""
    timed = cache(seconds)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), server() as client:
        for step in steps():
            if interface == "http" and step.http:
                yield step, seconds(partial(step.http, client()))
            elif interface == "python" and step.python:
                yield step, seconds(step.python)
            elif interface == "against":
                yield step, timed(step.against[1])
            elif interface in {"command", "rival"}:
                try:
                    program = rival if interface == "rival" else OURS
                    yield step, seconds(partial(run, program, step.command, step.may_skip))
                except RuntimeError:
                    if interface == "command":
                        raise
                    yield step, None
            else:
                yield step, None


def feature(name, inputs, rival):
    make, smallest = FEATURES[name]
    rows = {}
    for size in sorted({smallest, LARGER * smallest}):
        steps, interfaces = partial(make, inputs, size), ["command", "python", "http", "against"]
        columns = [
            list(through(each, steps, rival)) for each in interfaces + ["rival"] * bool(rival)
        ]
        for number, cells in enumerate(zip(*columns, strict=True)):
            step, (command, python, http, against, *theirs) = cells[0][0], [t for _, t in cells]
            rows[number, size] = [
                step.work,
                *map(shown, (command, python, http)),
                f"{step.against[0]}: {shown(against)}",
                ratio(command, against),
                *(ratio(command, each) for each in theirs),
            ]
    return [rows[key] for key in sorted(rows)]


def shown(time):
    return "" if time is None else f"{time:.1f} s" if time >= 1 else f"{1000 * time:.0f} ms"


def ratio(ours, theirs):
    if theirs is None:
        return ""
    return f"{theirs / ours:.1f}× as fast" if ours < theirs else f"{ours / theirs:.1f}× the time"


def rows_of(names, measure, failed):
    """One that fails is reported, and does not cost the others their run."""
    for name in names:
        try:
            yield from measure(name)
        except (RuntimeError, httpx.HTTPError, FewfaceError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed.append(name)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lfw", type=Path, help="LFW's folder, with a subfolder per person")
    names = [*RACES, "serial", *FEATURES]
    parser.add_argument("--rows", nargs="+", choices=[*names, EXTRA], default=names)
    parser.add_argument("--rival", type=Path, help="another release's `fewface` program")
    parser.add_argument("--runs", type=int, default=5, help="for " + ", ".join(RACES))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs for later runs")
    options = parser.parse_args()
    rival, lfw = options.rival and [options.rival.absolute()], options.lfw.resolve()
    kept = options.keep and options.keep.resolve()
    logging.getLogger("fewface").setLevel(logging.ERROR)
    print_machine()
    failed = []
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        inputs = Inputs(lfw, kept or Path(scratch, "inputs"))
        if chosen := [name for name in RACES if name in options.rows]:
            print(f"Whole commands on {CORES} cores: medians of {options.runs}, and ranges.\n")
            how = {"rival": rival, "runs": options.runs, "with_dlib": EXTRA in options.rows}
            header = ["Work", "Against", "fewface", "Other", "As fast"]
            print_table(header, rows_of(chosen, partial(race, inputs=inputs, **how), failed))
        if "serial" in options.rows:
            serial_share(inputs)
        if chosen := [name for name in FEATURES if name in options.rows]:
            print("One run each. A command starts cold; Python and the server are running.\n")
            header = ["Work", "Command", "Python", "HTTP", "Against", "The command is"]
            rows = rows_of(chosen, partial(feature, inputs=inputs, rival=rival), failed)
            print_table(header + ["Against the rival"] * bool(rival), rows)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
