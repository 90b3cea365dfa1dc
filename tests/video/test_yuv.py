"""Cutting from and drawing on YUV planes, against doing the same on FFmpeg's RGB."""

import cmath

import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter
from PIL import Image
from skimage import data

from fewface.core.faces import Box, Match
from fewface.images.alignment import Transform, cut
from fewface.images.drawing import Annotator
from fewface.video.yuv import YuvPicture


@pytest.fixture(
    params=[
        ("yuv420p", 1, (320, 240), 1),
        ("yuv420p", 6, (320, 240), 8),
        ("yuvj422p", 5, (320, 240), 2),
        ("yuv420p10le", 9, (2560, 400), 5),
        ("rgb24", 0, (320, 240), 1),
    ],
    ids=["BT.709", "BT.601, turned", "web camera, mirrored", "large BT.2020", "RGB"],
)
def picture(request):
    kind, colorspace, size, orientation = request.param
    photo = Image.fromarray(data.astronaut()).reduce(4).resize(size, Image.Resampling.BILINEAR)
    pixels = av.VideoFrame.from_image(photo).reformat(format=kind)
    pixels.colorspace = colorspace
    return YuvPicture(pixels, size, orientation, VideoReformatter())


def difference(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second)).mean()


@pytest.mark.parametrize(("zoom", "corner"), [(0.6, 90 + 40j), (2.3, -30 - 30j)])
def test_a_crop_is_the_same_as_from_rgb(picture, zoom, corner):
    window = Transform(cmath.rect(zoom, 0.3), corner)
    assert picture.image.size == picture.image_size
    assert difference(picture.cut(window, (64, 64)), cut(picture.image, window, (64, 64))) < 2.5


def test_boxes_and_names_look_like_those_on_a_photo(picture):
    matches, annotator = [Match("Ann", 1, 0, Box(40, 60, 150, 160), ())], Annotator([])
    planes = picture.pasted(annotator.patches(picture.size, matches))
    painted = picture.frame_of(planes, picture.size).to_image()
    expected = annotator.draw(picture.image.resize(picture.size), matches)
    assert difference(painted, expected) < 2.5
    assert painted.getpixel((100, 61)) == pytest.approx(expected.getpixel((100, 61)), abs=5)
