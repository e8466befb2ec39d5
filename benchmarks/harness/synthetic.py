"""Models of any size, in the shapes that make a careless converter slow."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.models import ModelBuilder
from support.tflite import TfliteBuilder

_CHANNELS, _SIDE = 8, 4
_MATRIX_SIDE = 1500
_MATRIX_MEGABYTES = 4 * _MATRIX_SIDE**2 // 10**6


class Onnx:
    suffix = ".onnx"

    def __init__(self) -> None:
        self.builder = ModelBuilder()

    def image(self) -> Any:
        return self.builder.input(1, _CHANNELS, _SIDE, _SIDE)

    def row(self, length: int) -> Any:
        return self.builder.input(1, length)

    def conv(self, x: Any) -> Any:
        return self.builder.Conv(
            x, self.builder.random(_CHANNELS, _CHANNELS, 1, 1), self.builder.random(_CHANNELS)
        )

    def dense(self, x: Any, inputs: int, outputs: int) -> Any:
        return self.builder.MatMul(x, self.builder.random(inputs, outputs))

    def tanh(self, x: Any) -> Any:
        return self.builder.Tanh(x)

    def add(self, x: Any, y: Any) -> Any:
        return self.builder.Add(x, y)

    def concat(self, parts: list[Any]) -> Any:
        return self.builder.Concat(*parts, axis=1)

    def build(self, outputs: list[Any]) -> bytes:
        return bytes(self.builder.build(*outputs).SerializeToString())


class OpenOnnx(Onnx):
    def image(self) -> Any:
        return self.builder.input("batch", _CHANNELS, "height", "width")


class Tflite:
    suffix = ".tflite"

    def __init__(self) -> None:
        self.builder = TfliteBuilder()

    def image(self) -> Any:
        return self.builder.input(1, _SIDE, _SIDE, _CHANNELS)

    def row(self, length: int) -> Any:
        return self.builder.input(1, length)

    def conv(self, x: Any) -> Any:
        weights, bias = self.builder.random(_CHANNELS, 1, 1, _CHANNELS), self.builder.random(_CHANNELS)
        return self.builder.CONV_2D(x, weights, bias, options="Conv2D", stride_w=1, stride_h=1)

    def dense(self, x: Any, inputs: int, outputs: int) -> Any:
        return self.builder.FULLY_CONNECTED(
            x, self.builder.random(outputs, inputs), None, options="FullyConnected"
        )

    def tanh(self, x: Any) -> Any:
        return self.builder.TANH(x)

    def add(self, x: Any, y: Any) -> Any:
        return self.builder.ADD(x, y, options="Add")

    def concat(self, parts: list[Any]) -> Any:
        return self.builder.CONCATENATION(*parts, options="Concatenation", axis=3)

    def build(self, outputs: list[Any]) -> bytes:
        return bytes(self.builder.build(outputs))


Format = Onnx | Tflite
Recipe = Callable[[Format, int], list[Any]]

FORMATS: dict[str, type[Format]] = {"onnx": Onnx, "open-onnx": OpenOnnx, "tflite": Tflite}


def _chain(m: Format, nodes: int) -> list[Any]:
    x = m.image()
    for _ in range(nodes // 2):
        x = m.tanh(m.conv(x))
    return [x]


def _residual(m: Format, nodes: int) -> list[Any]:
    x = m.image()
    for _ in range(nodes // 4):
        x = m.add(x, m.conv(m.tanh(m.conv(x))))
    return [x]


def _outputs(m: Format, nodes: int) -> list[Any]:
    x = m.image()
    return [m.tanh(m.conv(x)) for _ in range(nodes // 2)]


def _taps(m: Format, nodes: int) -> list[Any]:
    """Every value of a chain is an output, and each is further from the only layer."""
    values = [m.conv(m.image())]
    for _ in range(nodes - 1):
        values.append(m.tanh(values[-1]))
    return values


def _fan(m: Format, nodes: int) -> list[Any]:
    return [m.concat(_outputs(m, nodes))]


def _skips(m: Format, nodes: int) -> list[Any]:
    """As in a U-Net, the first half's values all wait for the second half."""
    waiting = [m.image()]
    for _ in range(nodes // 3):
        waiting.append(m.conv(waiting[-1]))
    x = waiting.pop()
    while waiting:
        x = m.add(m.conv(x), waiting.pop())
    return [x]


def _matrices(m: Format, megabytes: int) -> list[Any]:
    x = m.row(_MATRIX_SIDE)
    for _ in range(megabytes // _MATRIX_MEGABYTES):
        x = m.tanh(m.dense(x, _MATRIX_SIDE, _MATRIX_SIDE))
    return [x]


def _one_matrix(m: Format, megabytes: int) -> list[Any]:
    return [m.dense(m.row(_MATRIX_SIDE), _MATRIX_SIDE, _MATRIX_SIDE * megabytes // _MATRIX_MEGABYTES)]


BY_NODES: dict[str, Recipe] = {
    "chain": _chain,
    "residual": _residual,
    "skips": _skips,
    "fan": _fan,
    "outputs": _outputs,
    "taps": _taps,
}
BY_MEGABYTES: dict[str, Recipe] = {"matrices": _matrices, "one-matrix": _one_matrix}


def write_model(folder: Path, shape: str, form: str, size: int) -> Path:
    m = FORMATS[form]()
    path = folder / f"model{m.suffix}"
    path.write_bytes(m.build((BY_NODES | BY_MEGABYTES)[shape](m, size)))
    return path
