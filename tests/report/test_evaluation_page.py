import base64
import io

import numpy as np
import pytest
from PIL import Image

from fewface.evaluation import evaluate
from fewface.report import evaluation as report
from tests.evaluation.lists import orl_rows, write_list

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

LABELS = ["<script>alert(1)</script>", '"><img src=x>', "王小明 $\\bad{", "W" * 200]


@pytest.fixture
def show(browser, tmp_path):
    """Opens an evaluation's report on a phone with no network, and checks what must always hold."""
    page, requests = browser.new_page(viewport={"width": 360, "height": 700}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))

    def show(evaluation):
        report.write_report(evaluation, tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("script").count() == 0
        assert page.locator(".headline").inner_text() == evaluation.verdict[0]
        return page

    yield show
    page.close()


def pixels(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))), float)


def test_four_labels_of_any_text(show, orl, tmp_path):
    rows = [(path, LABELS[i // 5]) for i, (path, _) in enumerate(orl_rows(orl, 4, 5))]
    data = write_list(tmp_path / "<b>.csv", rows)
    sweep = ("components", [1, 100])
    found = evaluate(
        data, "eigenfaces,gradient", protocol="open-set", sweep=sweep, group_by="label"
    )
    page = show(found)
    assert page.locator("h2").all_inner_texts() == [
        *["Comparison", "Errors by group", "What was learnt", "Curves", "Scores", "Confusion"],
        "Mistakes",
        "To repeat it",
    ]
    assert page.locator(".plots img").count() == 8
    assert page.locator("h1").inner_text().endswith("<b>.csv")
    assert all(label in page.locator("main").inner_text() for label in LABELS)
    cells = page.locator(".matrix").first.locator("tbody td").all_inner_texts()
    labels = list(found.best.labels)
    assert [int(cell or 0) for cell in cells] == [
        found.best.confusion[truth, answer] for truth in labels for answer in labels
    ]


def test_a_mistake_stands_beside_the_face_that_it_was_taken_for(show, orl, tmp_path):
    rows = [*orl_rows(orl, 3, 1), (orl / "s3/2.pgm", "s1")]
    page = show(evaluate(write_list(tmp_path / "l.csv", rows), "gradient", protocol="first:1"))
    assert "s1 taken for s3\ns3/2.pgm" in page.locator(".mistakes figure").inner_text()
    for image, name in zip(page.locator(".mistakes img").all(), "21", strict=True):
        with Image.open(orl / f"s3/{name}.pgm") as face:
            assert np.abs(pixels(image.get_attribute("src")) - face).mean() < 4


def test_four_hundred_labels(show, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    for label, pattern in enumerate(random.uniform(80, 170, (400, 8, 8))):
        (tmp_path / f"person {label}").mkdir()
        for photo in (1, 2):
            levels = (pattern + random.normal(0, 25, (8, 8))).clip(0, 255).astype(np.uint8)
            Image.fromarray(levels).save(tmp_path / f"person {label}/{photo}.pgm")
    monkeypatch.setattr(report, "MAX_MISTAKES", 20)
    found = evaluate(tmp_path, "eigenfaces", protocol="first:1")
    page, wrong = show(found), int((~found.best.hits).sum())
    assert page.locator(".map .miss").count() == wrong > 20
    assert page.locator(".map .miss").first.bounding_box()["width"] >= 2
    assert page.locator(".map text").count() == 40
    assert page.locator(".mistakes figure").count() == 20
    assert f"These are 20 of {wrong}" in page.locator("main").inner_text()


def test_pairs(show, orl, tmp_path):
    lines = [f"s{p} 1 2\ns{p} 1 s{p + 1} 2\n" for p in range(1, 21)]
    (tmp_path / "pairs.txt").write_text("".join(lines))
    found = evaluate(orl, "eigenfaces", protocol=f"pairs:{tmp_path / 'pairs.txt'}")
    page = show(found)
    assert page.locator(".plots img").count() == 2
    assert page.locator(".mistakes figure").count() == (~found.best.hits).sum() > 0


def test_expressions_come_with_their_cautions(show, some_of_orl):
    page = show(evaluate(some_of_orl(2, 3), "eigenfaces", task="expression", detector="none"))
    assert "may flatter" in page.locator(".verdict").inner_text()
    assert "not what a person feels" in page.locator("footer").inner_text()
