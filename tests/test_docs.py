"""The examples in the docs run, in a folder laid out as the demo's is.

A `console` block runs too, if it has only fewface's commands and needs nothing from outside. Any
other command of fewface's must at least have valid options.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import av
import pytest
import typer
from demo import lay_out
from PIL import Image

from fewface import Recognizer
from fewface.cli import app
from fewface.detection.cascade import Cascade

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


# These wait for a user, reach another machine, or take minutes.
CANNOT_RUN = re.compile(r"^(?!fewface )|://|\b(serve|camera|reproduce|calibrate|pull)\b|--device")


def blocks(page):
    return re.findall(r"^```(python|sh|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(block):
    return re.findall(r"^\$ (.*)", block.replace("\\\n", ""), re.M)


def examples(page):
    return [
        ("sh", "\n".join(commands(code))) if language == "console" else (language, code)
        for language, code in blocks(page)
        if language != "console" or not any(map(CANNOT_RUN.search, commands(code)))
    ]


@pytest.fixture(scope="module")
def laid_out(own_model, tmp_path_factory):
    lay_out(folder := tmp_path_factory.mktemp("docs"))
    Recognizer.train(folder / "photos", folder / "people.fewface")
    shutil.copy(own_model, folder / "model.onnx")
    for person in ("s1", "s2", "s3"):
        shutil.copytree(folder / "photos" / person, folder / "Pictures" / person)
    (folder / "staff.csv").write_text("path,label\nnew/s2.png,Zoë\nnew/s5.png,José", "cp1252")
    rows = [
        f"orl/s{person}/{photo}.pgm,{('neutral', 'smiling')[photo % 2]},s{person}"
        for person in range(1, 11)
        for photo in range(1, 5)
        if Cascade().scan(Image.open(folder / f"orl/s{person}/{photo}.pgm"))
    ]
    (folder / "expressions.csv").write_text("\n".join(["path,label,subject", *rows]))
    with av.open(folder / "clip.mp4", "w") as clip, Image.open(folder / "party.jpg") as party:
        stream = clip.add_stream("libx264", rate=10, width=448, height=264)
        for _ in range(6):
            clip.mux(stream.encode(av.VideoFrame.from_image(party.crop((0, 0, 448, 264)))))
        clip.mux(stream.encode())
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, laid_out, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(laid_out, tmp_path / "work"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(Path.cwd()))
    names = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            ran = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", code], capture_output=True, text=True
            )
            assert ran.returncode == 0, code + ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_swallows_an_error_or_has_an_unknown_option(page):
    for _, code in examples(page):
        assert not re.search(r"\bexcept\b|\bsuppress\b|\|\||set \+e", code), code
    program = typer.main.get_command(app)
    for line in (line for _, code in blocks(page) for line in commands(code)):
        if line.startswith("fewface "):
            _, name, *words = shlex.split(line, comments=True)
            known = {option for each in program.commands[name].params for option in each.opts}
            assert {word for word in words if word.startswith("-")} <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
