"""Ways to spoil a photo, from which a calibration learns poor faces. The benchmarks use others.

A photo is framed as in LFW: the eyes are at (104, 113) and (146, 113), and the mouth at (125, 161).
Each way draws its strength from `random`, from slight to about what the detector still finds.
"""

import io
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from scipy.ndimage import zoom

from fewface.images.alignment import TEMPLATE

Photo: TypeAlias = Image.Image
Pen: TypeAlias = ImageDraw.ImageDraw
# NumPy's generator. Pillow takes its numbers, though their types say otherwise.
Random: TypeAlias = Any

SIZE, LANDMARKS = (250, 250), TEMPLATE * 1.192 + (58.4, 51.5)


def defocused(photo: Photo, random: Random) -> Photo:
    return photo.filter(ImageFilter.BoxBlur(random.uniform(3, 9)))


def distant(photo: Photo, random: Random) -> Photo:
    side = random.integers(36, 90)
    return _noisy(np.asarray(photo.resize((side, side), Image.Resampling.BOX)), 3, random)


def enlarged(photo: Photo, random: Random) -> Photo:
    side = random.integers(24, 60)
    return photo.resize((side, side)).resize(photo.size)


def compressed(photo: Photo, random: Random) -> Photo:
    side, file = random.integers(90, 200), io.BytesIO()
    photo.resize((side, side)).save(file, "JPEG", quality=int(random.integers(5, 20)))
    return Image.open(file).convert("RGB")


def smeared(photo: Photo, random: Random) -> Photo:
    """As a phone's noise reduction leaves it."""
    return photo.reduce(2).filter(ImageFilter.MedianFilter(int(random.choice([5, 7]))))


def grainy(photo: Photo, random: Random) -> Photo:
    return _noisy(np.asarray(photo), random.uniform(15, 45), random)


def underexposed(photo: Photo, random: Random) -> Photo:
    photons = random.poisson((np.asarray(photo) / 255) ** 1.4 * random.uniform(12, 60))
    return _noisy(photons, 1.5, random)


def overexposed(photo: Photo, random: Random) -> Photo:
    return ImageEnhance.Brightness(photo).enhance(random.uniform(1.8, 3))


def hazy(photo: Photo, random: Random) -> Photo:
    faint = np.asarray(photo) * random.uniform(0.1, 0.3) + random.uniform(40, 170)
    return _noisy(faint, 3, random)


def side_lit(photo: Photo, random: Random) -> Photo:
    across = (np.arange(photo.width) - random.uniform(110, 140)) * random.choice([-1, 1])
    light = 0.06 + 1.2 / (1 + np.exp(across / 8))
    return _noisy(np.asarray(photo) * light[:, None], 3, random)


def stage_lit(photo: Photo, random: Random) -> Photo:
    return _noisy(np.asarray(photo) * random.permutation([1.2, 0.5, 0.12]), 5, random)


def old_print(photo: Photo, random: Random) -> Photo:
    grey = photo.convert("L").filter(ImageFilter.BoxBlur(random.uniform(1, 4)))
    return _noisy(np.asarray(ImageOps.colorize(grey, "#302010", "#f0e0c0")), 6, random)


def in_a_scarf(photo: Photo, random: Random) -> Photo:
    top = random.uniform(124, 148)
    outline = [(76, top + 6), (125, top), (174, top + 6), (165, 205), (85, 205)]
    return _covered(photo, lambda draw: draw.polygon(outline, 255), _colour(random), random)


def in_a_respirator(photo: Photo, random: Random) -> Photo:
    top = random.uniform(122, 134)
    outline = [(125, top), (168, top + 20), (158, 184), (125, 198), (92, 184), (82, top + 20)]
    pale = random.uniform(170, 250) + random.uniform(-25, 25, 3)
    return _covered(photo, lambda draw: draw.polygon(outline, 255), pale, random)


def in_goggles(photo: Photo, random: Random) -> Photo:
    reach = random.uniform(9, 17)
    band = (82, 113 - reach, 168, 113 + reach)
    colour = _colour(random) * random.uniform(0.1, 1)
    return _covered(photo, lambda draw: draw.rounded_rectangle(band, 9, 255), colour, random)


def in_tinted_glasses(photo: Photo, random: Random) -> Photo:
    width, height = random.uniform(14, 20), random.uniform(9, 16)

    def lenses(draw: Pen) -> None:
        opacity = int(random.integers(200, 256))
        for x in (103, 147):
            draw.rounded_rectangle((x - width, 104, x + width, 113 + height), 7, opacity)
        draw.line((80, 107, 170, 107), 255, 3)

    return _covered(photo, lenses, _colour(random) * 0.2, random)


