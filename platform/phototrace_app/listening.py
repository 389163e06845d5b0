"""What the HTTP service and the dashboard share: a listening socket, and telling whose request it is."""

import ipaddress
import socket
from collections.abc import Mapping
from urllib.parse import urlsplit

from phototrace.errors import UnavailableError


def bound(host: str, port: int) -> socket.socket:
    """Bind before anything slow starts, so that a port in use is reported at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise UnavailableError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    return listener


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def from_another_site(headers: Mapping[str, str]) -> bool:
    """Browsers leave Origin off images, scripts and links, but mark those in Sec-Fetch-Site."""
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return True
    host = headers.get("host")
    return headers.get("origin") not in (None, f"http://{host}", f"https://{host}")


def names_loopback(headers: Mapping[str, str]) -> bool:
    """A page can point its own name at 127.0.0.1, and is then no other site. Its name still shows in Host."""
    try:
        address = urlsplit(f"//{headers.get('host', '')}")
    except ValueError:
        return False
    return address.username is None and is_loopback(address.hostname or "")
