"""What each optimisation level does, and the graphs on which fusing goes wrong."""

import numpy as np
import pytest
from support.engines import assert_matches_onnxruntime, expressions_of, kernels_of
from support.models import ModelBuilder

from sdk_gen.model import program_of

LEVELS = ("none", "basic", "extended", "all")


def conv(m, x, channels=4, **attributes):
    return m.Conv(x, m.random(channels, 4, 3, 3) / 4, m.random(channels), **{"pads": [1] * 4} | attributes)


def batch_norm(m, x):
    return m.BatchNormalization(x, m.random(4), m.random(4), m.random(4), m.random(4) + 1.5)


def test_each_level_does_more_than_the_last():
    m = ModelBuilder()
    x = m.Relu(batch_norm(m, conv(m, m.Pad(m.input(1, 4, 8, 8), [0, 0, 1, 1] * 2), pads=[0] * 4)))
    m.Exp(x)
    y = m.HardSwish(m.Add(batch_norm(m, conv(m, x)), x))
    source = m.build(m.GlobalAveragePool(m.Add(m.Sigmoid(y), m.Sigmoid(y))))
    models = [assert_matches_onnxruntime(source, optimization=level) for level in LEVELS]
    steps = [len(kernels_of(model)) for model in models]
    arenas = [program_of(model).sizes[program_of(model).arena_size] for model in models]
    assert steps == sorted(set(steps), reverse=True)
    assert arenas[0] > 2 * arenas[1]
    assert kernels_of(models[-1]) == ["copy", "conv", "conv", "reduce"]


def test_concatenating_channels_costs_no_copy():
    m = ModelBuilder()
    x = m.input(1, 4, 8, 8)
    source = m.build(m.GlobalAveragePool(conv(m, m.Concat(conv(m, x, 1), m.Tanh(conv(m, x, 3)), axis=1))))
    assert kernels_of(assert_matches_onnxruntime(source)) == ["copy", "conv", "conv", "conv", "reduce"]


def test_equal_weights_are_stored_once():
    m = ModelBuilder()
    weights = m.random(64, 64)
    model = assert_matches_onnxruntime(m.build(m.MatMul(m.MatMul(m.input(1, 64), weights), weights.copy())))
    assert program_of(model).weights_size < 1.1 * weights.nbytes


def shared_weights(m, x):
    weights = m.weight(m.random(4, 4, 1, 1))
    return [batch_norm(m, m.Conv(x, weights)), m.Conv(m.Neg(x), weights)]


def middle_is_an_output(m, x):
    y = conv(m, x)
    z = batch_norm(m, y)
    return [y, z, m.Relu(z)]


def doubled(m, x):
    y = conv(m, x)
    return [m.Add(y, y)]


def same_part_twice(m, x):
    y = conv(m, x)
    return [m.Concat(y, y, axis=1), m.Concat(x, y, axis=2)]


def long_chain(m, x):
    x = conv(m, x)
    for index in range(20):
        x = m.Tanh(m.Add(x, m.random(4, 1, 1) if index % 2 else m.input(1, 4, 6, 6)))
    return [x]


def rounded_by_adding(m, x):
    return m.Sub(m.Add(x, 1.5 * 2**23), 1.5 * 2**23)


