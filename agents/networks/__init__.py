"""Networks: architectures, their inputs, model files and inference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .mlp import MLP
    from .onnx_export import export_onnx

__all__ = ["MLP", "export_onnx"]

# Imported on first use, so that only training waits for torch.
_MODULES = {"MLP": ".mlp", "export_onnx": ".onnx_export"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
