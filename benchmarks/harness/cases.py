"""The model sets, and for each model its inputs, its right answers and our build of it."""

import argparse
import hashlib
import json
import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

import sdk_gen
from runtime_py.tensors import Array
from runtime_py.verification.judging import errors_of, is_constant
from runtime_py.verification.trials import Oracle
from sdk_gen.build.toolchain import cache_folder
from sdk_gen.importers import load_source

from .engines import OURS
from .worker import EngineError

SETS = {
    "float": (
        "mobilenetv2_f32.onnx",
        "mobilenetv2_f32.tflite",
        "resnet18_f32.onnx",
        "ultraface_rfb320.onnx",
        "yunet_dynamic.onnx",
        "ppocrv4_det.onnx",
        "ppocrv4_rec.onnx",
        "minilm_l6_f32.onnx",
        "silero_vad.onnx",
        "deeplabv3_f32.tflite",
        "mp_face_detect.tflite",
        "mp_selfie_seg.tflite",
    ),
    "int8": (
        "mobilenetv2_int8.tflite",
        "mobilenetv2_int8_qdq.onnx",
        "movenet_lightning_int8.tflite",
        "tiny_vww_int8.tflite",
        "tiny_resnet8_int8.tflite",
        "minilm_l6_dynq.onnx",
    ),
}
# We are held to verification's tolerance. A peer gets more, lest a fast one be left out for a rough exp().
_PEER_SHARE_OF_RANGE = 0.01
# Where scales come from the data, one rounding that falls the other way moves everything after it. onnxruntime's own
# answer for MiniLM moves by 5% of its range when some weights change in their last bits.
_DYNAMIC_QUANTISATION_SHARE_OF_RANGE = 0.08
_PICTURE = "samples/face_astronaut.png"


class Case:
    def __init__(self, name: str, specs: Sequence[dict[str, Any]]) -> None:
        self.name, self.path = name, _models_folder() / name
        self.source = load_source(self.path)
        random = np.random.default_rng(0)
        self.inputs = {spec["name"]: _draw(spec, random) for spec in specs}
        # A scalar, such as a sample rate, is a setting that a user would pin.
        self.constants = {name: array for name, array in self.inputs.items() if array.ndim == 0}
        self.our_inputs = {name: array for name, array in self.inputs.items() if array.ndim}
        shapes = {name: array.shape for name, array in self.our_inputs.items()}
        self.model = sdk_gen.slim(self.path, shapes=shapes, constants=self.constants)
        self.outputs = tuple(info.name for info in self.model.outputs)

    def cache(self, *key: object) -> Path:
        """A folder for what depends only on the source model, its inputs and `key`."""
        digest = hashlib.sha256(self.path.read_bytes())
        digest.update(
            repr((key, [(array.shape, array.tobytes()) for array in self.inputs.values()])).encode()
        )
        folder = cache_folder() / "benchmarks" / digest.hexdigest()[:24]
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @cached_property
    def _answers(self) -> list[tuple[Array, float]]:
        trial = Oracle(self.source, self.outputs, {}).answer(self.inputs)
        answers = [(x, trial.tolerances[name]) for name, x in trial.expected.items()]
        if all(is_constant([array], tolerance) for array, tolerance in answers):
            sys.exit(f"{self.name} gives a constant on these inputs, so a wrong answer could pass.")
        return answers

    def check(self, engine: str, results: Sequence[Array]) -> None:
        if len(results) != len(self.outputs):
            raise EngineError(f"it gives {len(results)} of {len(self.outputs)} outputs")
        share = 0 if engine == OURS else _PEER_SHARE_OF_RANGE
        if "DynamicQuantizeLinear" in self.source.operator_counts():
            share = _DYNAMIC_QUANTISATION_SHARE_OF_RANGE
        for name, result, (expected, tolerance) in zip(self.outputs, results, self._answers, strict=True):
            if result.size != expected.size:
                raise EngineError(f"{name} has the shape {result.shape}, not {expected.shape}")
            span = float(expected.max(initial=0)) - float(expected.min(initial=0))
            tolerance = max(tolerance, share * span)
            if (error := errors_of(result.reshape(expected.shape), expected).max(initial=0)) > tolerance:
                raise EngineError(f"{name} is wrong by {error:.3g}, and the tolerance is {tolerance:.3g}")


def _draw(spec: dict[str, Any], random: np.random.Generator) -> Array:
    """On noise, detectors and segmenters answer zero, so an image is of a person and some text."""
    shape, (low, high) = spec["shape"], spec["range"]
    if len(shape) != 4 or 3 not in (shape[1], shape[3]):
        return np.asarray(random.uniform(low, high, shape)).astype(spec["dtype"])
    is_planar = shape[1] == 3
    height, width = shape[2:] if is_planar else shape[1:3]
    picture = Image.open(_models_folder() / _PICTURE).convert("RGB").resize((width, height))
    ImageDraw.Draw(picture).text(
        (4, height - 4),
        "Hi there",
        "black",
        anchor="ld",
        font_size=width // 10,
        stroke_width=2,
        stroke_fill="white",
    )
    pixels = np.asarray(picture).transpose((2, 0, 1) if is_planar else (0, 1, 2)) / 255
    return np.ascontiguousarray(np.broadcast_to(low + pixels * (high - low), shape), spec["dtype"])


def _models_folder() -> Path:
    folder = os.environ.get("SDK_GEN_MODELS")
    if not folder or not Path(folder, "manifest.json").exists():
        sys.exit("Set SDK_GEN_MODELS to the folder that holds the models and their manifest.json.")
    return Path(folder)


def _manifest() -> dict[str, Any]:
    return dict(json.loads((_models_folder() / "manifest.json").read_text()))


def load_case(name: str) -> Case:
    return Case(name, _manifest()[name]["inputs"])


def add_models_argument(parser: argparse.ArgumentParser, default: Sequence[str]) -> None:
    text = f"{', '.join(SETS)}, or a model in the manifest, with or without its suffix"
    parser.add_argument("models", nargs="*", default=default, metavar="MODEL", help=text)


def chosen_models(words: Sequence[str]) -> list[str]:
    known, names = _manifest(), list[str]()
    for word in words:
        found = SETS.get(word) or [name for name in known if word in (name, Path(name).stem)]
        if not found:
            sys.exit(f"There is no set or model named {word!r}. Choose from: {', '.join([*SETS, *known])}")
        names += found
    return list(dict.fromkeys(names))
