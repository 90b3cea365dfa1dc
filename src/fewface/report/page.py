"""Pages from the templates. Whatever is put in one stays text."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fewface.core.errors import UsageError
from fewface.core.files import replacing


def render(template: str, **context: Any) -> str:
    """Fill a template, which extends base.html and may import the macros of parts.html."""
    environment = Environment(
        loader=PackageLoader("fewface.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = "{:.1%}".format
    return environment.get_template(template).render(version=version("fewface"), **context)


def check_destination(path: Path) -> None:
    """Call before the work: a slip of the hand must not replace a gallery or a photo."""
    if path.suffix.lower() not in {".html", ".htm"} or path.is_dir():
        raise UsageError(f"{path} is no name for a report; give a file name that ends in .html.")


def check_folder(folder: Path) -> None:
    if any(place.is_file() for place in (folder, *folder.parents)):
        raise UsageError(f"{folder} cannot be a folder, as a file is in the way; choose another.")


def write_page(path: Path, html: str) -> None:
    check_destination(path)
    with writing(path) as scratch:
        # File names that are not valid Unicode reach the page as lone surrogates.
        scratch.write_text(html, encoding="utf-8", errors="replace")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """`replacing`, with a sentence for a full disk or a folder that is closed."""
    try:
        with replacing(path) as scratch:
            yield scratch
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}; choose another place.") from error
