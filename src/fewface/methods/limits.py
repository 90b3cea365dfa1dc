"""How many faces and labels a recipe can learn."""

from fewface.core.errors import DataError
from fewface.methods.catalogue import METHODS
from fewface.methods.recipe import Recipe

# An SVM's memory grows with the square of its faces, and of its labels.
MAX_SVM_FACES, MAX_SVM_LABELS = 15_000, 2_000


def check_size(recipe: Recipe, faces: int, labels: int) -> None:
    """Refuse a set that is too large. Call it before any picture is encoded."""
    method = METHODS[recipe.method]
    has_svm = method.has_svm and not (recipe.branches and recipe.method == "fusion")
    limit = min(MAX_SVM_FACES if has_svm else method.max_faces, recipe.encoder.max_faces)
    if faces > limit:
        raise DataError(
            f"{faces:,} faces are over the limit of {limit:,} for {recipe.method} on "
            f"{recipe.features} features; use fewer, or another method."
        )
    if (method.has_svm or recipe.branches) and labels > MAX_SVM_LABELS:
        raise DataError(
            f"{labels:,} labels are over the limit of {MAX_SVM_LABELS:,} for {recipe.method} on "
            f"{recipe.features} features; use fewer, or auto or fisherfaces on one kind."
        )
