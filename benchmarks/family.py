"""Children, profiles and dogs, with default settings.

python benchmarks/family.py LFW UTKFACE CFP DOGS [SECTION...] [--features MODEL.onnx]

It reads UTKFace's odd time stamps, CFP's people from 251 on, the dogs with odd numbers and LFW's
names M–Z. The calibration and its constants come from the other halves.
"""

import argparse
import io
import re
from functools import cache
from pathlib import Path

import numpy as np
from harness import print_table
from lfw import Photo, enrol, matcher_of, named, named_rightly, open_lfw
from PIL import Image, ImageOps

from fewface.collection.grouping import group_faces
from fewface.datasets import Item
from fewface.gallery.choosing import choose_faces
from fewface.matching.judge import Judge
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import EncodedFace, encode_items
from fewface.pipeline.planning import default_recipe

AGES = (1, 2), (3, 6), (7, 12), (13, 17)
CHILDREN, DRAWS = 400, 40


def as_another_photo(file):
    """Mirrored, tilted, shrunk and recompressed: UTKFace has no second photo of a child."""
    with Image.open(file) as photo:
        framed = ImageOps.expand(ImageOps.mirror(photo.convert("RGB")), 50, "grey")
    turned, saved = framed.rotate(12, Image.Resampling.BICUBIC, fillcolor="grey"), io.BytesIO()
    turned.resize((180, 180)).save(saved, "JPEG", quality=60)
    return saved.getvalue()


def last_number(file):
    return int(re.search(r"(\d+)\D*$", file.name)[1])


class Benchmark:
    def __init__(self, options):
        self.options, self.recipe = options, default_recipe(options.features)
        self.children = cache(self._children)

    def encoded(self, files, label=lambda file: file.name, change=lambda file: file):
        items = [Item(str(file), label(file), change(file)) for file in files]
        return list(map(Photo, items, encode_items(items, FacePipeline(self.recipe))))

    def _children(self, youngest, oldest, count=CHILDREN):
        files = [
            file
            for file in sorted(self.options.utkface.glob("*.jpg"))
            if youngest <= int(file.name.split("_")[0]) <= oldest and last_number(file) % 2
        ]
        return self.encoded(np.random.default_rng(0).permutation(files)[:count])

    def usable(self, photos):
        chosen = choose_faces(self.recipe, *zip(*photos, strict=True))
        return np.array([isinstance(face, EncodedFace) for face in chosen])

    def largest_group(self, photos):
        found = [(row, face) for row, photo in enumerate(photos) for face in photo.encoded.faces]
        rows, vectors, qualities = zip(*((r, f.views[0], f.quality) for r, f in found), strict=True)
        groups = group_faces(Judge.of(self.recipe), *map(np.array, (vectors, qualities, rows)))
        return np.bincount(-groups)[1:].max(initial=1)

    def families(self):
        lfw = open_lfw(self.options.lfw, self.options.features)
        adults, random = lfw.photos(lfw.names[:100], 0, 1), np.random.default_rng(0)
        for youngest, oldest in AGES:
            children, shares = self.children(youngest, oldest), []
            tried = children[: 3 * DRAWS]
            again = self.encoded([photo.item.source for photo in tried], change=as_another_photo)
            for first in range(0, len(tried), 3):
                own, five = tried[first : first + 3], random.choice(len(adults), 5, replace=False)
                matcher = enrol(own + [adults[row] for row in five], self.recipe)
                others = named(matcher, children[:first] + children[first + 3 :]).mean()
                shares.append((others, named_rightly(matcher, again[first : first + 3]).mean()))
            in_class = [
                named(enrol(children[at : at + 25], self.recipe), children[200:]).mean()
                for at in range(0, 200, 25)
            ]
            strangers, own = np.mean(shares, axis=0)
            yield (
                f"Five adults and three children aged {youngest}–{oldest}",
                f"{strangers:.1%} of such strangers named ({np.mean(in_class):.1%} with 25 "
                f"enrolled); {own:.1%} of the children's own changed photos; "
                f"{1 - self.usable(children).mean():.1%} of their photos refused",
            )

    def groups(self):
        babies = self.children(*AGES[0])
        yield "The largest group among 200 babies", self.largest_group(babies[:200])
        yield "Among 200 children of 5–8", self.largest_group(self.children(5, 8, 200))
        faces = [photo.encoded.faces[0] for photo in babies[:92] if photo.encoded.faces]
        mixed = matcher_of(["one name"] * len(faces), faces, self.recipe)
        yield "92 babies under one name; other babies", f"{named(mixed, babies[92:]).mean():.1%}"

    def dogs(self):
        files = [file for file in sorted(self.options.dogs.glob("*.jpg")) if last_number(file) % 2]
        dogs = self.encoded(files[:400])
        found = sum(bool(photo.encoded.faces) for photo in dogs)
        yield "The largest group among 400 dogs", self.largest_group(dogs)
        yield f"Of the {found} in which a face is found", f"{self.usable(dogs).sum()} enrolled"

    def profiles(self):
        def photos(kind, most):
            files = sorted(self.options.cfp.glob(f"Data/Images/**/{kind}/0[1-{most}].jpg"))
            files = [file for file in files if int(file.parents[1].name) > 250]
            return self.encoded(files, lambda file: file.parents[1].name)

        frontal, profiles, shares = photos("frontal", 3), photos("profile", 4), []
        people = sorted({photo.item.label for photo in frontal})
        for draw in range(DRAWS // 2):
            known = set(np.random.default_rng(draw).permutation(people)[:100])
            (own, others), (enrolled, facing) = (
                [[p for p in each if (p.item.label in known) == wanted] for wanted in (True, False)]
                for each in (profiles, frontal)
            )
            matcher = enrol(enrolled, self.recipe)
            wrong = [named(matcher, each).mean() for each in (others, facing)]
            shares.append((named_rightly(matcher, own).mean(), *wrong))
        text = (
            "{:.1%} of their profiles named; {:.1%} of strangers' and {:.1%} of frontal strangers"
        )
        yield "CFP, 100 enrolled from three frontal photos", text.format(*np.mean(shares, axis=0))
        vectors = np.array([p.encoded.faces[0].views[0] for p in profiles if p.encoded.faces])
        other = np.sum(~self.recipe.encoder.is_human(vectors))
        yield f"Of {len(vectors):,} profiles", f"{other} taken for no human face"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("lfw", "utkface", "cfp", "dogs"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("sections", nargs="*", default=["families", "groups", "dogs", "profiles"])
    parser.add_argument("--features")
    benchmark = Benchmark(options := parser.parse_args())
    rows = (row for name in options.sections for row in getattr(benchmark, name)())
    print_table(["Work", "Measured"], rows)


if __name__ == "__main__":
    main()
