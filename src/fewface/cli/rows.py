"""Results that are printed a row at a time, as they come."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from rich.cells import cell_len

from fewface.cli import printing
from fewface.cli.options import Rows
from fewface.core.faces import REASONS

Record: TypeAlias = dict[str, Any]

BOX_COLUMNS = ("x", "y", "width", "height")
EXPRESSION_COLUMNS = ("expression_score", "expression_unsure")
MAX_WIDTH = 60


class Column(NamedTuple):
    """A column of a table."""

    title: str
    cell: Callable[[Record], object]
    examples: Iterable[str] = ()
    """Texts that it must have room for, since its width is settled before the first row."""


def status_of(record: Record) -> str:
    """What a table shows in place of a missing label or box."""
    return f"({record.get('status', 'unknown').replace('_', ' ')})"


def label_column(labels: Sequence[str]) -> Column:
    examples = [*(f"{label}?" for label in labels[:1000]), "(unknown)"]
    return Column("Label", lambda r: _marked(r) if r["label"] else status_of(r), examples)


def _marked(record: Record) -> str:
    return record["label"] + ("?" if record.get("unsure") else "")


def _expression(record: Record) -> str | None:
    found = record.get("expression")
    return found and f"{_marked(found)} {found['score']:.2f}"


def number_column(key: str, digits: int) -> Column:
    def cell(record: Record) -> str:
        return "" if record[key] is None else f"{record[key]:.{digits}f}"

    return Column(key.title(), cell, ["-0." + "0" * digits])


BOX = Column("Box", lambda r: r["box"] and "{},{} {}×{}".format(*r["box"]), ["0000,0000 000×000"])
EXPRESSION = Column("Expression", _expression, ["surprise? 0.00"])
REASON = Column("Reason", lambda record: REASONS.get(record["reason"]))


class RowPrinter:
    """Prints the header at once. In CSV, a box takes BOX_COLUMNS and an expression is its label."""

    def __init__(self, output_format: Rows, csv: Sequence[str], table: Sequence[Column]) -> None:
        self._format, self._csv, self._table = output_format, csv, table
        if output_format == Rows.csv:
            printing.print_csv_row(csv)
        elif output_format == Rows.table:
            widths = (max(map(cell_len, [each.title, *each.examples])) for each in table)
            self._widths = [min(width, MAX_WIDTH) for width in widths]
            printing.print_table_row([column.title for column in table], self._widths)

    def print(self, record: Record) -> None:
        if self._format == Rows.jsonl:
            printing.print_json(record)
        elif self._format == Rows.csv:
            cells = record | dict(zip(BOX_COLUMNS, record.get("box") or (), strict=False))
            expression = record.get("expression", {})
            cells |= {f"expression_{key}": value for key, value in expression.items()}
            cells["expression"] = expression.get("label")
            printing.print_csv_row(map(cells.get, self._csv))
        else:
            shown = (column.cell(record) for column in self._table)
            printing.print_table_row(["" if cell is None else cell for cell in shown], self._widths)

    def print_faces(self, whole: Record, faces: list[Record]) -> None:
        """JSON has one line for the whole, and the other formats a row for each of its faces."""
        if self._format == Rows.jsonl:
            self.print(whole | {"faces": faces})
        else:
            for face in faces:
                self.print(whole | face)
