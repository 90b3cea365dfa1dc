"""YuNet: a scan of the picture proposes faces, and each is then checked in its own window."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from fewface.core.faces import Detection
from fewface.detection import detections
from fewface.detection.detections import NO_ROWS, SCORE, Detector, merged, moved, quarter_turn, roll
from fewface.detection.yunet import refining
from fewface.detection.yunet.network import NETWORKS
from fewface.detection.yunet.refining import TURNED_SCORE
from fewface.detection.yunet.scanning import FINEST_SIDE as FINEST_SIDE
from fewface.detection.yunet.scanning import Pyramid
from fewface.images.picture import Picture, as_picture

# A detection needs this score.
MIN_SCORE = 0.7
# The scan proposes what scores this. Less in the check means that the check has failed.
PROPOSAL_SCORE = 0.5
# A proposal that fails its check is an ear, a badge or a texture, unless the scan gave it this.
UNCHECKED_SCORE = 0.8
# A face that is being followed needs less than a new one.
KEEP_SCORE = 0.6
# A small face that is turned may score as little as this. So do textures, so only a few are tried.
HINT_SCORE, MAX_HINTS = 0.2, 4
# In a large photo, trying more and fainter hints is cheaper than a finer scan at each turn.
FAINT_HINT_SCORE, MAX_FAINT_HINTS = 0.1, 8
# `candidates` takes what scores the first in any scan, or the second and then the third in a check.
CANDIDATE_SCORE, FAINT_CANDIDATE_SCORE, CHECKED_CANDIDATE_SCORE = 0.4, 0.3, 0.45

# Blurring a video asks each frame for its faces and then for its candidates. One scan serves both.
_upright_cells = WeakKeyDictionary[Picture, np.ndarray]()


class YuNet(Detector):
    """The detector that needs weights. See `Detector` for its methods."""

    networks = NETWORKS
    is_quick = has_exact_landmarks = True

    def detect(self, image: Picture | Image.Image) -> list[Detection]:
        picture = as_picture(image)
        return detections.as_faces(_find_at_any_turn(picture), picture.image_size)

    def scan(self, image: Image.Image, shrink: int = 1) -> list[Detection]:
        proposals = Pyramid(image, shrink).scan(PROPOSAL_SCORE)
        rows = _checked(as_picture(image), proposals, any_turn=False)
        return detections.as_faces(rows, image.size)

    def follow(self, image: Picture | Image.Image, face: Detection) -> Detection | None:
        picture, row = as_picture(image), detections.as_row(face)
        row = refining.straighten(picture, row, roll(row))
        return detections.as_face(row, picture.image_size) if row[SCORE] >= KEEP_SCORE else None

    def candidates(self, image: Picture | Image.Image, any_turn: bool = True) -> list[Detection]:
        picture, kept = as_picture(image), []
        if any_turn or (cells := _upright_cells.get(picture)) is None:
            scan = partial(_scan_turned, picture, everywhere=any_turn)
            turns = range(4 if any_turn else 1)
            cells = np.concatenate([scan(turn, FAINT_CANDIDATE_SCORE) for turn in turns])
        for row in merged(cells[cells[:, SCORE] >= FAINT_CANDIDATE_SCORE], tolerance=0.1):
            checked = refining.refine(picture, row.copy(), any_turn=True)[SCORE]
            if checked >= CHECKED_CANDIDATE_SCORE or row[SCORE] >= CANDIDATE_SCORE:
                kept.append([checked * (checked >= CHECKED_CANDIDATE_SCORE), *row[1:]])
        return detections.as_faces(np.array(kept), picture.image_size)


def _find_at_any_turn(picture: Picture) -> np.ndarray:
    pyramid = Pyramid(picture.preview)
    cells = pyramid.scan(FAINT_HINT_SCORE if pyramid.is_large else HINT_SCORE)
    _upright_cells[picture] = placed = moved(cells, picture.from_preview)
    proposed = cells[:, SCORE] >= PROPOSAL_SCORE
    faces = _checked(picture, placed[proposed])

    # That scan proposes only two in three turned faces, so each turn gets a coarse scan of its own.
    has_upright = any(quarter_turn(face) == 0 for face in _clear(faces))
    hints = pyramid.scan_turned(HINT_SCORE, finely=not has_upright)
    faces = _follow_hints(picture, faces, hints, (0,), MAX_HINTS)
    # Smaller ones may show as faint cells. Beside a portrait's upright face, few are worth trying.
    hints = cells[~proposed]
    if has_upright and not pyramid.is_large:
        hints = hints[hints[:, SCORE] >= 2 * HINT_SCORE]
    most = MAX_FAINT_HINTS if pyramid.is_large else MAX_HINTS
    faces = _follow_hints(picture, faces, hints, (1, 2, 3), most)

    # Where one face is turned the whole picture may be, with smaller faces in it.
    for turn in {quarter_turn(face) for face in _clear(faces)} - {0}:
        sure = faces[faces[:, SCORE] >= refining.SURE_SCORE]
        proposals = detections.apart(_scan_turned(picture, turn, PROPOSAL_SCORE), sure)
        faces = merged(np.concatenate([faces, _checked(picture, proposals)]))
    return faces


def _follow_hints(
    picture: Picture, faces: np.ndarray, hints: np.ndarray, turns: tuple[int, ...], most: int
) -> np.ndarray:
    """`faces`, and the clear ones that show at these `turns` of the preview's best other cells."""
    if len(hints):
        hints = detections.apart(hints, moved(faces, picture.from_preview.inverse))
    preview = as_picture(picture.preview)
    for hint in merged(hints, tolerance=0.1, most=most):
        row = hint if hint[SCORE] >= MIN_SCORE else refining.best_turn(preview, hint, turns)
        if row[SCORE] < KEEP_SCORE:
            continue
        # A hint's box is rough, and the check needs a better one.
        row = refining.straighten(preview, row, roll(row))
        if row[SCORE] >= MIN_SCORE:
            found = _checked(picture, moved(row[None], picture.from_preview))
            faces = merged(np.concatenate([faces, _clear(found)]))
    return faces


def _scan_turned(
    picture: Picture, turn: int, min_score: float, *, everywhere: bool = False
) -> np.ndarray:
    view, back = detections.turned(picture.preview, 90 * turn)
    return moved(
        Pyramid(view).scan(min_score, everywhere=everywhere), back.then(picture.from_preview)
    )


def _checked(picture: Picture, cells: np.ndarray, *, any_turn: bool = True) -> np.ndarray:
    """The faces among the scan's cells."""
    faces = []
    for proposal in merged(cells, tolerance=0.1):
        if _is_hopeless(picture, proposal):
            continue
        face = refining.refine(picture, proposal, any_turn=any_turn)
        if face[SCORE] >= MIN_SCORE:
            faces.append(face)
        elif proposal[SCORE] >= (MIN_SCORE if face[SCORE] >= PROPOSAL_SCORE else UNCHECKED_SCORE):
            faces.append(proposal)
    return merged(np.array(faces)) if faces else NO_ROWS


def _is_hopeless(picture: Picture, row: np.ndarray) -> bool:
    """Whether the preview shows that a weak proposal is not worth decoding the whole picture."""
    if row[SCORE] >= MIN_SCORE or not picture.has_more_detail(refining.window_step(row)):
        return False
    [small] = moved(row[None], picture.from_preview.inverse)
    return (
        refining.refine(as_picture(picture.preview), small, any_turn=True)[SCORE] < PROPOSAL_SCORE
    )


def _clear(rows: np.ndarray) -> np.ndarray:
    return rows[rows[:, SCORE] >= TURNED_SCORE]
