"""Shrinks a float model to float16 or int8, and measures what that costs."""

from .accuracy import Accuracy, LayerCost, TensorCost, measure
from .conversion import Conversion

__all__ = ["Accuracy", "Conversion", "LayerCost", "TensorCost", "measure"]
