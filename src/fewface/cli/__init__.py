"""The command line. Commands import what is heavy only when they run."""

import io
import logging
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Any

import typer
from typer.core import TyperCommand

from fewface.cli import (
    calibrate,
    collection,
    detect,
    evaluate,
    export,
    galleries,
    identify,
    models,
    options,
    printing,
    reproduce,
    serve,
    verify,
    video,
)
from fewface.cli.process import tune_process
from fewface.core.errors import FewfaceError, UsageError


class _Command(TyperCommand):
    """Refuses an option that is given twice, since all but its last value would be dropped."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(args=list(args))[2]
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or option.is_flag or ctx.resilient_parsing):
                raise UsageError(f"{max(option.opts, key=len)} takes one value; give it once.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Recognise people and facial expressions from a few photos each, offline.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Name people": [galleries.train, identify.identify, verify.verify, video.video, serve.serve],
    "Sort a folder of photos": [
        collection.scan,
        collection.groups,
        collection.suggest,
        collection.search,
        collection.tag,
    ],
    "Change a gallery": [
        galleries.info,
        galleries.enroll,
        galleries.rename,
        galleries.move,
        galleries.forget,
    ],
    "Study and build": [
        detect.detect,
        evaluate.evaluate,
        reproduce.reproduce,
        calibrate.calibrate,
        export.export,
    ],
}
ON_A_DEVICE = {"train", "identify", "verify", "video", "serve", "scan", "search", "enroll"}
ON_A_DEVICE |= {"detect", "evaluate", "calibrate"}


def _with_device(command: Callable[..., None]) -> Callable[..., None]:
    """The same command with `--device`, which is a setting of the whole process."""

    @wraps(command)
    def run(*, device: str, **arguments: Any) -> None:
        from fewface.runtime.network import use_device

        use_device(device)
        command(**arguments)

    own = signature(command, eval_str=True)
    added = Parameter("device", Parameter.KEYWORD_ONLY, default="cpu", annotation=options.Device)
    vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), added])
    return run


for panel, commands in COMMANDS.items():
    for command in commands:
        listed = _with_device(command) if command.__name__ in ON_A_DEVICE else command
        app.command(cls=_Command, rich_help_panel=panel)(listed)
app.add_typer(models.app, name="models", rich_help_panel="Study and build")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        printing.say(f"fewface {version('fewface')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        printing.notice(record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    tune_process()
    log = logging.getLogger("fewface")
    log.handlers = [_Notices()]
    log.setLevel(logging.INFO)
    # Pillow warns of oddities that `read_picture` has dealt with or refused.
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(arguments, prog_name="fewface")
    except FewfaceError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        _fail(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.", 1)
    except MemoryError:
        _fail("There is not enough memory; use fewer --jobs, or fewer or smaller pictures.", 1)


def _fail(message: str, status: int) -> None:
    printing.notice(f"Error: {message}")
    sys.exit(status)
