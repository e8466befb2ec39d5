"""Writes a program as schema.fbs describes, by walking the dataclasses that mirror it."""

import struct
from dataclasses import replace
from typing import Any

import flatbuffers

from runtime_py.program import ALIGNMENT, FILE_IDENTIFIER, Field, Program, fields_of

_SCALAR_NAMES = {"B": "Uint8", "H": "Uint16", "I": "Uint32", "Q": "Uint64", "q": "Int64", "f": "Float32"}
# Room for the root table, its vtable and the file's header, which are written after the offset is chosen.
_ROOT_ALLOWANCE = 192


def write_program(program: Program, *weights: bytes | bytearray | memoryview) -> bytes:
    """The weights may come in pieces, so that they are copied only once."""
    writer = _Writer()
    for field in fields_of(Program):
        writer.child(field, getattr(program, field.name))
    weights_offset = -(-(writer.builder.Offset() + _ROOT_ALLOWANCE) // ALIGNMENT) * ALIGNMENT
    root = writer.table(replace(program, weights_offset=weights_offset, weights_size=sum(map(len, weights))))
    writer.builder.Finish(root, FILE_IDENTIFIER)
    header = writer.builder.Output()
    return b"".join([header, bytes(weights_offset - len(header)), *weights])


class _Writer:
    """Equal strings, vectors and tables are written once."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder()
        self.written: dict[tuple[Any, Any], int] = {}

    def child(self, field: Field, value: Any) -> int:
        """The offset of what a field points to, or zero if it is a scalar or is empty."""
        if not value or (isinstance(field.element, str) and not field.is_vector):
            return 0
        key = (field.element, value)
        if key not in self.written:
            self.written[key] = self.vector(field.element, value) if field.is_vector else self.element(value)
        return self.written[key]

    def element(self, value: Any) -> int:
        key = (type(value), value)
        if key not in self.written:
            self.written[key] = (
                self.builder.CreateString(value) if isinstance(value, str) else self.table(value)
            )
        return self.written[key]

    def vector(self, element: Any, values: tuple[Any, ...]) -> int:
        is_scalar = isinstance(element, str)
        items = values if is_scalar else [self.element(value) for value in values]
        width = struct.calcsize(f"<{element}") if is_scalar else 4
        prepend = getattr(
            self.builder, f"Prepend{_SCALAR_NAMES[element] if is_scalar else 'UOffsetTRelative'}"
        )
        self.builder.StartVector(width, len(items), width)
        for item in reversed(items):
            prepend(item)
        return int(self.builder.EndVector())

    def table(self, record: Any) -> int:
        kind: type = type(record)
        fields = fields_of(kind)
        children = [self.child(field, getattr(record, field.name)) for field in fields]
        self.builder.StartObject(len(fields))
        for slot, (field, child) in enumerate(zip(fields, children, strict=True)):
            if isinstance(field.element, str) and not field.is_vector:
                getattr(self.builder, f"Prepend{_SCALAR_NAMES[field.element]}Slot")(
                    slot, getattr(record, field.name), 0
                )
            else:
                self.builder.PrependUOffsetTRelativeSlot(slot, child, 0)
        return int(self.builder.EndObject())
