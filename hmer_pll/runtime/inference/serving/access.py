"""Keeping the page to those who have its token, where other machines can reach it."""

import ipaddress
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

# Gradio asks for this itself while it starts, with no token. It only says whether it has started.
_STARTUP = "/gradio_api/startup-events"
_REFUSAL = "This server wants its token. Open the address that it printed when it started."


def token_for(host: str) -> str | None:
    """A new one, unless only this machine can reach the host."""
    try:
        loopback = ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        loopback = host == "localhost"
    return None if loopback else secrets.token_urlsafe(24)


class RequireToken:
    """Middleware. A request has the token as `?token=`, as a bearer token, or in a cookie."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token = app, token
        self.cookie = f"hmer_pll_{port}"  # a browser shares a host's cookies among its ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] != "lifespan" and scope["path"] != _STARTUP
        instead = self._instead(HTTPConnection(scope)) if guarded else None
        await (instead or self.app)(scope, receive, send)

    def _instead(self, request: HTTPConnection) -> Response | None:
        """The answer to a request that does not go on to the page."""
        offered = (
            request.query_params.get("token", ""),
            request.headers.get("authorization", "").removeprefix("Bearer "),
            request.cookies.get(self.cookie, ""),
        )
        if not any(secrets.compare_digest(one.encode(), self.token.encode()) for one in offered):
            return PlainTextResponse(_REFUSAL, 401, {"WWW-Authenticate": "Bearer"})
        if request.scope["path"] != "/" or "token" not in request.query_params:
            return None
        # The page's own requests then carry it, and the address bar no longer shows it.
        response = RedirectResponse("./", 303)
        response.set_cookie(self.cookie, self.token, httponly=True, samesite="lax")
        return response
