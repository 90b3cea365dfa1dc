"""The application: the routes and the page, behind the guard."""

import mimetypes
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from fewface.collection import Collection
from fewface.server import schemas
from fewface.server.background_scan import BackgroundScan
from fewface.server.failures import explain_failures
from fewface.server.guard import Guard, Limits, signed
from fewface.server.routes import changing, listing, recognising, scanned, stating
from fewface.server.sites import Sites
from fewface.server.steps import Steps

STATIC = Path(__file__).with_name("static")

# Windows may call these plain text, which browsers refuse to run.
mimetypes.add_type("text/javascript", ".js")


def create_app(
    collection: Collection,
    lifetime: ExitStack,
    *,
    token: str,
    sites: Sites,
    scan: BackgroundScan | None = None,
    limits: Limits | None = None,
) -> FastAPI:
    """The application for a gallery and its index, which need not exist.

    Close `lifetime` once it has stopped.
    """
    people = collection.recognizer
    app = FastAPI(
        title="fewface",
        version=version("fewface"),
        summary="Recognise, enrol and forget the people of one gallery.",
        generate_unique_id_function=lambda route: route.name,
        # These two pages would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    limits = limits or Limits(requests=max(32, 4 * people.jobs))
    app.add_middleware(Guard, token=token, sites=sites, limits=limits)
    if sites.origins:
        # It lies outside the guard, since a browser asks for permission without the token.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=sorted(sites.origins),
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    explain_failures(app)
    steps = Steps()
    app.include_router(recognising.routes(people, lifetime))
    app.include_router(listing.routes(collection, scan, steps))
    app.include_router(changing.routes(people.gallery, steps))
    app.include_router(scanned.routes(collection, partial(signed, token)))
    app.include_router(stating.routes(collection, steps))
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/api/health")
    async def health() -> schemas.Health:
        """Answers whenever the server runs, even when it is busy. It needs no token."""
        return schemas.Health(status="ok")

    return app