TRAPS = {
    **{
        trap.__name__: trap
        for trap in (shared_weights, middle_is_an_output, doubled, same_part_twice, long_chain)
    },
    "zeros before a max pool": lambda m, x: [
        m.MaxPool(m.Pad(m.Neg(m.Abs(x)), [0, 0, 1, 1] * 2), kernel_shape=[2, 2])
    ],
    "ones before a convolution": lambda m, x: [conv(m, m.Pad(x, [0, 0, 1, 1] * 2, 1.0))],
    "crop before a convolution": lambda m, x: [conv(m, m.Pad(x, [0, 0, -1, 1, 0, 0, 2, -2]))],
    "padded channels": lambda m, x: [m.Conv(m.Pad(x, [0, 1, 1, 1] * 2), m.random(2, 6, 3, 3))],
    "shift before padding": lambda m, x: [conv(m, batch_norm(m, x))],
    "scale after a clamp": lambda m, x: [batch_norm(m, m.Relu(conv(m, x)))],
    "scale after a residual": lambda m, x: [batch_norm(m, m.Add(conv(m, x), m.Relu(conv(m, x))))],
    "residual after a clamp": lambda m, x: [m.Add(m.Relu(conv(m, x)), m.Relu(conv(m, x)))],
    "clamps that do not overlap": lambda m, x: [m.Clip(m.Clip(conv(m, x), 1.0, 2.0), -1.0, 0.5)],
    "constant minus convolution": lambda m, x: [m.Sub(m.random(4, 1, 1), conv(m, x))],
    "scale along the width": lambda m, x: [m.Mul(conv(m, x, 6), m.random(6))],
    "scale that broadcasts": lambda m, x: [m.Mul(conv(m, x, 1), m.random(5, 1, 1))],
    "clamp by channel": lambda m, x: [m.Max(conv(m, x), m.random(4, 1, 1))],
    "rounding after a convolution": lambda m, x: [rounded_by_adding(m, conv(m, x))],
    "rounding beside a gate": lambda m, x: [m.Mul(rounded_by_adding(m, x), m.Sigmoid(x))],
    "rounding inside a gate": lambda m, x: [m.Mul(x, m.Sigmoid(rounded_by_adding(m, x)))],
    "squeeze and excite": lambda m, x: [m.Mul(x, m.Sigmoid(conv(m, m.GlobalAveragePool(x))))],
}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", TRAPS)
def test_trap(name, level):
    m = ModelBuilder()
    assert_matches_onnxruntime(m.build(*TRAPS[name](m, m.input(1, 4, 6, 6))), optimization=level)


def relu6_of(m, x, shift=3.0, high=6.0):
    return m.Clip(m.Add(x, shift), 0.0, high)


def erf_gate(m, x, root=1.4142135, one=1.0):
    return m.Add(m.Erf(m.Div(x, root)), one)


def tanh_gate(m, x, cubic=0.044715):
    return m.Add(1.0, m.Tanh(m.Mul(0.7978846, m.Add(x, m.Mul(cubic, m.Pow(x, 3.0))))))


def with_its_gate(m, x, gate):
    return [m.Mul(x, gate), m.Neg(gate)]


