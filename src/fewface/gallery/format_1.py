"""Galleries of format 1, which are read as they are and upgraded by their first change."""

import numpy as np

from fewface.gallery.tables import Contents, Model, Tables, checksum

_ADDED = ("qualities", "dismissed")
# What the one array `calibration` meant for each task.
_CALIBRATION = {"identity": "excess", "expression": "spread"}


class Format1Tables(Tables):
    format = 1
    schema = {name: sql for name, sql in Tables.schema.items() if name not in _ADDED}  # noqa: RUF012

    @property
    def fit(self) -> str:
        return self.get("revision")

    def sealed(self) -> tuple[Contents, Model]:
        contents, model = super().sealed()
        renamed = {"calibration": _CALIBRATION[contents.recipe.task]}
        return contents, {renamed.get(name, name): array for name, array in model.items()}

    def dismissed(self) -> set[tuple[str, int | None, str | None]]:
        return set()

    def _qualities(self, count: int) -> np.ndarray:
        return np.ones(count, "<f4")

    def _checksums(self, contents: Contents, model: Model) -> dict[str, str]:
        texts = [*contents.labels.values(), *filter(None, contents.subjects)]
        described = [self.get("recipe"), list(contents.labels.items()), contents.owners, texts]
        arrays = [model[name] for name in sorted(model)]
        return {"checksum": checksum(described, contents.views, *arrays)}
