"""The rows of a CSV list or an Excel workbook, as spreadsheets and people save them."""

import codecs
import csv
import datetime
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import ZipFile

from fewface.core.errors import DataError
from fewface.datasets.zips import MAX_MEMBER_BYTES, is_zip

_WORKBOOK_SUFFIXES = {".xlsx", ".xlsm"}
SPREADSHEET_SUFFIXES = _WORKBOOK_SUFFIXES | {".xls", ".xlsb", ".ods", ".numbers"}
_HEADERS = ({"path", "label"}, {"emotion", "pixels"})
_ONE_LINE_COLUMNS = ("path", "label", "subject")
_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 100
_MAX_HEADER_LENGTH = 2**16
_PICTURE_NAME = re.compile(r"\.(jpe?g|png|tiff?|p[gp]m|bmp|gif|webp|avif|hei[cf])\b", re.IGNORECASE)

Row = tuple[str, dict[str, str]]
"""A row's place, such as `list.csv line 4`, and its cells by lower-case heading."""


def read_rows(path: Path, encoding: str | None) -> Iterable[Row]:
    """Each row under the header that is not blank."""
    suffix = path.suffix.lower()
    if suffix in _WORKBOOK_SUFFIXES:
        return _workbook_rows(path)
    if suffix in SPREADSHEET_SUFFIXES:
        raise DataError(f"{path} is a kind of spreadsheet that is not read; save it as .xlsx.")
    return _text_rows(path, encoding)


def _as_header(path: Path, cells: Iterable[str]) -> list[str] | None:
    header = [cell.strip().casefold() for cell in cells]
    if not any(needed <= set(header) for needed in _HEADERS):
        return None
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise DataError(f"{path} has two columns named {min(twice)}; remove one.")
    return header


def _no_header(path: Path) -> DataError:
    return DataError(f"{path} has no header row; start the list with the columns path and label.")


def _by_heading(header: list[str], written: Sequence[str]) -> dict[str, str] | None:
    """None for a blank row, or for the header again, as where lists were joined."""
    cells = [cell.strip() for cell in written] + [""] * len(header)
    if not any(cells) or [cell.casefold() for cell in cells[: len(header)]] == header:
        return None
    return dict(zip(header, cells, strict=False))


def _text_rows(path: Path, encoding: str | None) -> Iterator[Row]:
    try:
        with path.open(encoding=_marked_encoding(path) or encoding or "utf-8", newline="") as file:
            yield from _csv_rows(path, file)
    except UnicodeError:
        raise DataError(
            f"{path} is not {encoding or 'UTF-8'} text; if it is a list, save it as “CSV UTF-8” "
            "or give its encoding, such as --encoding cp1252 for Windows in America or Western "
            "Europe."
        ) from None
    except (csv.Error, OSError) as error:
        raise DataError(f"Cannot read {path} as a CSV list ({error}); check the file.") from error


def _marked_encoding(path: Path) -> str | None:
    """The encoding that the file declares by a byte order mark, as Excel's Unicode files do."""
    with path.open("rb") as file:
        start = file.read(len(codecs.BOM_UTF8))
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if start == codecs.BOM_UTF8 else None


def _csv_rows(path: Path, file: TextIO) -> Iterator[Row]:
    header_line, delimiter, header = _find_header(path, file)
    at_end = False

    def lines() -> Iterator[str]:
        nonlocal at_end
        yield from file
        at_end = True

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    while True:
        place = f"{path} line {header_line + reader.line_num + 1}"
        unclosed = DataError(f"{place} has an unclosed quote; close or remove it.")
        try:
            cells = next(reader, None)
        except csv.Error as error:
            # In a long list the quoted cell outgrows the reader's limit before the file ends.
            if place != f"{path} line {header_line + reader.line_num}":
                raise unclosed from error
            raise
        if cells is None:
            return
        # The reader looks past the last line only from inside a quote.
        if at_end or _holds_other_rows(cells, header, delimiter):
            raise unclosed
        if any(cell.strip() for cell in cells[len(header) :]):
            raise DataError(
                f"{place} has more cells than the header; "
                f"put quotes around text that contains {delimiter!r}."
            )
        if row := _by_heading(header, cells):
            yield place, row


def _holds_other_rows(cells: list[str], header: list[str], delimiter: str) -> bool:
    """Whether a stray quote ran on to a later one. A note may truly have several lines."""
    for heading, cell in zip(header, cells, strict=False):
        if "\n" not in cell and "\r" not in cell:
            continue
        if heading in _ONE_LINE_COLUMNS and delimiter in cell:
            return True
        for line in cell.splitlines()[1:]:
            swallowed = dict(zip(header, line.split(delimiter), strict=False))
            is_as_long = len(swallowed) == len(header) and re.search(r"\w[/\\]\w", line)
            if len(swallowed) > 1 and (is_as_long or _PICTURE_NAME.search(line)):
                return True
    return False


def _find_header(path: Path, file: TextIO) -> tuple[int, str, list[str]]:
    """Read up to the header. The delimiter is the one under which its columns appear."""
    lines = iter(lambda: file.readline(_MAX_HEADER_LENGTH), "")
    for number, line in enumerate(islice(lines, _MAX_TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if header := _as_header(path, cells):
                return number, delimiter, header
    raise _no_header(path)


def _workbook_rows(path: Path) -> list[Row]:
    """The rows of the one sheet that has the header."""
    import openpyxl

    try:
        if not is_zip(path):
            raise ValueError("it is another kind of file, or has a password")
        with ZipFile(path) as archive:
            if sum(info.file_size for info in archive.infolist()) > MAX_MEMBER_BYTES:
                raise DataError(f"{path} is over the limit of 1 GiB unpacked; save it as CSV.")
        # openpyxl warns of styles and extensions that it drops, which matter only when saving.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheets = {sheet.title: _sheet_rows(path, sheet) for sheet in book.worksheets}
    except DataError:
        raise
    except Exception as error:
        # The errors of openpyxl, and of the zip and XML readers under it, share no narrower base.
        raise DataError(f"Cannot read {path} as a workbook ({error}); save it anew.") from error
    lists = {title: rows for title, rows in sheets.items() if rows is not None}
    if not lists:
        raise _no_header(path)
    if len(lists) > 1:
        raise DataError(f"{path} has a list on each of {' and '.join(lists)}; keep only one.")
    return lists.popitem()[1]


def _sheet_rows(path: Path, sheet: Any) -> list[Row] | None:
    # Some programs declare too small a size, and the rows past it would be dropped.
    sheet.reset_dimensions()
    lines = enumerate(([_as_shown(cell) for cell in cells] for cells in sheet.iter_rows()), 1)
    headers = (_as_header(path, cells) for _, cells in islice(lines, _MAX_TITLE_LINES))
    if not (header := next(filter(None, headers), None)):
        return None
    rows = ((f"{path} row {number}", _by_heading(header, cells)) for number, cells in lines)
    return [(place, row) for place, row in rows if row]


def _as_shown(cell: Any) -> str:
    """A cell as Excel shows it, so 7 under the format 000 is 007. An error like #N/A is blank."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, int | float) and value == int(value):
        padded = re.fullmatch("0+", cell.number_format)
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    return str(value)
