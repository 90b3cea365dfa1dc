"""Fitting what turns any face network's outputs into decisions. See `docs/networks.md`."""

from fewface.calibration.procedure import CalibrationReport, calibrate

__all__ = ["CalibrationReport", "calibrate"]
