"""Routes that read the gallery."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fewface.collection import Collection
from fewface.core.errors import FewfaceError
from fewface.core.text import natural_order, printable
from fewface.images.formats import SUFFIXES
from fewface.server import schemas
from fewface.server.background_scan import BackgroundScan
from fewface.server.guard import MAX_BODY
from fewface.server.lookup import people_like, person_called
from fewface.server.routes import PICTURE_ANSWER, new_router
from fewface.server.routes.scanned import summary_of
from fewface.server.steps import Steps
from fewface.server.workers import Lane


def routes(collection: Collection, scan: BackgroundScan | None, steps: Steps) -> APIRouter:
    # A lane of its own, so that the page's thumbnails do not wait behind pictures.
    router, lane = new_router("Listing"), Lane(2)
    people = collection.recognizer

    def index_state() -> tuple[str | None, schemas.Scanned | None]:
        try:
            revision = collection.revision
            return revision, summary_of(collection) if revision else None
        except FewfaceError:
            # The gallery stays in use, and the index's own routes say what is wrong.
            return "unreadable", None

    @router.get("/gallery")
    @lane
    def gallery() -> schemas.Gallery:
        """The gallery's method and threshold, and a mark that changes when it does."""
        # Read first, so that a finished scan is never reported with an unfinished index.
        status = scan.status if scan else None
        snapshot = people.gallery.snapshot()
        threshold = snapshot.matcher.threshold(people.false_match_rate)
        index, scanned = index_state()
        return schemas.Gallery(
            file=printable(people.path.name),
            revision=snapshot.revision,
            method=snapshot.recipe.method,
            threshold=threshold.value if threshold else None,
            false_match_rate=people.false_match_rate,
            caution=threshold.caution if threshold else None,
            max_upload=MAX_BODY,
            suffixes=sorted(SUFFIXES),
            index=index,
            scanned=scanned,
            undoable=steps.undoable(),
            scan=status,
        )

    @router.get("/people")
    @lane
    def list_people() -> schemas.People:
        """Everyone, in order of name, with their photos."""
        photos = defaultdict(list)
        for photo in people.photos():
            photos[photo.label].append(schemas.Photo(id=photo.id, source=photo.source))
        labels = sorted(photos, key=natural_order)
        return schemas.People(
            people=[schemas.Person(label=name, photos=photos[name]) for name in labels]
        )

    @router.post("/names")
    @lane
    def names(text: Annotated[str, Form(description="A name, or words of one.")]) -> schemas.Names:
        """Whom a typed name means, and whom it finds."""
        labels = people.labels
        return schemas.Names(known=person_called(text, labels), found=people_like(text, labels))

    @router.get("/photos/{id}", response_class=Response, responses=PICTURE_ANSWER)
    @lane
    def photo(id: int) -> Response:
        """An enrolled face, as it is stored."""
        crop = people.gallery.crop(id)
        return Response(crop, media_type="image/png" if crop[1:4] == b"PNG" else "image/jpeg")

    @router.get("/doubts")
    @lane
    def doubts() -> schemas.Doubts:
        """Photos that look like someone else, and names that look like one person."""
        return schemas.Doubts(doubts=[schemas.Doubt(**each._asdict()) for each in people.doubts()])

    return router
