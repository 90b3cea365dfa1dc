"""Which method works on a set of photos, and how well."""

from fewface.evaluation.running import evaluate

__all__ = ["evaluate"]
