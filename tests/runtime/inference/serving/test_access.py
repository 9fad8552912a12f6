"""Whatever host a test names, the server listens on loopback."""

import socket
from types import SimpleNamespace

import pytest
import requests

from hmer_pll import serve
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.runtime.inference.serving import app, server
from hmer_pll.runtime.inference.serving.access import token_for
from tests.readers import Counting, marks

FILES = {"file": ("a.png", marks(1))}


def test_with_a_token_every_request_needs_it(serving):
    address = serving(FormulaPredictor(Counting()), token_for("0.0.0.0"))
    base, _, token = address.partition("?token=")
    for path in ("", "page/main.js", "openapi.json", "v1/health", "?token=wrong", "?token=é"):
        refused = requests.get(base + path)
        assert (refused.status_code, list(refused.json())) == (401, ["error"])
    route = f"{base}v1/predict"
    assert requests.post(route, files=FILES).status_code == 401
    assert requests.post(route, files=FILES, headers={"Authorization": f"Bearer {token}"}).ok
    with requests.Session() as browser:
        page = browser.get(address)
        assert (page.status_code, page.url) == (200, base)
        assert browser.post(route, files=FILES).ok


def test_only_loopback_goes_without_a_token():
    assert {token_for(host) for host in ("127.0.0.1", "localhost", "::1", "[::1]")} == {None}
    tokens = {token_for(host) for host in ("0.0.0.0", "[::]", "", "localhost.test", "127.test")}
    assert len(tokens - {None}) == 5


def test_off_loopback_the_command_prints_the_token_that_it_wants(run, monkeypatch):
    listen = server.listen
    monkeypatch.setattr(server, "listen", lambda _, port: listen("127.0.0.1", port))
    monkeypatch.setattr(serve, "load_model", lambda _: None)
    monkeypatch.setattr(app, "build_app", lambda _, token: token)
    monkeypatch.setattr(server, "server_of", lambda t: SimpleNamespace(run=lambda _: print(t)))
    announced, token = run(serve, "--host", "0.0.0.0", "--port", 0).out.splitlines()
    assert len(token) >= 32 and f"/?token={token} " in announced


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "rebound.test:7860", "Origin": "http://rebound.test:7860"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_another_sites_page_is_refused(url, headers, status):
    assert requests.post(f"{url}v1/predict", files=FILES, headers=headers).status_code == status


def test_a_port_in_use_is_refused(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run(serve, "--port", taken.getsockname()[1]).assert_refused("Cannot listen")
