"""The token of `serve`. Whatever host a test names, the server listens on loopback."""

import socket

import pytest
import requests

from hmer_pll import serve
from hmer_pll.runtime.cli import command
from tests.readers import STORED_CAN


@pytest.fixture
def while_serving(monkeypatch, capsys):
    """Runs `serve --host HOST` in this process, and calls `visit` with the address it printed."""
    import gradio as gr  # slow, and every process collects this file

    launch = gr.Blocks.launch
    monkeypatch.setattr(
        gr.Blocks,
        "launch",
        lambda page, **rest: launch(page, **rest | {"server_name": "127.0.0.1"}),
    )
    for name in ("GRADIO_TEMP_DIR", "GRADIO_ANALYTICS_ENABLED"):  # so that they are restored
        monkeypatch.setenv(name, "")

    def while_serving(host, visit):
        class Waiting:
            def sleep(_):
                visit(capsys.readouterr().out.partition("Serving on ")[2].split()[0])
                raise KeyboardInterrupt

        monkeypatch.setattr(serve, "time", Waiting)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        arguments = ["--checkpoint", str(STORED_CAN), "--host", host, "--port", str(port)]
        assert command.run(serve.main, arguments) == 130

    return while_serving


def test_off_loopback_every_request_needs_the_printed_token(while_serving):
    def visit(address):
        base, _, token = address.partition("?token=")
        for path in ("", "config", "gradio_api/info", "?token=wrong", "?token=é"):
            assert requests.get(base + path).status_code == 401
        upload, files = f"{base}gradio_api/upload", {"files": ("a.png", b"png")}
        assert requests.post(upload, files=files).status_code == 401
        assert requests.post(upload, files=files, headers={"Authorization": f"Bearer {token}"}).ok
        with requests.Session() as browser:
            page = browser.get(address)
            assert (page.status_code, page.url) == (200, base)
            assert browser.post(upload, files=files).ok

    while_serving("0.0.0.0", visit)


def test_only_loopback_goes_without_a_token():
    from hmer_pll.runtime.inference.serving.access import token_for

    assert {token_for(host) for host in ("127.0.0.1", "localhost", "::1", "[::1]")} == {None}
    tokens = {token_for(host) for host in ("0.0.0.0", "[::]", "", "localhost.test", "127.test")}
    assert len(tokens - {None}) == 5
