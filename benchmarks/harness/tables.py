"""Markdown tables, and figures held against their targets."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Target(NamedTuple):
    measure: str
    ratio: float
    limit: float


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns are padded, so that it reads in a terminal too."""
    cells = [[str(cell).replace("|", r"\|") for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def report_targets(targets: Sequence[Target]) -> int:
    """Prints them, and returns the exit status."""
    rows = [
        (measure, f"{ratio:.2f}", f"{limit:.2f}", "met" if ratio <= limit else "missed")
        for measure, ratio, limit in targets
    ]
    if rows:
        print("\n" + markdown_table(("Measure", "Ratio", "At most", "Target"), rows))
    return int(any(row[-1] == "missed" for row in rows))