# What to build, and the expressions that it should become.
ARITHMETIC = {
    "hard-swish": (lambda m, x: m.HardSwish(x), "hard_swish"),
    "hard-swish, divided last": (lambda m, x: m.Div(m.Mul(x, relu6_of(m, x)), 6.0), "hard_swish"),
    "hard-swish, divided first": (lambda m, x: m.Mul(m.Div(relu6_of(m, x), 6.0), x), "hard_swish"),
    "hard-swish, roughly": (lambda m, x: m.Mul(m.Mul(x, relu6_of(m, x)), 0.16667), "hard_swish"),
    "hard-swish by its gate": (lambda m, x: m.Mul(x, m.HardSigmoid(x, alpha=0.1666667)), "hard_swish"),
    "hard-swish, scaled and shifted": (lambda m, x: m.Add(m.Mul(-1.7, m.HardSwish(x)), 0.3), "hard_swish"),
    "hard-swish, shifted and scaled": (
        lambda m, x: m.Mul(m.Sub(2.0, m.HardSwish(x)), 3.0),
        "hard_swish multiply",
    ),
    "hard-swish of another slope": (lambda m, x: m.Mul(x, m.HardSigmoid(x)), "hard_sigmoid multiply"),
    "hard-swish of another shift": (lambda m, x: m.Mul(x, relu6_of(m, x, 3.001)), "add clamp multiply"),
    "hard-swish of another limit": (lambda m, x: m.Mul(x, relu6_of(m, x, high=5.0)), "add clamp multiply"),
    "hard-swish of a raised gate": (
        lambda m, x: m.Mul(x, m.Add(relu6_of(m, x), 1.0)),
        "add clamp add multiply",
    ),
    "hard-swish of a shifted value": (
        lambda m, x: m.Mul(m.Add(x, 1.0), relu6_of(m, x)),
        "add clamp add multiply",
    ),
    "hard-swish whose gate is shared": (
        lambda m, x: with_its_gate(m, x, relu6_of(m, x)),
        "add clamp, multiply, multiply",
    ),
    "hard-swish that is an output": (lambda m, x: [y := m.HardSwish(x), m.Add(y, 1.0)], "hard_swish, add"),
    "hard-sigmoid": (lambda m, x: m.HardSigmoid(x), "hard_sigmoid"),
    "hard-sigmoid of other limits": (
        lambda m, x: m.Clip(m.Add(m.Mul(x, 0.2), 0.5), 0.0, 2.0),
        "multiply_add clamp",
    ),
    "swish": (lambda m, x: m.Mul(m.Sigmoid(x), x), "swish"),
    "swish with a slope": (lambda m, x: m.Mul(x, m.Sigmoid(m.Mul(x, 1.702))), "swish"),
    "swish, scaled": (lambda m, x: m.Mul(m.Mul(x, 3.0), m.Sigmoid(x)), "swish multiply"),
    "swish with an offset": (lambda m, x: m.Mul(x, m.Sigmoid(m.Add(x, 1.0))), "add sigmoid multiply"),
    "swish of another value": (lambda m, x: m.Mul(x, m.Sigmoid(m.Abs(x))), "abs sigmoid multiply"),
    "swish whose gate is an output": (lambda m, x: [y := m.Sigmoid(x), m.Mul(x, y)], "sigmoid, multiply"),
    "gelu": (lambda m, x: m.Gelu(x), "gelu"),
    "gelu, halved last": (lambda m, x: m.Mul(m.Mul(x, erf_gate(m, x)), 0.5), "gelu"),
    "gelu, with its gate halved": (lambda m, x: m.Mul(x, m.Mul(0.5, erf_gate(m, x))), "gelu"),
    "gelu, never halved": (lambda m, x: m.Mul(x, erf_gate(m, x)), "gelu multiply"),
    "gelu of another root": (lambda m, x: m.Mul(x, erf_gate(m, x, root=1.41)), "divide erf add multiply"),
    "gelu of another gate": (lambda m, x: m.Mul(x, erf_gate(m, x, one=2.0)), "divide erf add multiply"),
    "gelu by tanh": (lambda m, x: m.Gelu(x, approximate="tanh"), "gelu_tanh"),
    "gelu by tanh and a power": (lambda m, x: m.Mul(m.Mul(0.5, x), tanh_gate(m, x)), "gelu_tanh"),
    "gelu of another cubic": (
        lambda m, x: m.Mul(x, tanh_gate(m, x, 0.04)),
        "power multiply_add multiply tanh add multiply",
    ),
    "multiply-add": (lambda m, x: m.Add(x, m.Mul(x, m.random(50))), "multiply_add"),
    "product that is an output": (lambda m, x: [y := m.Mul(x, x), m.Add(y, 1.0)], "multiply, add"),
    "product added to itself": (lambda m, x: m.Add(y := m.Mul(x, x), y), "multiply add"),
    "product that is broadcast": (lambda m, x: m.Add(x, m.Mul(m.input(50), 3.0)), "multiply, add"),
    "division by a power of two": (lambda m, x: m.Div(x, -0.25), "multiply"),
    "division by another number": (
        lambda m, x: m.Floor(m.Div(m.Mul(m.Round(x), 41.0), 41.0)),
        "round multiply divide floor",
    ),
    "division of a number": (lambda m, x: m.Div(2.0, m.Exp(x)), "exp divide"),
}


def build_from(m, outputs):
    return m.build(*([outputs] if isinstance(outputs, str) else outputs))


def spelt_out(model):
    return ", ".join(map(" ".join, expressions_of(model)))


@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic_is_recognised_only_where_it_is_the_same(name):
    m, (build, expected) = ModelBuilder(opset=20), ARITHMETIC[name]
    # The product spreads the inputs past every activation's bends.
    x = m.MatMul(m.input(4, 8), m.random(8, 50) * 2)
    model = assert_matches_onnxruntime(
        build_from(m, build(m, m.Reshape(m.Concat(x, x, axis=0), [2, 4, 50]))), share=1e-6
    )
    assert spelt_out(model) == expected


def test_activations_in_float64_stay_written_out():
    m = ModelBuilder()
    x = m.input(9, dtype=np.float64)
    model = assert_matches_onnxruntime(m.build(m.Add(m.Mul(x, m.Sigmoid(x)), x)), share=1e-12)
    assert spelt_out(model) == "sigmoid multiply add"


def test_a_quantised_activation_is_still_a_table():
    m, zero = ModelBuilder(), np.int8(3)
    x = m.DequantizeLinear(m.input(300, dtype=np.int8), 0.9, zero)
    model = assert_matches_onnxruntime(m.build(m.QuantizeLinear(m.HardSwish(x), 0.07, zero)))
    assert kernels_of(model) == ["lookup"]


