"""Builds small ONNX models, and asks onnxruntime what they should give."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class ModelBuilder:
    """Operators are methods, and arrays among their inputs become weights:

    m = ModelBuilder()
    model = m.build(m.Relu(m.Conv(m.input(1, 3, 8, 8), m.random(4, 3, 3, 3), pads=[1] * 4)))
    """

    def __init__(self, opset=17, seed=0):
        self.opset, self.generator = opset, np.random.default_rng(seed)
        self.nodes, self.inputs, self.weights, self.prefix = [], [], [], ""

    def random(self, *shape):
        return self.generator.uniform(-1, 1, shape).astype(np.float32)

    def input(self, *shape, name=None, dtype=np.float32):
        name = name or f"x{len(self.inputs)}"
        self.inputs.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        )
        return name

    def weight(self, value):
        array = np.float32(value) if isinstance(value, float) else value
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def __getattr__(self, operator):
        def add_node(*inputs, outputs=1, name=None, **attributes):
            names = [x if isinstance(x, str) else self.weight(x) for x in inputs]
            node = f"{self.prefix}{operator}_{len(self.nodes)}"
            made = [name or f"{node}_{index}" for index in range(outputs)]
            self.nodes.append(helper.make_node(operator, names, made, node, **attributes))
            return made[0] if outputs == 1 else made

        return add_node

    def subgraph(self, build, *inputs):
        """`build` gets a name for each (dtype, shape) pair, and returns the names of the outputs."""
        outer, prefix = self.nodes, f"g{self.generator.integers(10**9)}_"
        self.nodes, self.prefix, outer_prefix = [], prefix, self.prefix
        kinds = [(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape) for dtype, shape in inputs]
        infos = [helper.make_tensor_value_info(f"{prefix}{index}", *kind) for index, kind in enumerate(kinds)]
        outputs = [
            onnx.ValueInfoProto(name=self.Identity(name)) for name in build(*(info.name for info in infos))
        ]
        graph = helper.make_graph(self.nodes, prefix, infos, outputs)
        self.nodes, self.prefix = outer, outer_prefix
        return graph

    def build(self, *outputs):
        infos = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, infos, self.weights)
        opsets = {"": self.opset} | {node.domain: 1 for node in self.nodes if node.domain}
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid(*pair) for pair in opsets.items()], ir_version=10
        )


def random_inputs(infos, seed=0, **lengths):
    generator = np.random.default_rng(seed)

    def draw(dtype, shape):
        if dtype.kind == "O":
            return np.asarray(generator.choice(np.array(["", "a", "b", "é😀"], object), shape), object)
        values = (
            generator.uniform(-2, 2, shape) if dtype.kind not in "biu" else generator.integers(-2, 3, shape)
        )
        return np.asarray(abs(values) if dtype.kind == "u" else values).astype(dtype)

    return {
        info.name: draw(info.element_type.dtype, [lengths.get(n, n) for n in info.shape]) for info in infos
    }


def run_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # It plans for shapes that it has inferred, which for pooling with ceil_mode can be wrong.
    options.enable_mem_reuse = False
    session = onnxruntime.InferenceSession(
        model.SerializeToString() if isinstance(model, onnx.ModelProto) else model, options
    )
    return dict(
        zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True)
    )


def assert_same_outputs(found, expected, share=1e-5):
    """Floats may differ by `share` of the largest of them."""
    assert list(found) == list(expected)
    for name, wanted in expected.items():
        assert (found[name].shape, found[name].dtype) == (wanted.shape, wanted.dtype), name
        if wanted.dtype.kind == "f":
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(found[name], wanted, rtol=0, atol=share * largest, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], wanted, err_msg=name)


def awkward_model():
    """What a wrapper finds hardest: names that are not identifiers, several types, an open axis and a scalar."""
    m = ModelBuilder()
    image = m.input("batch size", 2, 4, 4, name="a/b:0")
    offset = m.input(name="int")
    tokens = m.input("batch size", 3, name="1234", dtype=np.int64)
    flags = m.input(2, name='*/ "\\u000a %s #{x} ??/ é😀\n', dtype=np.uint8)
    features = m.Conv(m.Add(image, offset), m.random(3, 2, 3, 3))
    return m.build(
        m.Flatten(features, name="class"),
        m.Transpose(tokens, name="a_b_0"),
        m.Concat(flags, flags, axis=0, name="description"),
        m.ReduceMean(features, keepdims=0, name="`<self>` | @end"),
    )
