"""Running a page on a port."""

from collections.abc import Iterator
from contextlib import contextmanager

import gradio as gr
from starlette.middleware import Middleware

from hmer_pll.core.errors import InputError
from hmer_pll.runtime.inference.serving.access import RequireToken


@contextmanager
def serving(page: gr.Blocks, host: str, port: int, token: str | None) -> Iterator[str]:
    """Gives the address to open, which holds the token if there is one."""
    guards = [Middleware(RequireToken, token, port)] if token else []
    try:
        _, url, _ = page.launch(
            server_name=host,
            server_port=port,
            share=False,
            ssr_mode=False,
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            max_file_size="200mb",
            app_kwargs={"middleware": guards},
            prevent_thread_lock=True,
            quiet=True,
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}. Name a --port that is free, and a --host that is "
            "this machine."
        ) from error
    try:
        yield f"{url}?token={token}" if token else url
    finally:
        page.close(verbose=False)
