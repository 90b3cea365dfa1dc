"""`fewface serve`."""

import ipaddress
import logging
import secrets
from contextlib import ExitStack, nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from fewface.cli import options, printing
from fewface.core.errors import DataError, UsageError
from fewface.core.parallel import blas_threads


def serve(
    gallery: options.NewGallery,
    scan: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FOLDER",
            help="Scan a folder of photos meanwhile, to name who is in it. Repeatable.",
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. By default only this machine gets in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Also answer under this host name, such as a reverse proxy's. Repeatable.",
        ),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ORIGIN",
            help="Let pages of this site, such as https://photos.example.org, use the API. "
            "Repeatable.",
        ),
    ] = None,
    false_match_rate: options.FalseMatchRate = 0.01,
    expression: options.Expression = None,
    jobs: options.Jobs = None,
) -> None:
    """Recognise, enrol and correct people in a browser, or over HTTP.

    Programs send a token: the one in the printed address, or else that in FEWFACE_TOKEN.
    """
    if not all(map(find_spec, ["fastapi", "python_multipart", "uvicorn"])):
        raise UsageError("The server needs the `server` extra; install fewface[server].")
    from fewface.collection import Collection, open_or_create
    from fewface.gallery.file import GalleryFile
    from fewface.matching.judge import check_rate
    from fewface.recognizer import Recognizer
    from fewface.server import startup
    from fewface.server.app import create_app
    from fewface.server.background_scan import BackgroundScan
    from fewface.server.sites import Sites

    check_rate(false_match_rate)
    sites = Sites(host, allow_host or (), allow_origin or ())
    is_new = not GalleryFile(gallery).is_occupied()
    # A gallery's index may know a folder that is missing only because its disk is unplugged.
    if is_new and (missing := [folder for folder in scan or () if not folder.exists()]):
        raise DataError(f"There is no folder {missing[0]}; check the path.")
    chosen = startup.chosen_token()
    token = chosen or secrets.token_urlsafe(24)
    with startup.listen(host, port) as listener, ExitStack() as lifetime:
        if is_new:
            make = open_or_create if scan else Recognizer.create
            make(gallery)
            printing.notice(f"Made {gallery}, with nobody in it yet.")
        people = Recognizer(
            gallery, false_match_rate=false_match_rate, expression=expression, jobs=jobs
        )
        startup.warm_up(people, gallery)
        collection = Collection(people)
        scanning = BackgroundScan(collection, scan) if scan else None
        app = create_app(collection, lifetime, token=token, sites=sites, scan=scanning)
        server = startup.server_for(app)
        # From here on the library's notices would name people and files. The answers carry them.
        logging.getLogger("fewface").setLevel(logging.ERROR)

        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            printing.notice("Other machines can connect, and photos and the token go unencrypted.")
        asks = " It asks for the value of FEWFACE_TOKEN." if chosen else ""
        printing.notice(f"Open this address in a browser.{asks} Ctrl-C stops the server.")
        # Browsers never send what follows the #. A token that outlives the run is not printed.
        printing.say(startup.address_of(listener) + ("" if chosen else f"#token={token}"))
        # Each thread takes a picture, so BLAS must not start threads of its own.
        with suppress(KeyboardInterrupt), blas_threads(1), scanning or nullcontext():
            server.run([listener])
