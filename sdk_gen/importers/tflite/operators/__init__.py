"""TFLite's operators. Each is a function with the operator's name, over the graph builder.

Inputs arrive as positional values, with None for one that is left out, and options as keywords in snake case. A
function may also ask for `output_count`, `is_quantised`, `custom`, which is a custom operator's own bytes, or the
file's records of its `results` and `intermediates`. Given a subgraph's index, `subgraph` makes a function from values
to values, and `operator_names` lists what is in it. The importer sees to quantisation, to the fused activation and to
each output's type. Where ONNX has the same operator, that one does the work.
"""

import inspect
from collections.abc import Callable, Sequence

from ....graph import Value
from . import arithmetic, control, detection, layers, making, movement, recurrent, segments, stablehlo
from .arithmetic import apply_activation

OPERATORS: dict[str, Callable[..., Value | Sequence[Value]]] = {
    name: function
    for module in (arithmetic, control, detection, layers, making, movement, recurrent, segments, stablehlo)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if name[0].isupper()
}

__all__ = ["OPERATORS", "apply_activation", "movement"]
