"""Load the server on loopback, and compare its answers and speed with the command line's.

python benchmarks/load.py LFW [--clients 16] [--requests 2000] [--photos 1000] [--rounds 5]

First the clients send a mix of requests, some of which change the gallery. Then the server and the
command line name the same photos, in turns. It needs the weights, and exits with 1 if a request
fails, an answer is wrong, a change is lost, memory grows, or the server's median is below 80% of
the command line's photos per second.
"""

import argparse
import http.client
import json
import os
import random
import secrets
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
import psutil

from fewface import Recognizer
from fewface.core.processes import MANY

ENROLLED = 200
SHARES = {"enroll": 0.05, "verify": 0.05, "people": 0.02, "photo": 0.07, "forget": 0.01}
"""The rest of the requests are to identify, half of them for strangers."""
LEAST_SPEED, MOST_GROWTH = 0.8, 0.1
FEWFACE = [sys.executable, "-m", "fewface"]


class Call(NamedTuple):
    kind: str
    method: str
    path: str
    name: str = ""
    pictures: tuple[Path, ...] = ()


class Answer(NamedTuple):
    status: int
    body: bytes
    seconds: float


def plan(lfw: Path, folder: Path, requests: int) -> tuple[Path, list[Call]]:
    """Train a gallery on one photo a person, and draw the calls."""
    draw = random.Random(0)
    albums = {each.name: sorted(each.glob("*.jpg")) for each in sorted(lfw.iterdir())}
    known = draw.sample([name for name, album in albums.items() if len(album) >= 5], ENROLLED)
    strangers = [name for name, album in albums.items() if len(album) == 1]
    draw.shuffle(strangers)
    counts = {kind: round(share * requests) for kind, share in SHARES.items()}
    leaving = [strangers.pop() for _ in range(counts["forget"])]
    joining = [strangers.pop() for _ in range(counts["enroll"])]
    for name in known + leaving:
        (folder / "photos" / name).mkdir(parents=True)
        shutil.copy(albums[name][0], folder / "photos" / name)
    people = Recognizer.train(folder / "photos", folder / "people.fewface", method="sface")

    familiar = [photo for name in known for photo in albums[name][1:5]]
    probes = draw.sample(familiar, len(familiar)), [albums[name][0] for name in strangers]
    pairs = [tuple(draw.sample(familiar[4 * i : 4 * i + 8], 2)) for i in range(10)]
    ids = [photo.id for photo in people.photos() if photo.label in known]
    calls = [
        *(Call("enroll", "POST", "enroll", name, (albums[name][0],)) for name in joining),
        *(Call("forget", "POST", "forget", name) for name in leaving),
        *(
            Call("verify", "POST", "verify", "", draw.choice(pairs))
            for _ in range(counts["verify"])
        ),
        *(Call("photo", "GET", f"photos/{draw.choice(ids)}") for _ in range(counts["photo"])),
        *[Call("people", "GET", "people")] * counts["people"],
    ]
    for index in range(requests - len(calls)):
        pool = probes[index % 2]
        calls.append(Call("identify", "POST", "identify", "", (pool[index // 2 % len(pool)],)))
    draw.shuffle(calls)
    return folder / "people.fewface", calls


def command_line(gallery: Path, pictures: list[Path]) -> tuple[dict[str, list[dict]], float, float]:
    """The faces in each picture, and the seconds and CPU seconds that they took."""
    start, cpu = time.perf_counter(), sum(os.times()[2:4])
    command = [*FEWFACE, "identify", gallery, *pictures, "--format", "jsonl"]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - cpu
    faces = defaultdict(list)
    for face in map(json.loads, lines):
        faces[face["file"]] += [face] if face["box"] else []
    return faces, seconds, cpu


def encode(call: Call, token: str) -> tuple[bytes, dict[str, str]]:
    fields = ["first", "second"] if call.kind == "verify" else ["image"]
    files = {f: (p.name, p.read_bytes()) for f, p in zip(fields, call.pictures, strict=False)}
    data = {"name": call.name} if call.name else None
    request = httpx.Request(call.method, "/", data=data, files=files)
    return request.read(), {**request.headers, "Authorization": f"Bearer {token}"}


class Server(NamedTuple):
    process: psutil.Popen
    address: str
    token: str

    def load(self, calls: list[Call], clients: int) -> tuple[list[Answer], float, float]:
        """The answers, and the seconds and CPU seconds that they took, the clients' included."""
        # The clients share the server's cores, so they do as little as can be while it is timed.
        encoded, own = [encode(call, self.token) for call in calls], threading.local()

        def connect() -> None:
            own.connection = http.client.HTTPConnection(self.address)

        def send(call: Call, content: tuple[bytes, dict[str, str]]) -> Answer:
            start = time.perf_counter()
            own.connection.request(call.method, f"/api/{call.path}", *content)
            response = own.connection.getresponse()
            return Answer(response.status, response.read(), time.perf_counter() - start)

        start, cpu = time.perf_counter(), self.cpu_seconds()
        with ThreadPoolExecutor(clients, initializer=connect) as pool:
            answers = list(pool.map(send, calls, encoded))
        return answers, time.perf_counter() - start, self.cpu_seconds() - cpu

    def cpu_seconds(self) -> float:
        return time.process_time() + sum(sum(each.cpu_times()[:2]) for each in self._processes())

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in self._processes()) / 1e6

    def _processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children()]


@contextmanager
def serving(gallery: Path) -> Iterator[Server]:
    token, command = secrets.token_urlsafe(), [*FEWFACE, "serve", gallery, "--port", "0"]
    environment = os.environ | {"FEWFACE_TOKEN": token}
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        try:
            yield Server(
                process, urlsplit(process.stdout.readline().decode().strip()).netloc, token
            )
        finally:
            process.terminate()


def same_faces(served: list[dict], printed: list[dict], changing: set[str]) -> bool:
    """Whether the faces agree, but for the people who come and go.

    Those move each face's threshold, so thresholds are compared only once the gallery rests.
    """
    if [face["box"] for face in served] != [face["box"] for face in printed]:
        return False
    for face, expected in zip(served, printed, strict=True):
        ours, theirs = (
            [each for each in one["candidates"] if each["label"] not in changing]
            for one in (face, expected)
        )
        for one, other in zip(ours, theirs, strict=False):
            if one["label"] != other["label"] or abs(one["score"] - other["score"]) > 2e-4:
                return False
        margin = face["score"] - face["threshold"]
        if margin and face["label"] != (face["candidates"][0]["label"] if margin > 0 else None):
            return False
    return True


def count_faults(
    gallery: Path, calls: list[Call], answers: list[Answer], printed: dict[str, list[dict]]
) -> dict[str, int]:
    people = Recognizer(gallery)
    changing = {call.name for call in calls}
    staying = set(people.labels) - changing
    stored = {photo.id: photo.label for photo in people.photos()}
    pairs = {call.pictures for call in calls if call.kind == "verify"}
    verified = {pair: Recognizer.verify(*pair).to_dict() for pair in pairs}

    faults = dict.fromkeys(["Failed requests", "Wrong answers", "Lost changes"], 0)
    for call, answer in zip(calls, answers, strict=True):
        body = (
            answer.body if call.kind == "photo" or answer.status >= 500 else json.loads(answer.body)
        )
        if answer.status != 200:
            print(f"{call.kind} {call.name}: {answer.status} {body}", file=sys.stderr)
            faults["Failed requests"] += 1
        elif call.kind == "enroll":
            faults["Lost changes"] += [stored.get(id) for id in body["added"]] != [call.name]
        elif call.kind == "forget":
            faults["Lost changes"] += call.name in stored.values()
        elif call.kind == "identify":
            expected = printed[str(call.pictures[0])]
            faults["Wrong answers"] += not same_faces(body["faces"], expected, changing)
        elif call.kind == "verify":
            faults["Wrong answers"] += body != verified[call.pictures]
        elif call.kind == "people":
            faults["Wrong answers"] += {p["label"] for p in body["people"]} - changing != staying
        else:
            faults["Wrong answers"] += body != people.gallery.crop(int(call.path.partition("/")[2]))
    return faults


def race(
    server: Server, gallery: Path, calls: list[Call], clients: int
) -> tuple[float, float, float, int]:
    """Both photos per second, the server's share by CPU time, and how many answers differ.

    The gallery is at rest, so every field must be the command line's.
    """
    pictures = [call.pictures[0] for call in calls]
    # Starting up is taken off the command's time, since the server's is not counted.
    _, start, start_cpu = command_line(gallery, pictures[:1])
    printed, alone, alone_cpu = command_line(gallery, pictures)
    answers, seconds, cpu = server.load(calls, clients)
    differences = sum(
        json.loads(answer.body).get("faces")
        != [face | {"file": picture.name} for face in printed[str(picture)]]
        for picture, answer in zip(pictures, answers, strict=True)
    )
    count = len(pictures)
    return count / seconds, count / (alone - start), (alone_cpu - start_cpu) / cpu, differences


def main(lfw: Path, clients: int, requests: int, photos: int, rounds: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        gallery, calls = plan(lfw, Path(folder), requests)
        probes = list(dict.fromkeys(call for call in calls if call.kind == "identify"))
        printed, _, _ = command_line(gallery, [call.pictures[0] for call in probes])
        with serving(gallery) as server:
            # This starts the workers, whose memory would otherwise look like growth.
            server.load(probes[:1] * (MANY + 100), clients)
            answers, mixed_seconds, memory = [], 0.0, []
            for part in range(4):
                quarter = calls[part * requests // 4 : (part + 1) * requests // 4]
                more, seconds, _ = server.load(quarter, clients)
                answers, mixed_seconds = answers + more, mixed_seconds + seconds
                memory.append(server.megabytes())
            faults = count_faults(gallery, calls, answers, printed)
            races = [race(server, gallery, probes[:photos], clients) for _ in range(rounds)]

    served, commanded, thrifts, differences = zip(*races, strict=True)
    faults["Wrong answers"] += sum(differences)
    shares = [ours / theirs for ours, theirs in zip(served, commanded, strict=True)]
    share, rate = statistics.median(shares), statistics.median(commanded)
    mixed = sum(len(call.pictures) for call in calls) / mixed_seconds
    # The first quarter includes the warming up.
    growth = memory[3] / memory[1] - 1
    waits = statistics.quantiles([answer.seconds for answer in answers], n=100)
    print(f"{requests:,} mixed requests from {clients} clients")
    for fault, count in faults.items():
        print(f"{fault}: {count}")
    print(f"Seconds to an answer: median {waits[49]:.2f}, 99th percentile {waits[98]:.2f}")
    print(f"MB after each quarter: {', '.join(f'{each:.0f}' for each in memory)} ({growth:+.1%})")
    print(f"Photos per second, enrolled and verified ones too: {mixed:.1f} ({mixed / rate:.0%})")
    print(f"Naming the same {len(probes[:photos]):,} photos, median of {rounds} rounds")
    print(f"Photos per second: {statistics.median(served):.1f}, the command line's {rate:.1f}")
    print(
        f"Share of the command line's speed: {share:.0%} ({min(shares):.0%}–{max(shares):.0%}), "
        f"and {statistics.median(thrifts):.0%} by CPU time"
    )
    return not any(faults.values()) and share >= LEAST_SPEED and growth <= MOST_GROWTH


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lfw", type=Path, help="LFW's folder, with a subfolder per person")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--photos", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    sys.exit(not main(**vars(parser.parse_args())))
