"""A gallery, or the built-in expression model, as one ONNX file. See `docs/export.md`."""

from fewface.export.assembly import export

__all__ = ["export"]
