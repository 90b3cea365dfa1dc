"""The host names that mean this server, and the other sites whose pages may use it."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from fewface.core.errors import UsageError

_HOST = r"(?P<name>[\w-]+(\.[\w-]+)*|\[[0-9a-f:.]+\])(:(?P<port>[0-9]{1,5}))?"
_USUAL_PORTS = {"http": "80", "https": "443"}


class Sites:
    """`hosts` and `origins` are the values of `--allow-host` and `--allow-origin`."""

    def __init__(
        self, listening_on: str, hosts: Iterable[str] = (), origins: Iterable[str] = ()
    ) -> None:
        self.listening_on = listening_on.lower()
        self.hosts = {"localhost", "127.0.0.1", "::1", self.listening_on, *map(_host, hosts)}
        self.origins = set(map(_origin, origins))

    def check(self, headers: Headers, reached_at: str) -> None:
        """Refuse another site's pages, including one whose name was pointed at this machine."""
        host = headers.get("host", "").lower()
        if not (self.is_own(host) or _name_in(host) == reached_at):
            raise HTTPException(
                403,
                "That host name is not this server's; use its own address, "
                "or start it with --allow-host.",
            )
        origin = headers.get("origin", f"http://{host}")
        if origin not in {f"http://{host}", f"https://{host}", *self.origins}:
            raise HTTPException(
                403,
                "Pages of that site may not use this server; open its own, "
                "or start it with --allow-origin.",
            )

    def is_own(self, host: str) -> bool:
        """Whether a Host header means this server. Any port does, since tunnels change it."""
        if (name := _name_in(host)) in self.hosts:
            return True
        if self.listening_on not in {"0.0.0.0", "::"}:
            return False
        # Only a name can be pointed here by a stranger, so any address in numbers is safe.
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name))
        return name.removesuffix(".local") == socket.gethostname().lower().removesuffix(".local")


def _name_in(host: str) -> str:
    name, _, port = host.rpartition(":")
    return (name if port.isdigit() else host).removeprefix("[").removesuffix("]")


def _host(text: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_address(text))
    with suppress(UnicodeError):
        if found := re.fullmatch(_HOST, text.lower()):
            return _name_in(found["name"].encode("idna").decode())
    raise UsageError(
        f"--allow-host takes one name, such as photos.example.org, and no wildcard; not “{text}”."
    )


def _origin(text: str) -> str:
    """As a browser writes it: in lower case and ASCII, and without the scheme's usual port."""
    with suppress(UnicodeError):
        if found := re.fullmatch(f"(?P<scheme>https?)://{_HOST}/?", text.lower()):
            scheme, name, port = found.group("scheme", "name", "port")
            port = "" if port in {None, _USUAL_PORTS[scheme]} else f":{port}"
            return f"{scheme}://{name.encode('idna').decode()}{port}"
    raise UsageError(
        "--allow-origin takes one site, such as https://photos.example.org:8443, "
        f"with no wildcard or path; not “{text}”."
    )