def unpadded(m, x, **attributes):
    return m.Conv(x, m.random(6, 4 // attributes.get("group", 1), 2, 3), m.random(6), **attributes)


def transposed(m, x, taps=2, **attributes):
    return m.ConvTranspose(
        x, m.random(4, 4 // attributes.get("group", 1), taps, taps), strides=[2, 2], **attributes
    )


def scaled(m, x):
    return m.Mul(x, m.random(4, 1, 1))


FOLDS = {
    "batch norm before a layer": (lambda m, x: unpadded(m, batch_norm(m, m.Relu(conv(m, x)))), ""),
    "batch norm before groups": (lambda m, x: unpadded(m, batch_norm(m, m.Relu(conv(m, x))), group=2), ""),
    "batch norm after a hard-swish": (
        lambda m, x: unpadded(m, batch_norm(m, m.HardSwish(conv(m, x)))),
        "hard_swish",
    ),
    "batch norm before padding": (lambda m, x: conv(m, batch_norm(m, m.Relu(conv(m, x)))), "multiply_add"),
    "batch norm before one pad": (
        lambda m, x: unpadded(m, batch_norm(m, m.Relu(conv(m, x))), pads=[0, 0, 0, 1]),
        "multiply_add",
    ),
    "scale before padding": (lambda m, x: conv(m, scaled(m, m.Relu(conv(m, x)))), ""),
    "scale before a depthwise layer": (
        lambda m, x: m.Conv(scaled(m, m.Relu(conv(m, x))), m.random(4, 1, 3, 3), group=4),
        "",
    ),
    "scale that is an output": (lambda m, x: [y := scaled(m, m.Relu(conv(m, x))), conv(m, y)], "multiply"),
    "scale along the width": (lambda m, x: conv(m, m.Mul(m.Relu(conv(m, x)), m.random(6))), "multiply"),
    "shift of a large mean": (
        lambda m, x: unpadded(
            m,
            m.Add(
                m.Relu(m.Conv(x, np.eye(4, dtype=np.float32)[..., None, None], np.full(4, 1e4, np.float32))),
                -1e4,
            ),
        ),
        "add",
    ),
    "batch norm after phases": (lambda m, x: m.Relu(batch_norm(m, transposed(m, x))), ""),
    "batch norm after groups of phases": (lambda m, x: batch_norm(m, transposed(m, x, group=2)), ""),
    "batch norm after cropped phases": (
        lambda m, x: batch_norm(m, transposed(m, x, 3, pads=[1, 0, 0, 1])),
        "",
    ),
    "batch norm after padded phases": (
        lambda m, x: batch_norm(m, transposed(m, x, output_padding=[1, 1])),
        "multiply_add",
    ),
    "phases that are an output": (lambda m, x: [y := transposed(m, x), batch_norm(m, y)], "multiply_add"),
    "scale along the phases' width": (lambda m, x: m.Mul(transposed(m, x), m.random(12)), "multiply"),
    "scale after a slice of channels": (
        lambda m, x: scaled(m, m.Slice(conv(m, x, 8), [1], [5], [1])),
        "multiply",
    ),
}


@pytest.mark.parametrize("batch", [1, "n"])
@pytest.mark.parametrize("name", FOLDS)
def test_scales_and_shifts_fold_only_where_that_is_the_same(name, batch):
    m, (build, expected) = ModelBuilder(), FOLDS[name]
    source = build_from(m, build(m, m.input(batch, 4, 6, 6)))
    assert spelt_out(assert_matches_onnxruntime(source, lengths={"n": 2})) == expected


def test_a_transposed_convolution_does_its_own_activation():
    m = ModelBuilder()
    y = m.PRelu(m.HardSwish(batch_norm(m, transposed(m, m.input(1, 4, 6, 6)))), m.random(4, 1, 1))
    model = assert_matches_onnxruntime(m.build(y))
    assert spelt_out(model) == "hard_swish prelu"
    assert "elementwise" not in kernels_of(model)


def test_narrow_weights_are_not_scaled():
    m = ModelBuilder()
    weights = m.Cast(m.random(64, 64).astype(np.float16), to=1)
    model = assert_matches_onnxruntime(
        m.build(m.MatMul(m.Mul(m.Relu(m.input(3, 64)), m.random(64)), weights))
    )
    assert program_of(model).weights_size < 64 * 64 * 3


def nearest(m, x, *scales):
    return m.Resize(x, "", np.float32([1, 1, *scales]), mode="nearest")


@pytest.mark.parametrize("batch", [1, "n"])
@pytest.mark.parametrize(
    ("scales", "gathers"), [((2, 2), 0), ((3, 1), 0), ((1, 4), 0), ((2, 1.5), 1), ((0.5, 2.5), 2)]
)
def test_resizing_by_a_whole_factor_is_a_view(scales, gathers, batch):
    m = ModelBuilder()
    x = m.input(batch, 4, 6, 6)
    y = nearest(m, conv(m, x), *scales)
    outputs = conv(m, m.Concat(y, nearest(m, x, *scales), axis=1), group=2), m.Add(y, conv(m, y))
    model = assert_matches_onnxruntime(m.build(*outputs), lengths={"n": 2})
    assert kernels_of(model).count("gather") == 2 * gathers


def test_an_expression_reads_a_resized_image_where_it_lies():
    m = ModelBuilder()
    x = m.input(1, 4, 12, 12)
    y = m.Add(m.Relu(conv(m, x)), nearest(m, conv(m, x, strides=[2, 2]), 2, 2))
    assert kernels_of(assert_matches_onnxruntime(m.build(m.GlobalAveragePool(y)))) == [
        "copy",
        "conv",
        "conv",
        "reduce",
    ]


@pytest.mark.parametrize("indices", [[0, 1, 2, 0, 1, 2], [0, 0, 1, 1, 2, 1], [0, 0, 0, 1, 1, 1]])
def test_other_gathers_stay(indices):
    m = ModelBuilder()
    assert kernels_of(assert_matches_onnxruntime(m.build(m.Gather(m.input(3, 5), indices)))) == ["gather"]


def written_out_norm(m, x, axes=(-1,), mean_axes=None):
    """The result, and the values on the way to it."""
    mean = m.ReduceMean(x, axes=mean_axes or axes)
    centred = m.Sub(x, mean)
    deviation = m.Sqrt(m.Add(m.ReduceMean(m.Pow(centred, 2.0), axes=axes), 1e-3))
    return m.Div(centred, deviation), {"mean": mean, "centred": centred, "deviation": deviation}


def norm_and(part):
    def build(m, x):
        y, parts = written_out_norm(m, x)
        return [y, parts[part]]

    return build


NORMS = {
    "the operator": (lambda m, x: m.LayerNormalization(x, m.random(7), m.random(7)), "normalise"),
    "over two axes": (lambda m, x: m.LayerNormalization(x, m.random(5, 7), axis=1), "normalise"),
    "written out": (
        lambda m, x: m.Add(m.Mul(m.random(7), written_out_norm(m, x)[0]), m.random(7)),
        "normalise",
    ),
    "along a middle axis": (
        lambda m, x: m.Mul(written_out_norm(m, x, [1])[0], m.random(5, 1)),
        "copy normalise copy",
    ),
    "without centring": (
        lambda m, x: m.SimplifiedLayerNormalization(x, m.random(7), axis=-1, epsilon=1e-3),
        "normalise",
    ),
    "scaled along another axis": (
        lambda m, x: m.Mul(written_out_norm(m, x)[0], m.random(5, 1)),
        "normalise elementwise",
    ),
    "scaled after its shift": (
        lambda m, x: m.Mul(m.Add(written_out_norm(m, x)[0], m.random(7)), m.random(7)),
        "normalise elementwise",
    ),
    "scaled by an input": (
        lambda m, x: m.LayerNormalization(x, m.input(7), m.random(7)),
        "normalise elementwise",
    ),
    "centred along another axis": (
        lambda m, x: written_out_norm(m, x, mean_axes=[1])[0],
        "reduce elementwise normalise",
    ),
    "whose mean is an output": (norm_and("mean"), "reduce elementwise normalise"),
    "whose centred values are an output": (norm_and("centred"), "reduce elementwise normalise"),
    "whose deviation is an output": (
        norm_and("deviation"),
        "reduce elementwise elementwise reduce elementwise elementwise",
    ),
    "over leading axes": (
        lambda m, x: written_out_norm(m, x, [0, 1])[0],
        "reduce elementwise elementwise reduce elementwise elementwise",
    ),
}


@pytest.mark.parametrize("batch", [3, "n"])
@pytest.mark.parametrize("name", NORMS)
def test_normalisation_is_one_kernel_where_nothing_needs_its_parts(name, batch):
    m, (build, expected) = ModelBuilder(), NORMS[name]
    model = assert_matches_onnxruntime(build_from(m, build(m, m.input(batch, 5, 7))), lengths={"n": 2})
    assert " ".join(kernels_of(model)) == expected


def test_normalisation_of_an_open_axis():
    m = ModelBuilder()
    source = m.build(written_out_norm(m, m.input(3, "n"))[0])
    assert "normalise" in kernels_of(assert_matches_onnxruntime(source, lengths={"n": 37}))


def test_dynamic_quantisation_reads_its_input_twice_and_where_it_lies():
    m = ModelBuilder()
    stored, scale, zero_point = m.DynamicQuantizeLinear(m.Transpose(m.input(5, 30)), outputs=3)
    source = m.build(m.Transpose(m.DequantizeLinear(stored, scale, zero_point)))
    assert kernels_of(assert_matches_onnxruntime(source)) == [
        "byte_range",
        "quantise",
        "quantise",
        "dequantise",
    ]


# Each keeps the shape [n, 4, 6, 6], so they compose in any order.
LAYERS = (
    lambda m, x, y: conv(m, x),
    lambda m, x, y: m.Conv(x, m.random(4, 1, 3, 3), group=4, pads=[1] * 4),
    lambda m, x, y: batch_norm(m, x),
    lambda m, x, y: m.Relu(x),
    lambda m, x, y: m.Add(x, y),
    lambda m, x, y: m.Mul(x, m.Tanh(y)),
    lambda m, x, y: m.Sub(x, m.GlobalAveragePool(y)),
    lambda m, x, y: m.Transpose(x, perm=[0, 1, 3, 2]),
    lambda m, x, y: m.Softmax(x, axis=1),
    lambda m, x, y: m.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4),
    lambda m, x, y: m.Conv(m.Concat(x, y, axis=1), m.random(4, 8, 1, 1)),
    lambda m, x, y: m.Slice(m.Concat(x, y, axis=2), [3], [9], [2]),
    lambda m, x, y: m.Concat(*m.Split(x, axis=1, outputs=2)[::-1], axis=1),
    lambda m, x, y: conv(m, m.Pad(x, [0, 0, 2, 0, 0, 0, 0, 2]), pads=[0] * 4),
    lambda m, x, y: m.DepthToSpace(m.SpaceToDepth(x, blocksize=2), blocksize=2, mode="CRD"),
    lambda m, x, y: m.MatMul(x, m.random(6, 6)),
    lambda m, x, y: m.MatMul(m.Softmax(x), y),
    lambda m, x, y: (lambda shared: m.Sub(m.Conv(x, shared), m.Conv(m.Abs(y), shared)))(
        m.weight(m.random(4, 4, 1, 1))
    ),
    lambda m, x, y: m.Slice(x, [-1, -1], [-9, -9], [-1, -3], [-1, -1]),
    lambda m, x, y: m.Concat(m.Exp(m.Slice(y, [4], [2], [-2])), x, axis=-2),
    lambda m, x, y: m.Mul(x, m.Tanh(m.ReduceMean(y, keepdims=0))),
    lambda m, x, y: m.Pad(x, [0, 0, -1, 3, 0, 0, 1, -3], 0.25),
    lambda m, x, y: m.Pad(m.Slice(x, [1], [-2], [3]), [0, 0, 0, 1, 0, 0, 0, 2], mode="reflect"),
    lambda m, x, y: m.ConvTranspose(
        m.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]),
        m.random(4, 4, 3, 3),
        strides=[2, 2],
        pads=[1, 0, 0, 1],
    ),
    lambda m, x, y: m.Resize(conv(m, x, strides=[2, 2]), "", np.float32([1, 1, 2, 2]), mode="linear"),
    lambda m, x, y: m.Gather(x, [3, -1, 0, 0], axis=-3),
    lambda m, x, y: m.Cast(m.Sub(m.Cast(x, to=11), m.Cast(m.Sin(y), to=11)), to=1),
    lambda m, x, y: m.Where(m.random(6, 1) > 0, x, y),
    lambda m, x, y: m.HardSwish(x),
    lambda m, x, y: m.Mul(x, m.Sigmoid(y)),
    lambda m, x, y: m.LayerNormalization(x, m.random(6), m.random(6), epsilon=0.1),
    lambda m, x, y: nearest(m, m.MaxPool(x, kernel_shape=[2, 3], strides=[2, 3]), 2, 3),
)


@pytest.mark.parametrize("seed", range(80))
def test_random_graph(seed):
    m, random = ModelBuilder(seed=seed), np.random.default_rng(seed)
    values = [m.input("n" if seed % 2 else 1, 4, 6, 6)]
    for layer in random.choice(LAYERS, 14):
        values.append(layer(m, str(random.choice(values[-2:])), str(random.choice(values))))
    source = m.build(*dict.fromkeys([values[-1], *map(str, random.choice(values, 2))]))
    for level in LEVELS:
        assert_matches_onnxruntime(source, optimization=level, lengths={"n": 3})
