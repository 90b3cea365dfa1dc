"""What a request must show before any of its body is read: who sends it, from where, how large."""

import asyncio
import hmac
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewface.server.failures import refusal
from fewface.server.sites import Sites

MEGABYTE = 2**20
MAX_BODY = 64 * MEGABYTE
SIGNED_SECONDS = 3600

PUBLIC_PATHS = {"/", "/openapi.json", "/api/health"}
PUBLIC_FOLDER = "/static/"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob: data:; media-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)
SAFE_HEADERS = {
    "Content-Security-Policy": _POLICY,
    # Faces and names stay out of the browser's cache on disk.
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Limits:
    requests: int
    """How many may be under way, whether uploading, waiting or being worked on."""
    body: int = MAX_BODY
    bodies: int = 4 * MAX_BODY
    """The bytes of all the requests under way."""
    silence: float = 30
    """The seconds for which an upload may stall."""
    least_speed: float = 4096
    """Bytes a second. An upload that falls `silence` behind this counts as stalled."""


class Guard:
    """ASGI middleware. Its counts need no lock, since only the event loop touches them."""

    def __init__(self, app: ASGIApp, *, token: str, sites: Sites, limits: Limits) -> None:
        self.app = app
        self.token = token
        self.sites = sites
        self.limits = limits
        self._requests = 0
        self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFE_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        try:
            self.sites.check(headers, reached_at=scope["server"][0])
            if scope["path"] in PUBLIC_PATHS or scope["path"].startswith(PUBLIC_FOLDER):
                return await self.app(scope, receive, send_safely)
            if not self._is_signed(scope):
                self._check_token(headers)
            with self._admitted(int(headers.get("content-length", 0)), receive) as metered:
                await self.app(scope, metered, send_safely)
        except HTTPException as error:
            await refusal(error)(scope, receive, send_safely)

    def _is_signed(self, scope: Scope) -> bool:
        address = f"{scope['path']}?{scope['query_string'].decode('latin-1')}"
        found = re.fullmatch(r"(.*)&signature=([0-9]{1,12})\.[0-9a-f]+", address)
        if not found or scope["method"] != "GET" or int(found[2]) < time.time():
            return False
        right = signed(self.token, found[1], int(found[2]))
        return secrets.compare_digest(right.encode(), address.encode())

    def _check_token(self, headers: Headers) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        right = secrets.compare_digest(token.strip().encode(), self.token.encode())
        if not (right and scheme.lower() == "bearer"):
            raise HTTPException(
                401,
                "The token is missing or wrong; send it as `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )

    @contextmanager
    def _admitted(self, declared: int, receive: Receive) -> Iterator[Receive]:
        """A place in the queue, and a `receive` that holds a body of unstated length to limits."""
        held = received = 0
        began = time.monotonic()

        def hold(size: int) -> None:
            nonlocal held
            if size > self.limits.body:
                limit = f"{self.limits.body / MEGABYTE:g} MB"
                raise HTTPException(413, f"The upload is over {limit}; send smaller pictures.")
            more = max(size - held, 0)
            if self._bytes + more > self.limits.bodies:
                raise _busy()
            self._bytes += more
            held += more

        async def metered() -> Message:
            nonlocal received
            behind = max(time.monotonic() - began - received / self.limits.least_speed, 0)
            try:
                async with asyncio.timeout(self.limits.silence - behind):
                    message = await receive()
            except TimeoutError:
                stalled = "The upload stalled; send it again."
                raise HTTPException(408, stalled, {"Connection": "close"}) from None
            received += len(message.get("body", b""))
            hold(received)
            return message

        self._requests += 1
        try:
            hold(declared)
            if self._requests > self.limits.requests:
                raise _busy()
            yield metered
        finally:
            self._requests -= 1
            self._bytes -= held


def signed(token: str, address: str, until: int | None = None) -> str:
    """`address`, which has a query, made good for a while without the token. Nothing else is."""
    until = until or int(time.time()) + SIGNED_SECONDS
    proof = hmac.new(token.encode(), f"{until} {address}".encode(), "sha256").hexdigest()
    return f"{address}&signature={until}.{proof}"


def _busy() -> HTTPException:
    return HTTPException(503, "The server is busy; try again in a moment.", {"Retry-After": "1"})
