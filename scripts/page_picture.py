"""Take the README's picture of the page: python scripts/page_picture.py SOLVAY docs/page.jpg

SOLVAY is Benjamin Couprie's photo of the Solvay conference of 1927, which is in the public domain.
It needs the weights, the `test` extra and Chromium.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import fewface

FRONT_ROW = [
    *("Irving Langmuir", "Max Planck", "Marie Curie", "Hendrik Lorentz", "Albert Einstein"),
    *("Paul Langevin", "Charles-Eugène Guye", "Charles Wilson", "Owen Richardson"),
]
NAMED = ["Max Planck", "Marie Curie", "Albert Einstein", "Charles Wilson"]


def main(photo: str, target: str) -> None:
    lowest = sorted((face.box for face in fewface.detect(photo)), key=lambda box: -box.y)
    boxes = dict(zip(FRONT_ROW, sorted(lowest[: len(FRONT_ROW)]), strict=True))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        people = fewface.Recognizer.create(Path(folder, "physicists.fewface"))
        for name in NAMED:
            people.enroll(name, photo, box=boxes[name])
        command = [sys.executable, "-m", "fewface", "serve", people.path, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1280, "height": 590})
                page.goto(server.stdout.readline().strip())
                with page.expect_file_chooser() as chooser:
                    page.get_by_role("button", name="Choose photos").first.click()
                chooser.value.set_files(photo)
                page.get_by_role("radio", name="Marie Curie").check()
                page.mouse.move(0, 0)
                page.wait_for_timeout(2000)
                page.screenshot(path=target, quality=72)
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
