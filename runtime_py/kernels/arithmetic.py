"""Kernels that compute along whole axes."""

import numpy as np

from ..catalogue import ReduceMode
from ..tensors import Array


def elementwise(output: Array, input: Array) -> None:
    """Only passes its input on: the step's expression does the work."""
    output[...] = input.reshape(output.shape)


def matmul(output: Array, left: Array, right: Array) -> None:
    output[...] = left @ right


def reduce(output: Array, input: Array, *, mode: int) -> None:
    is_float, count = input.dtype.kind == "f", input.shape[1]
    lowest, highest = (
        (-np.inf, np.inf) if is_float else (np.iinfo(input.dtype).min, np.iinfo(input.dtype).max)
    )
    if mode == ReduceMode.MAXIMUM:
        output[...] = input.max(axis=1, initial=lowest)
    elif mode == ReduceMode.MINIMUM:
        output[...] = input.min(axis=1, initial=highest)
    else:
        sums = input.sum(axis=1, dtype=np.float64 if is_float else input.dtype)
        divisor = sums.dtype.type(count if mode == ReduceMode.MEAN else 1)
        output[...] = sums / divisor if is_float else (sums - np.fmod(sums, divisor)) // divisor


def scan(output: Array, input: Array, *, multiplies: int) -> None:
    output[...] = input.cumprod(axis=1) if multiplies else input.cumsum(axis=1)


def softmax(output: Array, input: Array) -> None:
    powers = np.exp(input - input.max(axis=1, keepdims=True))
    output[...] = powers / powers.sum(axis=1, keepdims=True)


def normalise(
    output: Array, input: Array, scale: Array, shift: Array, *, centres: int, epsilon: float
) -> None:
    rows = input.astype(np.float64)
    centred = rows - rows.mean(axis=1, keepdims=True) if centres else rows
    output[...] = centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + epsilon) * scale + shift


def byte_range(output: Array, input: Array) -> None:
    """The scale at which 255 steps span the input and zero, and how far below zero that range starts."""
    depth = 0 - input.min(initial=0)
    span = input.max(initial=0) + depth
    # The specification would divide zero by zero where every value is zero. This is onnxruntime's answer.
    output[...] = 1 if span == 0 else span / np.float32(255), depth


def iota(output: Array, *, start: int, step: int) -> None:
    output[...] = start + step * np.arange(len(output), dtype=np.int64)