def in_a_cap(photo: Photo, random: Random) -> Photo:
    peak = (62, 25, 188, random.uniform(100, 118))
    return _covered(photo, lambda draw: draw.ellipse(peak, 255), _colour(random), random)


def behind_something(photo: Photo, random: Random) -> Photo:
    circle = (*random.uniform((90, 105), (160, 175)), random.uniform(22, 36))
    sides, turn = int(random.integers(4, 8)), random.uniform(0, 90)
    return _covered(
        photo, lambda draw: draw.regular_polygon(circle, sides, turn, 255), _colour(random), random
    )


def doubled(photo: Photo, random: Random) -> Photo:
    """A double image, as through a thick window."""
    offset = random.uniform(5, 12) * np.exp(1j * random.uniform(0, np.pi))
    return Image.blend(photo, ImageChops.offset(photo, int(offset.real), int(offset.imag)), 0.5)


def from_videotape(photo: Photo, random: Random) -> Photo:
    """Far less detail along one axis than along the other."""
    size = random.permutation([random.integers(14, 36), 160]).tolist()
    return photo.resize(size).resize(photo.size)


def pixelated(photo: Photo, random: Random) -> Photo:
    return photo.reduce(int(random.integers(4, 8))).resize(photo.size, Image.Resampling.NEAREST)


def rippled(photo: Photo, random: Random) -> Photo:
    """As through wet or patterned glass."""
    waves = zoom(random.normal(0, random.uniform(2, 4), (2, 25, 25)), (1, 10, 10), order=1)
    rows, columns = (np.indices((250, 250)) + waves).round().clip(0, 249).astype(int)
    return Image.fromarray(np.asarray(photo)[rows, columns])


def striped(photo: Photo, random: Random) -> Photo:
    """By the shadow of a blind, or by photographing a screen."""
    angle, period = random.uniform(0, np.pi), random.uniform(6, 26)
    across = np.tensordot([np.cos(angle), np.sin(angle)], np.indices((250, 250)), 1)
    light = 1 + random.uniform(0.2, 0.5) * np.sin(2 * np.pi * across / period)
    return _noisy(np.asarray(photo) * light[..., None], 0, random)


def photocopied(photo: Photo, random: Random) -> Photo:
    grey = ImageOps.autocontrast(photo.convert("L").filter(ImageFilter.BoxBlur(1)))
    return ImageOps.posterize(grey, int(random.integers(1, 4))).convert("RGB")


def painted(photo: Photo, random: Random) -> Photo:
    def strokes(draw: Pen) -> None:
        for _ in range(random.integers(3, 9)):
            draw.line(random.uniform((88, 95) * 2, (162, 175) * 2).tolist(), 220, 7)

    return _covered(photo, strokes, _colour(random), random)


def cut_off(photo: Photo, random: Random) -> Photo:
    """By the edge of the picture."""
    boxes = [(random.integers(92, 112), 0, 250, 250), (0, 0, 250, random.integers(148, 168))]
    return photo.crop(boxes[random.integers(2)])


def twice_spoilt(photo: Photo, random: Random) -> Photo:
    cover = random.choice([in_a_scarf, in_tinted_glasses, in_a_cap, side_lit, overexposed])
    return random.choice([distant, compressed, grainy, old_print])(cover(photo, random), random)


def _colour(random: Random) -> np.ndarray:
    return random.uniform(0, 255, 3)


def _noisy(pixels: np.ndarray, deviation: float, random: Random) -> Photo:
    noise = random.normal(0, deviation, pixels.shape)
    return Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))


def _covered(
    photo: Photo, draw_shape: Callable[[Pen], None], colour: np.ndarray, random: Random
) -> Photo:
    shape = Image.new("L", photo.size)
    draw_shape(ImageDraw.Draw(shape))
    folds = _noisy(colour + random.normal(0, random.uniform(0, 20), (20, 20, 1)), 0, random)
    return Image.composite(folds.resize(photo.size), photo, shape.filter(ImageFilter.BoxBlur(1)))


WAYS = (
    defocused,
    distant,
    enlarged,
    compressed,
    smeared,
    grainy,
    underexposed,
    overexposed,
    hazy,
    side_lit,
    stage_lit,
    old_print,
    in_a_scarf,
    in_a_respirator,
    in_goggles,
    in_tinted_glasses,
    in_a_cap,
    behind_something,
    doubled,
    from_videotape,
    pixelated,
    rippled,
    striped,
    photocopied,
    painted,
    cut_off,
    twice_spoilt,
)
