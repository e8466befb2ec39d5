"""Quantised layers at the edge of what an integer kernel or a narrow constant can hold, against onnxruntime."""

import numpy as np
import pytest
from support.engines import full_library, kernels_of, run_in_both
from support.models import ModelBuilder, assert_same_outputs, run_onnxruntime

import runtime_py
import sdk_gen

LOWEST = np.int8(-128)


def random_bytes(*shape):
    return np.random.default_rng(0).integers(-128, 128, shape).astype(np.int8)


def real_input(m, *shape, scale=0.1, zero_point=0):
    return m.DequantizeLinear(m.input(*shape, dtype=np.int8), scale, np.int8(zero_point))


def checked_kernels(source, *arrays, share=1e-5):
    inputs = {f"x{number}": array for number, array in enumerate(arrays)}
    model, expected = sdk_gen.slim(source), run_onnxruntime(source, inputs)
    for found in run_in_both(model, inputs):
        assert_same_outputs(found, expected, share)
    return kernels_of(model)


@pytest.mark.parametrize("operator", ["Mul", "MatMul"])
def test_a_row_with_a_far_smaller_scale_does_not_become_zeros(operator):
    m = ModelBuilder()
    weights = m.DequantizeLinear(random_bytes(2, 600), np.float32([1, 1e-7]), axis=0)
    x = np.float32([[0], [1e7]] if operator == "Mul" else [[0, 1e7]])
    checked_kernels(m.build(getattr(m, operator)(m.input(*x.shape), weights)), x)


def deep_product(depth):
    m = ModelBuilder()
    a, b = (real_input(m, *shape, scale=1.0, zero_point=LOWEST) for shape in ((1, depth), (depth, 2)))
    return m.build(m.MatMul(a, b))


def largest_operands(depth):
    return np.full((1, depth), 127, np.int8), np.full((depth, 2), 127, np.int8)


@pytest.mark.parametrize(("depth", "kernel"), [(33025, "conv_int8"), (33026, "matmul")])
def test_a_product_that_could_overflow_stays_float(depth, kernel):
    # A float32 sum of this many terms drifts, while an overflow would change its sign.
    assert kernel in checked_kernels(deep_product(depth), *largest_operands(depth), share=1e-3)


def test_an_open_depth_that_could_overflow_is_refused():
    data = sdk_gen.slim(deep_product("depth")).to_bytes()
    for library in (None, full_library()):
        with pytest.raises(runtime_py.Error, match="must not be this long"):
            runtime_py.Session(data, library=library).run(
                dict(zip(("x0", "x1"), largest_operands(33026), strict=True))
            )


def test_a_mean_that_could_overflow_stays_float():
    m = ModelBuilder()
    y = m.QuantizeLinear(m.ReduceMean(real_input(m, 3000, 3000)), 0.1, np.int8(0))
    assert "reduce" in checked_kernels(m.build(y), np.tile(np.int8([1, 2, 3]), (3000, 1000)))


def test_the_largest_of_nothing_is_the_lowest_step():
    m = ModelBuilder()
    y = m.QuantizeLinear(m.ReduceMax(real_input(m, 2, "count"), axes=[1]), 1.0, np.int8(3))
    checked_kernels(m.build(y), random_bytes(2, 0))


def test_a_long_softmax_counts_its_many_small_terms():
    m, x = ModelBuilder(), np.full((1, 250_000), -33, np.int8)
    x[0, 0] = 127
    y = m.QuantizeLinear(m.Softmax(real_input(m, *x.shape)), 1 / 256, LOWEST)
    assert checked_kernels(m.build(y), x) == ["softmax_int8"]


@pytest.mark.parametrize("scale", [1e-7, 1e-11])
def test_a_softmax_with_fine_steps(scale):
    m = ModelBuilder()
    y = m.QuantizeLinear(m.Softmax(real_input(m, 1, 50)), scale, LOWEST)
    checked_kernels(m.build(y), random_bytes(1, 50))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("operator", ["Mul", "MatMul"])
def test_a_scale_too_small_to_divide_by(operator):
    m, x = ModelBuilder(), random_bytes(4, 4)
    x[0] = 0
    y = getattr(m, operator)(real_input(m, 4, 4, scale=8.0), m.DequantizeLinear(random_bytes(4, 4), 2.0))
    checked_kernels(m.build(m.QuantizeLinear(y, 1e-38, np.int8(3))), x)


@pytest.mark.parametrize("batch", [1, 3])
def test_a_vector_times_matrices_with_a_scale_for_each_column(batch):
    m = ModelBuilder()
    scales, zeros = 0.02 + 0.01 * m.random(batch, 1, 5), random_bytes(batch, 1, 5) // 8
    a, b = (m.input(9, dtype=np.int8), 0.02, np.int8(3)), (random_bytes(batch, 9, 5), scales, zeros)
    assert "conv_int8" in checked_kernels(m.build(m.QLinearMatMul(*a, *b, 0.3, np.int8(0))), random_bytes(9))
