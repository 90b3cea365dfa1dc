"""Fit the shipped calibrations.

    python scripts/calibrate.py sface LFW FER2013 DOGS    # writes encoders/sface.json
    python scripts/calibrate.py unlearned LFW             # writes encoders/priors.json

It reads LFW's names A–L, FER2013's training pictures and the dogs with even numbers; the rest are
kept for measuring. SFace goes through the code of `fewface calibrate`, in a quarter of an hour of
one core. The files hold statistics over many faces, and nobody's vector.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ImageOps

from fewface import datasets
from fewface.calibration.fitting import fit_curve
from fewface.calibration.procedure import calibration_of, people_in, photos_in, sface_output
from fewface.calibration.samples import HEAD_SIZE, Sampler, main_head, main_square
from fewface.encoders import model, priors
from fewface.encoders.pixels import LIGHTINGS
from fewface.images.alignment import MARGIN
from fewface.matching.judge import Judge
from fewface.matching.templates import NearestSamples
from fewface.methods.recipe import Recipe

# The benchmarks measure on these families.
LEFT_OUT = ("_Bush", "_Williams", "_Schumacher")
SAMPLER = Sampler(None, lambda step, done, total: done == 1 and print(step, total, flush=True))
UNLEARNED = [
    Recipe("gradient", "gradient"),
    *(Recipe("eigenfaces", "pixels", settings={"lighting": each}) for each in LIGHTINGS),
]


def people_of(lfw):
    items = datasets.load(lfw).items
    return people_in(i for i in items if i.label < "M" and not i.label.endswith(LEFT_OUT))


def sface(lfw, fer, dogs):
    # Some copies of FER2013 add pictures of their own, with `.jpg` twice in the name.
    faces = [each for each in photos_in(Path(fer, "train")) if each.name.count(".jpg") < 2]
    animals = [each for each in photos_in(dogs) if int(Path(each.name).stem) % 2 == 0]
    calibration = calibration_of(sface_output, SAMPLER, people_of(lfw), faces, animals)
    write(model.SFACE_CALIBRATION, calibration.to_dict())


def unlearned(lfw):
    photos, fitted = [own[0] for own in people_of(lfw)[::2]], {}
    squares = SAMPLER.each("Aligned", lambda item: main_square(item.read()), photos)
    aligned = [ImageOps.expand(square, MARGIN) for square in squares]
    boxed, everyone = SAMPLER.each("Boxed", main_head, photos), np.arange(len(aligned))
    for usual in UNLEARNED:
        ready_made = replace(usual, detector="none", crop_size=HEAD_SIZE)
        for encoder, crops in ((usual.encoder, aligned), (ready_made.encoder, boxed)):
            views = np.stack([encoder.views(crop, encoder.encode(crop).vector) for crop in crops])
            judge, rows = Judge(encoder, priors.Prior([], 0)), encoder.references(views)
            templates = NearestSamples(judge, rows, everyone, np.ones(len(rows)))
            parts = map(templates.left_out, np.array_split(everyone, 20))
            scores = np.vstack(list(map(templates.by_person, parts)))
            curve = np.round(fit_curve(scores[scores > -1]), 5).tolist()
            fitted[encoder.prior_key(encoder.aligned)] = {"curve": curve, "averaging": 0.0}
    write(priors.FILE, fitted)


def write(path, entries):
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    {"sface": sface, "unlearned": unlearned}[sys.argv[1]](*sys.argv[2:])
