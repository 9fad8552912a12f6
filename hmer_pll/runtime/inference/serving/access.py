"""Who may use the server: this machine, or whoever has its token, and never another site's page."""

import ipaddress
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from hmer_pll.runtime.inference.serving.faults import fault

_NO_TOKEN = "This server wants its token. Open the address that it printed when it started."
_OTHER_HOST = "This server answers only as localhost or 127.0.0.1. For other names, set its --host."
_OTHER_SITE = "This server takes no requests from another site's page."


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_for(host: str) -> str | None:
    """A new token, or None if only this machine can reach the host."""
    return None if _is_loopback(host) else secrets.token_urlsafe(24)


class Access:
    """Middleware that wants the token: as `?token=`, as a bearer token, or in a cookie."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        instead = None if scope["type"] == "lifespan" else self._instead(HTTPConnection(scope))
        await (instead or self.app)(scope, receive, send)

    def _instead(self, request: HTTPConnection) -> Response | None:
        """The answer to a request that does not go on to the app."""
        if request.scope.get("method") not in ("GET", "HEAD") and _is_cross_site(request):
            return fault(403, _OTHER_SITE)
        if self.token is None:
            # Another site can point its own name at this machine, and is then no longer cross-site.
            host = request.headers.get("host", "")
            name = host if host.endswith("]") else host.rsplit(":", 1)[0]
            return None if _is_loopback(name) else fault(403, _OTHER_HOST)
        # A browser shares a host's cookies among its ports.
        cookie = f"hmer_pll_{request.scope['server'][1]}"
        offered = (
            request.query_params.get("token", ""),
            request.headers.get("authorization", "").removeprefix("Bearer "),
            request.cookies.get(cookie, ""),
        )
        if not any(secrets.compare_digest(one.encode(), self.token.encode()) for one in offered):
            return fault(401, _NO_TOKEN, {"WWW-Authenticate": "Bearer"})
        if request.scope["path"] != "/" or "token" not in request.query_params:
            return None
        # The page's own requests then carry it, and the address bar no longer shows it.
        response = RedirectResponse("./", 303)
        response.set_cookie(cookie, self.token, httponly=True, samesite="lax")
        return response


def _is_cross_site(request: HTTPConnection) -> bool:
    """Whether another site's page sent the request. A script has no site."""
    # A browser says so itself, except over plain HTTP to another machine.
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
