import base64
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from fewface.core.errors import UsageError
from fewface.images.uris import picture_uri
from fewface.report.page import write_page
from fewface.report.plotting import new_plot, plot_style, plot_uri


def content(uri):
    return base64.b64decode(uri.partition(";base64,")[2])


def test_a_plot_takes_any_label_as_text_and_follows_the_colour_scheme():
    with plot_style():
        axes = new_plot("$\\bad{ or $2", "--><script>")
        svg = content(plot_uri(axes))
    assert not [e for e in ElementTree.fromstring(svg).iter() if e.tag.endswith("script")]
    assert b"currentColor" in svg
    assert b"prefers-color-scheme:dark" in svg


def test_a_picture_keeps_its_pixels_and_loses_its_metadata():
    picture = Image.new("RGB", (8, 6), (200, 30, 30))
    picture.info["comment"] = b"taken at home"
    jpeg = content(picture_uri(picture))
    assert b"home" not in jpeg
    assert np.allclose(Image.open(io.BytesIO(jpeg)), picture, atol=3)


def test_a_page_does_not_replace_another_kind_of_file(tmp_path):
    gallery = tmp_path / "people.fewface"
    gallery.write_text("faces")
    with pytest.raises(UsageError, match=r"ends in \.html"):
        write_page(gallery, "page")
    with pytest.raises(UsageError, match="Cannot write"):
        write_page(gallery / "report.html", "page")
    assert gallery.read_text() == "faces"
