"""torchao's quantization ops."""

from collections.abc import Callable
from typing import Any

QUANTIZATION: dict[str, Callable[[Any, dict[str, Any], Any], Any]] = {}
