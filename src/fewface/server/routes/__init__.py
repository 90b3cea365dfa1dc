"""The routes. Names travel in forms, never in addresses, which proxies and histories record."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Form, Query, Security, UploadFile, params
from fastapi.security import HTTPBearer

from fewface.gallery import Enrolment
from fewface.server import schemas
from fewface.server.fields import refuse_unread

Picture = Annotated[UploadFile, File(description="A picture file.")]
Name = Annotated[str, Form(description="A person's name. Its case does not matter.")]
Expect = Annotated[
    str | None,
    Query(description="A `revision` of the gallery. If it has changed since, the status is 412."),
]
PICTURE_ANSWER: dict[int | str, dict[str, Any]] = {
    200: {"content": {"image/jpeg": {}, "image/png": {}}}
}


def new_router(tag: str, *checks: params.Depends) -> APIRouter:
    failure = {"model": schemas.Failure}
    return APIRouter(
        prefix="/api",
        tags=[tag],
        # `Security` only describes the token. The guard checks it, before a body is read.
        dependencies=[Security(HTTPBearer(auto_error=False)), Depends(refuse_unread), *checks],
        responses={
            401: failure | {"description": "The token is missing or wrong."},
            "4XX": failure | {"description": "The request cannot be done as it is."},
            503: failure | {"description": "The server is busy; see `Retry-After`."},
        },
    )


def enrolment_answer(result: Enrolment) -> schemas.Enrolment:
    """An enrolment fails only if none of its pictures could be used."""
    answer = schemas.Enrolment(
        added=result.added,
        repeated=result.repeated,
        moved=[schemas.Moved(id=photo.id, label=photo.label) for photo in result.moved],
        skipped=[schemas.Skipped(file=each.name, reason=each.reason) for each in result.skipped],
        doubts=[schemas.Doubt(**doubt._asdict()) for doubt in result.doubts],
    )
    if result.skipped and not (result.added or result.repeated):
        answer.error = result.skipped[0].reason
    return answer
