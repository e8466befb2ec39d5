"""Prints results, as text or JSON. Results go to standard output, and progress and errors to standard error."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import groupby

from rich import progress as bars
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from runtime_py.tensors import shape_text
from runtime_py.verification.checks import Check, Outcome, overall_outcome
from runtime_py.verification.reduced import percentage

from ..commands.bench import Timing
from ..commands.generate import Generated
from ..emit.escaping import printable
from ..facts import ModelFacts
from ..packages import PLATFORMS
from ..precision import Accuracy, TensorCost
from ..progress import Progress

_COLOURS = {Outcome.PASSED: "green", Outcome.FAILED: "bold red"}
_LAYERS_SHOWN = 5
Row = tuple[str, str | Text]


def _console(*, stderr: bool = False) -> Console:
    # Names from a model are text, never markup. A log file gets whole lines.
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 10_000
    return console


@contextmanager
def progress() -> Iterator[Progress]:
    """A terminal shows the current stage, with a bar if it has parts. A log gets a line for each stage."""
    console = _console(stderr=True)
    columns = bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False), _BarOfParts()
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as shown:

        def report(stage: str, done: int = 0, total: int | None = None) -> None:
            if not done:
                for task in shown.task_ids:
                    shown.remove_task(task)
                shown.add_task(printable(stage), total=total)
                if not console.is_terminal:
                    console.print(stage)
            shown.update(shown.task_ids[0], completed=done)

        yield report


class _BarOfParts(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Table:
        row = Table.grid(padding=(0, 1))
        if task.total is not None:
            columns = bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()
            row.add_row(*(column.render(task) for column in columns))
        return row


def show_error(message: str, as_json: bool) -> None:
    lines = "\n".join(map(printable, message.splitlines()))
    _console(stderr=True).print(Text.assemble(("error: ", "bold red"), lines), soft_wrap=True)
    if as_json:
        _print_json({"error": message})


def show_facts(facts: ModelFacts, as_json: bool) -> None:
    if as_json:
        _print_json(asdict(facts))
    else:
        _print_rows(
            [*_fact_rows(facts), ("Needs", ", ".join(facts.needs)), ("Optimization", facts.optimization)]
        )


def show_checks(checks: Sequence[Check], as_json: bool) -> None:
    if as_json:
        _print_json({"outcome": overall_outcome(checks), "checks": list(map(asdict, checks))})
    else:
        _print_rows([(check.subject, _check_text(check)) for check in checks])


def show_generated(result: Generated, as_json: bool) -> None:
    if as_json:
        _print_json({"outcome": overall_outcome(result.checks), **asdict(result)})
        return
    rows = list(_fact_rows(result.model))
    # A line for each subject, with its largest error, and one for each check that did not pass.
    for subject, group in groupby(result.checks, lambda check: check.subject):
        checks = sorted(group, key=lambda check: -(check.error or 0))
        passed = [check for check in checks if check.outcome == Outcome.PASSED]
        shown = [check for check in checks if check not in passed[1:]]
        rows += [("Verified", Text.assemble(f"{subject}: ", _check_text(check))) for check in shown]
    rows += [("Over budget", Text(library, "bold red")) for library in result.over_budget]
    rows += [("Warning", Text(warning, "yellow")) for warning in result.warnings]
    for path in result.written:
        step = f": {PLATFORMS[path.name].next_step}, as {path / 'README.md'} shows" if path.is_dir() else ""
        rows.append(("Next" if step else "Written", f"{path}{step}"))
    if not result.written:
        rows.append(("Written", f"nothing{_advice(result)}"))
    _print_rows(rows)


def _advice(result: Generated) -> str:
    accuracy = result.model.accuracy
    if accuracy and (accuracy.error or 0) > accuracy.max_error:
        return "; name the costliest layers with --keep-float, measure on realistic --inputs, or raise --max-error"
    return "" if result.over_budget else "; try realistic inputs with --range or --inputs, or --no-verify"


def show_timing(timing: Timing, as_json: bool) -> None:
    if as_json:
        _print_json(asdict(timing))
        return
    _print_rows(
        [
            *(
                ("Input", f"{printable(name)}  {shape_text(shape)}")
                for name, shape in timing.input_shapes.items()
            ),
            ("Runtime", f"{timing.instruction_set}, {timing.threads} thread{'s' * (timing.threads > 1)}"),
            ("Load", f"{timing.load_ms:.2f} ms"),
            (
                "Run",
                f"median {timing.median_ms:.3f} ms, 90th percentile {timing.p90_ms:.3f} ms, of {timing.runs}",
            ),
        ]
    )


def _fact_rows(facts: ModelFacts) -> Iterator[Row]:
    for label, tensors in (("Input", facts.inputs), ("Output", facts.outputs)):
        for tensor in tensors:
            layout = "" if tensor.layout == "unspecified" else f" {tensor.layout.upper()}"
            layout += f", scale {tensor.scale:g}, zero point {tensor.zero_point}" if tensor.scale else ""
            yield label, printable(f"{tensor.name}  {tensor.element_type} {shape_text(tensor.shape)}{layout}")
    if facts.source_operators:
        yield "Operators", _counts(facts.source_operators)
    yield "Slimmed to", _counts(facts.kernels)
    yield "Model file", decimal(facts.model_bytes)
    for library, size in facts.library_bytes.items():
        yield "Library", f"{decimal(size)}  {library}"
    memory = facts.working_memory_bytes
    yield (
        "Working memory",
        "depends on the inputs' sizes, which --shape fixes and --max-dim bounds"
        if memory is None
        else decimal(memory),
    )
    if facts.accuracy:
        yield from _accuracy_rows(facts.accuracy, facts.model_bytes)


def _accuracy_rows(accuracy: Accuracy, model_bytes: int) -> Iterator[Row]:
    share = model_bytes / accuracy.float_model_bytes
    yield (
        "Precision",
        f"{accuracy.precision}, {share:.2f} of the float file's {decimal(accuracy.float_model_bytes)}",
    )
    yield "Accuracy", f"against the float model, on {accuracy.measured_on} ({accuracy.samples})"
    for cost in accuracy.tensors:
        yield "Accuracy", printable(f"{cost.tensor}  {_cost_text(cost)}")
    for layer in accuracy.layers[:_LAYERS_SHOWN]:
        yield "Costliest layers", printable(f"{percentage(layer.error):7} {layer.layer}")


def _cost_text(cost: TensorCost) -> str:
    parts = []
    if cost.error is not None:
        parts.append(f"relative error {percentage(cost.error)}, largest {cost.largest_error:.2g}")
    if cost.same_top_choice is not None:
        parts.append(f"same top choice in {cost.same_top_choice:.0%}")
    if cost.unchanged is not None:
        parts.append(f"{percentage(cost.unchanged)} of its elements unchanged")
    return ", ".join(parts) or "not comparable: it is all zeros, or its shape has changed"


def _counts(counts: Mapping[str, int]) -> str:
    return printable(
        f"{sum(counts.values())}: " + ", ".join(f"{count} {name}" for name, count in counts.items())
    )


def _check_text(check: Check) -> Text:
    details = [
        f"largest error {check.error:.2g} (up to {check.tolerance:.2g} allowed)"
        if check.error is not None
        else "",
        f"in {check.tensor!r}" if check.tensor is not None else "",
    ]
    detail = "; ".join(filter(None, [" ".join(filter(None, details)), printable(check.note)]))
    return Text.assemble((check.outcome, _COLOURS.get(check.outcome, "yellow")), detail and f", {detail}")


def _print_rows(rows: Sequence[Row]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, group in groupby(rows, lambda row: row[0]):
        for index, (_, text) in enumerate(group):
            table.add_row("" if index else label, text)
    console = _console()
    with console.capture() as capture:
        console.print(table)
    encoding = console.encoding
    for line in capture.get().splitlines():
        print(line.rstrip().encode(encoding, "replace").decode(encoding))


def _print_json(document: object) -> None:
    print(json.dumps(document, indent=2, default=str))
