"""Routes that look at an uploaded picture, and keep nothing of it."""

from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from typing import Annotated

from fastapi import APIRouter, Form

from fewface.core.errors import GalleryError, PictureError
from fewface.core.faces import Face, Match
from fewface.datasets import Item
from fewface.detecting import FaceFinder
from fewface.encoders.model import Model
from fewface.images.reading import read_picture
from fewface.recognizer import Recognizer
from fewface.server import schemas
from fewface.server.routes import Picture, new_router
from fewface.server.uploads import Upload, preview_of
from fewface.server.workers import Lane


def routes(people: Recognizer, lifetime: ExitStack) -> APIRouter:
    """Closing `lifetime` ends the worker processes that a long spell of load starts."""
    router, lane = new_router("Recognising"), Lane(people.jobs)
    # Made when first needed, since a gallery of a classical method needs no weights.
    finder = lru_cache(maxsize=1)(partial(FaceFinder, people.expression))
    on_every_core = lifetime.enter_context(people.identifying(0))
    model = people.recipe.model

    def own_network() -> Model | None:
        """The gallery's, if it has one. While the gallery is away, the one that it had."""
        nonlocal model
        with suppress(GalleryError):
            model = people.recipe.model
        return model

    def photo_of(face: Face, match: Match) -> int | None:
        # Earlier releases could store one face under two names.
        photos = sorted(people.gallery.stored(face), key=lambda photo: photo.label != match.label)
        return photos[0].id if photos else None

    @router.post("/identify", response_model_exclude_unset=True)
    @lane
    def identify(
        image: Picture,
        preview: Annotated[bool, Form(description="Also return the upright picture.")] = False,
        enrolled: Annotated[bool, Form(description="Also say which faces are enrolled.")] = False,
    ) -> schemas.Identified:
        """Name the faces in a picture. The picture is not kept."""
        upload = Upload(image)
        snapshot = people.gallery.snapshot()
        # One client alone, such as the live view, would gain nothing by workers.
        if lane.requests > 1 and snapshot.pipeline.is_portable and not (preview or enrolled):
            [found] = on_every_core([Item(upload.name, "", upload)])
            if isinstance(found, PictureError):
                raise found
            return _identified(upload.name, found)
        picture = read_picture(upload)
        faces = snapshot.pipeline.faces(picture, upload.name)
        matches = people.match(snapshot, picture, faces)
        answer = _identified(upload.name, matches)
        if preview:
            answer.preview = preview_of(picture)
        if enrolled:
            answer.enrolled = list(map(photo_of, faces, matches))
        return answer

    @router.post("/detect", response_model_exclude_unset=True)
    @lane
    def detect(
        image: Picture,
        vectors: Annotated[bool, Form(description="Also return each face's vector.")] = False,
    ) -> schemas.Detected:
        """Find the faces in a picture. Nobody is named, and the picture is not kept."""
        upload = Upload(image)
        faces = [
            schemas.Face(file=upload.name, status="face", **face.to_dict(vector=vectors))
            for face in finder(own_network()).faces(read_picture(upload), upload.name)
        ]
        return schemas.Detected(faces=faces)

    @router.post("/verify")
    @lane
    def verify(first: Picture, second: Picture) -> schemas.Verified:
        """Say whether two pictures show one person. The gallery's people play no part."""
        rate = people.false_match_rate
        result = people.verify(
            Upload(first), Upload(second), false_match_rate=rate, features=own_network()
        )
        return schemas.Verified(**result.to_dict())

    return router


def _identified(file: str, matches: list[Match]) -> schemas.Identified:
    return schemas.Identified(
        faces=[schemas.Match(file=file, **each.to_dict()) for each in matches]
    )
