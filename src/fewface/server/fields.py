"""Refusing the parts of a request that its route would pass over in silence."""

from collections import Counter
from typing import Any, get_args, get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant
from starlette.datastructures import ImmutableMultiDict

from fewface.core.errors import UsageError

FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")


async def refuse_unread(request: Request) -> None:
    """A dependency of every route. FastAPI would ignore unknown fields, and keep a field's last."""
    route, headers = request.scope["route"].dependant, request.headers
    _check(request.query_params, _declared(route, "query_params"), "in its address")
    fields = _declared(route, "body_params")
    if headers.get("content-type", "").lower().startswith(FORMS):
        _check(await request.form(), fields, "in its form")
    elif int(headers.get("content-length", 0)) or "transfer-encoding" in headers:
        wanted = "a form, as curl sends with -F" if fields else "no body"
        raise UsageError(f"This route takes {wanted}.")


def _declared(route: Dependant, kind: str) -> dict[str, Any]:
    """The type of each field."""
    fields = {field.alias: field.field_info.annotation for field in getattr(route, kind)}
    for dependency in route.dependencies:
        fields |= _declared(dependency, kind)
    return fields


def _check(sent: ImmutableMultiDict[str, Any], declared: dict[str, Any], where: str) -> None:
    for name, count in Counter(name for name, _ in sent.multi_items()).items():
        if name not in declared:
            known = ", ".join(f"`{each}`" for each in declared) or "none"
            raise UsageError(f"This route has no field `{name[:40]}` {where}; it takes {known}.")
        kinds: list[Any] = [*map(get_origin, [declared[name], *get_args(declared[name])])]
        if count > 1 and list not in kinds:
            raise UsageError(f"The field `{name}` was sent {count} times; this route takes one.")
        if "" in sent.getlist(name):
            raise UsageError(f"The field `{name}` is empty; give it a value.")
