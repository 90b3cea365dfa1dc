"""Routes that read the gallery."""

from collections import defaultdict

from fastapi import APIRouter, Response

from fewface.collection import Collection
from fewface.core.errors import FewfaceError
from fewface.core.text import natural_order, printable
from fewface.images.formats import SUFFIXES
from fewface.server import schemas
from fewface.server.background_scan import BackgroundScan
from fewface.server.guard import MAX_BODY
from fewface.server.routes import PICTURE_ANSWER, new_router
from fewface.server.workers import Lane


def routes(collection: Collection, scan: BackgroundScan | None) -> APIRouter:
    # A lane of its own, so that the page's thumbnails do not wait behind pictures.
    router, lane = new_router("Listing"), Lane(2)
    people = collection.recognizer

    def index_revision() -> str | None:
        try:
            return collection.revision
        except FewfaceError:
            # The gallery stays in use, and the index's own routes say what is wrong.
            return "unreadable"

    @router.get("/gallery")
    @lane
    def gallery() -> schemas.Gallery:
        """The gallery's method and threshold, and a mark that changes when it does."""
        # Read first, so that a finished scan is never reported with an unfinished index.
        status = scan.status if scan else None
        snapshot = people.gallery.snapshot()
        threshold = snapshot.matcher.threshold(people.false_match_rate)
        return schemas.Gallery(
            file=printable(people.path.name),
            revision=snapshot.revision,
            method=snapshot.recipe.method,
            threshold=threshold.value if threshold else None,
            false_match_rate=people.false_match_rate,
            caution=threshold.caution if threshold else None,
            max_upload=MAX_BODY,
            suffixes=sorted(SUFFIXES),
            index=index_revision(),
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
