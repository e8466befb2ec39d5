"""The TFLite reader, against the schema that LiteRT generates."""

import inspect
import re

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as litert
from support.tflite import TfliteBuilder, run_litert
from support.tools import real_model

import sdk_gen
from runtime_py.tflite import schema
from runtime_py.tflite.cutting import cut
from runtime_py.tflite.graph import listed
from runtime_py.tflite.reader import Table, read_tflite, slots_of

FORMATS = {"Bool": "?", "Int8": "b", "Uint8": "B", "Uint16": "H", "Int32": "i", "Uint32": "I"}
FORMATS |= {"Int64": "q", "Uint64": "Q", "Float32": "f"}


def names_in(enum):
    return {number: name for name, number in vars(enum).items() if isinstance(number, int)}


def camel(name):
    return re.sub("_(.)", lambda match: match[1].upper(), name)


DESCRIPTIONS = schema.TABLES | {
    names_in(getattr(litert, union))[number]: description
    for union, tables in schema.UNIONS.items()
    for number, description in tables.items()
}


@pytest.mark.parametrize("table", DESCRIPTIONS)
def test_fields_have_litert_s_slots_types_and_defaults(table):
    slots, defaults = slots_of(DESCRIPTIONS[table]), getattr(litert, f"{table}T")()
    for slot, field in enumerate(slots):
        if field:
            name = camel(field.name)
            accessor = inspect.getsource(getattr(getattr(litert, table), name[0].upper() + name[1:]))
            number = re.search(r"Get\(flatbuffers.number_types.(\w+)Flags", accessor)
            assert f"Offset({4 + 2 * slot})" in accessor
            assert field.is_vector == ("(self, j" in accessor)
            assert field.default == getattr(defaults, name)
            if number:
                assert field.type == FORMATS[number[1]]
            else:
                assert {"s": ".String("}.get(
                    field.type, "Union(" if field.type in schema.UNIONS else field.type
                ) in accessor


def test_names_are_litert_s():
    assert schema.OPERATOR_NAMES.items() <= names_in(litert.BuiltinOperator).items()
    assert schema.TYPE_NAMES.items() <= names_in(litert.TensorType).items()
    assert schema.DENSE == litert.DimensionType.DENSE


def assert_same(ours, theirs):
    if isinstance(ours, Table):
        for field in ours.fields:
            assert_same(getattr(ours, field.name), getattr(theirs, camel(field.name)))
    elif isinstance(ours, list):
        for pair in zip(ours, listed(theirs), strict=True):
            assert_same(*pair)
    else:
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["dtln_lstm_int8", "mp_pose_detect", "wakeword_nabu_int8"])
def test_reads_what_litert_reads(name):
    data = real_model(f"{name}.tflite").read_bytes()
    assert_same(read_tflite(data), litert.ModelT.InitFromPackedBuf(data, 0))


def test_an_option_newer_than_the_schema_is_refused(tmp_path, monkeypatch):
    def pack_two_fields(_, builder: flatbuffers.Builder):
        builder.StartObject(2)
        builder.PrependInt32Slot(1, 7, 0)
        return builder.EndObject()

    monkeypatch.setattr(litert.MulOptionsT, "Pack", pack_two_fields)
    m = TfliteBuilder()
    (tmp_path / "new.tflite").write_bytes(m.build(m.MUL(m.input(3), m.random(3), options="Mul")))
    with pytest.raises(sdk_gen.SdkGenError, match="with the option numbered 1"):
        sdk_gen.slim(tmp_path / "new.tflite")


def test_litert_runs_the_middle_of_a_model():
    m = TfliteBuilder()
    first = m.ABS(m.input(3), shape=[3])
    second = m.NEG(first)
    data = m.build(m.EXP(second))
    part = cut(read_tflite(data), data, [second.number], given=[first.number])
    (outputs,) = run_litert(part, [{"t0": np.float32([7, 8, 9]), "t1": np.float32([1, -2, 3])}])
    assert {name: array.tolist() for name, array in outputs.items()} == {"t2": [-1, 2, -3]}
