"""Running the app on a port."""

import socket

import uvicorn
from starlette.types import ASGIApp

from hmer_pll.core.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        raise InputError(
            f"Cannot listen on {host}:{port}. Name a --port that is free, and a --host that is "
            "this machine."
        ) from error


def address_of(listener: socket.socket, token: str | None) -> str:
    """The address to open. Where it listens on all of this machine's, that is localhost."""
    host, port, *_ = listener.getsockname()
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}/{f'?token={token}' if token else ''}"


def server_of(app: ASGIApp) -> uvicorn.Server:
    """A server that logs no request, since an address may hold the token."""
    config = uvicorn.Config(
        app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=3
    )
    return uvicorn.Server(config)
