"""Run every command once, as a user would, and look for one sign of the right result.

PYTHONPATH=examples python .ci/smoke.py FOLDER
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import av
import httpx
import openpyxl
import pillow_heif
from demo import lay_out
from PIL import Image

from fewface.cli import app
from fewface.runtime.weights import SFACE, YUNET

# Each command, and text that its output must hold. They run in order, in the demo's folder.
COMMANDS = [
    ("--help", "identify"),
    ("models list", "sface"),
    ("train photos -o people.fewface", "30 people"),
    ("train list.xlsx -o classical.fewface --method fusion", "3 people"),
    (
        "identify people.fewface s2.heic party.jpg --draw out --blur hidden --format jsonl",
        '"label": "s2"',
    ),
    ("detect party.jpg --format jsonl", '"landmarks"'),
    ("verify photos/s2/1.pgm photos/s2/1.pgm", "Same"),
    ("enroll people.fewface s31 orl/s31/1.pgm", "s31"),
    ("rename people.fewface s31 Zoë", "Zoë"),
    ("move people.fewface Zoë --photo 1", "Moved 1"),
    ("info people.fewface", "Zoë"),
    ("forget people.fewface Zoë", "Zoë"),
    ("video people.fewface clip.mp4 -o annotated.mp4 --format jsonl", '"label": "s2"'),
    ("video people.fewface clip.mp4 --blur -o blurred.mp4 --timeline", "Expression"),
    ("evaluate photos --method eigenfaces --protocol first:3 --report r.html --tables t", "%"),
    ("export classical.fewface -o classical.onnx --int8", "Wrote"),
    ("detect party.jpg --expression builtin", "neutral"),
    ("calibrate --help", "NETWORK.onnx"),
    ("reproduce --help", "ORL"),
]
COMMANDS_THAT_NEED_WEIGHTS = [
    ("models pull", "sface"),
    ("scan sorted.fewface photos/s1 photos/s2", "10 photos"),
    ("groups sorted.fewface --format jsonl", '"group": 1'),
    ("enroll sorted.fewface Ann --group 1", "Ann"),
    ("search sorted.fewface Ann --copy-to found", "Copied"),
    ("suggest sorted.fewface", "Score"),
    ("tag sorted.fewface", "sidecars"),
    ("export sorted.fewface -o sorted.onnx", "Wrote"),
]
FEWFACE = [sys.executable, "-m", "fewface"]


def write_inputs() -> None:
    lay_out(Path())
    book = openpyxl.Workbook()
    book.active.append(["path", "label"])
    for photo in sorted(Path().glob("photos/s[123]/*")):
        book.active.append([str(photo), photo.parent.name])
    book.save("list.xlsx")
    with Image.open("new/s2.png") as face:
        pillow_heif.from_pillow(face.convert("RGB")).save("s2.heic", quality=90)
    with av.open("clip.mp4", "w") as clip, Image.open("party.jpg") as party:
        stream = clip.add_stream("libx264", rate=10, width=448, height=264)
        for _ in range(12):
            clip.mux(stream.encode(av.VideoFrame.from_image(party.crop((0, 0, 448, 264)))))
        clip.mux(stream.encode())


def works(command: str, expected: str) -> bool:
    ran = subprocess.run([*FEWFACE, *shlex.split(command)], capture_output=True, encoding="utf-8")
    output = ran.stdout + ran.stderr
    passed = ran.returncode == 0 and expected in output and "Traceback" not in output
    print(f"ok      {command}" if passed else f"FAILED  {command}\n{output}", flush=True)
    return passed


def server_works() -> bool:
    command = [*FEWFACE, "serve", "people.fewface", "--port", "0"]
    environment = os.environ | {"FEWFACE_TOKEN": (token := "the-smoke-test's-token")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip().split("#")[0]
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=address, headers=headers, trust_env=False) as client:
                page = client.get("/", timeout=60)
                photo = {"image": ("s2.png", Path("new/s2.png").read_bytes())}
                answer = client.post("/api/identify", files=photo, timeout=60)
        finally:
            server.terminate()
    passed = page.is_success and answer.is_success and answer.json()["faces"][0]["label"] == "s2"
    print("ok      serve" if passed else f"FAILED  serve\n{page}\n{answer.text}", flush=True)
    return passed


def commands_left_out() -> set[str]:
    names = {command.name or command.callback.__name__ for command in app.registered_commands}
    tried = {command.split()[0] for command, _ in COMMANDS + COMMANDS_THAT_NEED_WEIGHTS}
    return names - tried - {"serve"}


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    os.chdir(folder)
    write_inputs()
    has_weights = YUNET.find() and SFACE.find()
    commands = COMMANDS + (COMMANDS_THAT_NEED_WEIGHTS if has_weights else [])
    results = [*(works(*each) for each in commands), server_works()]
    if left_out := commands_left_out():
        sys.exit(f"Add to {__file__}: {', '.join(sorted(left_out))}.")
    sys.exit(not all(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
