"""Name the faces in a video, and their expressions, with OpenCV 4.10 or later alone.

    fewface export people.fewface -o people.onnx
    fewface export builtin -o expressions.onnx
    python opencv_video.py YUNET.onnx people.onnx expressions.onnx VIDEO [ANNOTATED.mp4]

`fewface models list` shows where YuNet's file is. VIDEO may be a camera's number.
"""

import argparse
import json
import re
import sys
from pathlib import Path

import cv2
import numpy as np

# A ready-made crop shows the head: its box, and these shares more to the sides, above and below.
SIDE, ABOVE, BELOW = 0.12, 0.15, 0.03


class Export:
    def __init__(self, path):
        self.network, self._content = cv2.dnn.readNetFromONNX(path), Path(path).read_bytes()
        self.labels, self.size = self._metadata(b"labels"), tuple(self._metadata(b"size"))
        self.template = self._metadata(b"landmarks")
        self.is_grey = b"colour\x12\x04grey" in self._content
        self.knows_strangers = "label" in self.network.getUnconnectedOutLayersNames()

    def label(self, frame, face, closed_set):
        """`face` is a row from YuNet: a box, and then five landmarks."""
        crop = cv2.warpAffine(frame, self._placing(face), self.size)
        crop = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY if self.is_grey else cv2.COLOR_BGR2RGB)
        self.network.setInput(cv2.dnn.blobFromImage(crop))
        if closed_set:
            return self.labels[self.network.forward("scores").argmax()]
        # The label −1 means a stranger, and picks the last of these.
        return [*self.labels, "unknown"][int(self.network.forward("label").item())]

    def _placing(self, face):
        """The least-squares similarity from the landmarks to the template, or else the head's."""
        if self.template is None:
            x, y, width, height = face[:4]
            across, down = np.divide(
                self.size, [(1 + 2 * SIDE) * width, (1 + ABOVE + BELOW) * height]
            )
            left, top = x - SIDE * width, y - ABOVE * height
            return np.array([[across, 0, -across * left], [0, down, -down * top]])
        old, new = face[4:14].reshape(5, 2) @ (1, 1j), np.array(self.template) @ (1, 1j)
        turn = np.vdot(old - old.mean(), new - new.mean()) / np.sum(np.abs(old - old.mean()) ** 2)
        shift = new.mean() - turn * old.mean()
        return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])

    def _metadata(self, key):
        """OpenCV does not read metadata, so find the key's JSON value in the file's bytes."""
        # In Protocol Buffers, the key is followed by the value's tag and its length.
        pattern = key + rb"\x12[\x80-\xff]*[\x00-\x7f](?=\[|null)"
        *_, found = re.finditer(pattern, self._content)
        return json.JSONDecoder().raw_decode(self._content[found.end() :].decode("latin-1"))[0]


def main(*arguments):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("yunet", "people", "expressions", "video"):
        parser.add_argument(name)
    parser.add_argument("annotated", nargs="?")
    parser.add_argument("--closed-set", action="store_true", help="give strangers a name too")
    given = parser.parse_args(arguments)
    people, expressions = Export(given.people), Export(given.expressions)
    if not (people.knows_strangers or given.closed_set):
        sys.exit(
            f"{given.people} knows no strangers, so it would name everyone. Export a gallery "
            "of the method sface, or add --closed-set if only enrolled people appear."
        )
    video, writer = (
        cv2.VideoCapture(int(given.video) if given.video.isdigit() else given.video),
        None,
    )
    if not video.isOpened():
        sys.exit(f"OpenCV cannot open {given.video}.")
    size = int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
    detector = cv2.FaceDetectorYN.create(given.yunet, "", size, 0.8)
    if given.annotated:
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(given.annotated, codec, video.get(cv2.CAP_PROP_FPS), size)
    while (frame := video.read()[1]) is not None:
        faces, canvas = detector.detect(frame)[1], frame.copy()
        for face in [] if faces is None else faces:
            name = people.label(frame, face, given.closed_set)
            look = expressions.label(frame, face, closed_set=True)
            print(f"{video.get(cv2.CAP_PROP_POS_MSEC) / 1000:.2f}\t{name}\t{look}")
            x, y, width, height = face[:4].astype(int).tolist()
            cv2.rectangle(canvas, (x, y, width, height), (0, 200, 0), 2)
            cv2.putText(canvas, f"{name}, {look}", (x, y - 8), 0, 0.6, (0, 200, 0), 2)
        if writer:
            writer.write(canvas)
    if writer:
        writer.release()


if __name__ == "__main__":
    main(*sys.argv[1:])
