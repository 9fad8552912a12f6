"""Bounding what the server holds: how many uploads at once, how large, and for how long."""

import asyncio
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hmer_pll.runtime.inference.serving.faults import fault

MAX_UPLOAD_BYTES = 64_000_000
QUEUE = 32  # uploads that are arriving, waiting or being read
_MAX_OTHER_BYTES = 100_000
_PATIENCE = 30  # seconds, for the next part of a body: a stalled one must give up its place


class Admission:
    """Middleware that refuses too much, before the body is taken in wherever it can."""

    def __init__(self, app: ASGIApp, upload_paths: Collection[str]) -> None:
        self.app, self.upload_paths, self.held = app, upload_paths, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        is_upload = scope["path"] in self.upload_paths
        most = MAX_UPLOAD_BYTES if is_upload else _MAX_OTHER_BYTES
        too_large = f"That is too large. The most that can be sent is {most / 1e6:g} MB."
        if int(Headers(scope=scope).get("content-length", 0)) > most:
            return await fault(413, too_large)(scope, receive, send)
        if is_upload and self.held >= QUEUE:
            busy = fault(503, "The server is busy. Try again in a moment.", {"Retry-After": "1"})
            return await busy(scope, receive, send)
        received = 0

        async def bounded() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(_PATIENCE):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(400, "The upload stalled. Send it again.") from None
            if (received := received + len(message.get("body", b""))) > most:
                raise HTTPException(413, too_large)
            return message

        self.held += is_upload
        try:
            await self.app(scope, bounded if scope["method"] == "POST" else receive, send)
        finally:
            self.held -= is_upload
