"""Decodes a .sdkm file."""

from typing import Any

from .enums import Status
from .errors import Error, require_valid
from .flatbuffer import Flatbuffer
from .program import ALIGNMENT, FILE_IDENTIFIER, FORMAT_VERSION, Field, Program, fields_of
from .validation import check_program


def read_program(data: memoryview) -> tuple[Program, memoryview]:
    """The validated program, and its weights."""
    if data[4:8] != FILE_IDENTIFIER:
        raise Error("this is not a .sdkm model file", Status.INVALID_MODEL)
    decoder = _Decoder(data)
    root = decoder.follow(0)
    # The version comes first, since a newer file may not decode at all.
    version = decoder.field(decoder.places(root).get(0), fields_of(Program)[0])
    if version > FORMAT_VERSION:
        message = f"the model has format version {version}, and this runtime reads up to {FORMAT_VERSION}"
        raise Error(message, Status.UNSUPPORTED_MODEL)
    program: Program = decoder.table(root, Program)
    expected = program.weights_offset + program.weights_size
    require_valid(len(data) == expected, f"it has {len(data)} bytes, and should have {expected}")
    require_valid(version and program.weights_offset % ALIGNMENT == 0, "its header is wrong")
    check_program(program)
    return program, data[program.weights_offset :]


class _Decoder(Flatbuffer):
    def table(self, position: int, kind: type) -> Any:
        places = self.places(position)
        return kind(*(self.field(places.get(slot), field) for slot, field in enumerate(fields_of(kind))))

    def field(self, place: int | None, field: Field) -> Any:
        if place is None:
            return () if field.is_vector else 0 if isinstance(field.element, str) else field.element()
        if not field.is_vector:
            return self.element(place, field.element)
        start, count = self.vector(place)
        if isinstance(field.element, str):
            return self.scalars(start, field.element, count)
        return tuple(self.element(start + 4 * index, field.element) for index in range(count))

    def element(self, place: int, kind: Any) -> Any:
        if isinstance(kind, str):
            return self.scalar(place, kind)
        return (
            self.string(place).decode(errors="replace")
            if kind is str
            else self.table(self.follow(place), kind)
        )
