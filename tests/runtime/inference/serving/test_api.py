import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from PIL import Image

import hmer_pll
from hmer_pll import predict
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.runtime.inference.serving import admission, app
from tests.helpers import STORED
from tests.readers import marks, paged

INK = b"<ink><trace>0 0, 0 50</trace><trace>30 0, 30 50</trace></ink>"


def post(url, content, name="a.png", route="predict", **parameters):
    return requests.post(f"{url}v1/{route}", params=parameters, files={"file": (name, content)})


def assert_fault(response, status, words):
    assert response.status_code == status
    assert list(response.json()) == ["error"] and words in response.json()["error"]


@pytest.mark.parametrize(
    ("name", "content", "flags", "parameters"),
    [
        ("公式.1.png", marks(3), [], {}),
        ("page.png", marks(2, rows=3), ["--lines", "--top", 2], {"lines": "true", "top": 2}),
        ("pen.inkml", INK, [], {}),
        ("scan.pdf", paged("PDF", 2, 3), ["--lines"], {"lines": "true"}),
        ("scan.tif", paged("TIFF", 2, 3), [], {}),
    ],
    ids=["image", "page", "inkml", "pdf", "tiff"],
)
def test_it_answers_what_predict_prints(
    run, monkeypatch, url, stub, name, content, flags, parameters
):
    monkeypatch.setattr(predict, "load_model", lambda _: FormulaPredictor(stub))
    Path(name).write_bytes(content)
    printed = [json.loads(row) for row in run(predict, "--json", *flags, name).out.splitlines()]
    assert printed and post(url, content, name, **parameters).json() == {"predictions": printed}


def test_a_page_of_a_file_is_asked_for_or_skipped(url, monkeypatch):
    scan = paged("PDF", 1, 0, 3)
    whole = post(url, scan, "a.pdf").json()
    assert [one["name"] for one in whole["predictions"]] == ["a", "a#3"]
    assert whole["skipped"] == {"a#2": "a.pdf has no ink."}
    assert post(url, scan, "a.pdf", route="picture", page=3).headers["Page-Count"] == "3"
    assert_fault(post(url, scan, "a.pdf", page=2), 422, "no ink")
    assert_fault(post(url, scan, "a.pdf", page=4), 422, "no page 4")
    assert_fault(post(url, scan[:-200], "a.pdf"), 400, "cut off")
    monkeypatch.setattr(app, "_MAX_PAGES", 2)
    assert_fault(post(url, scan, "a.pdf"), 413, "?page=N")
    assert post(url, scan, "a.pdf", page=3).json() == {"predictions": whole["predictions"][1:]}


def test_it_scores_the_answers_that_are_expected(url):
    def ask(*answers, **parameters):
        sent = {"files": {"file": ("a.png", marks(2))}, "data": {"expect": answers}}
        return requests.post(f"{url}v1/predict", params=parameters, **sent)

    (found,) = ask("13", "12").json()["predictions"]
    assert found["expected"] == "12" and found["answers"][0]["match"] < 0.1 < 0.9 < found["match"]
    assert [symbol["token"] for symbol in found["answers"][0]["symbols"]] == ["1", "3", None]
    assert_fault(ask("x^{"), 422, "The transcription")
    assert_fault(ask(*"x" * 21), 422, "1 to 20")
    assert_fault(ask("x", lines=True), 422, "one formula")


def test_a_classifier(serving):
    predictor = hmer_pll.load(STORED / "papi")
    url, picture = serving(predictor), marks(3)
    expected = predictor.configured(top=2)(Image.open(io.BytesIO(picture))).as_dict()
    assert post(url, picture, top=2).json() == {"predictions": [{"name": "a"} | expected]}
    assert requests.get(f"{url}v1/health").json()["model"] == "classes"
    assert_fault(post(url, picture, lines=True), 422, "Leave lines out")
    assert_fault(post(url, picture, route="picture", show="attention"), 422, "no picture of")


@pytest.mark.parametrize(
    ("name", "content", "parameters", "status", "words"),
    [
        ("a.png", marks(2)[:90], {}, 400, "a.png cannot be read"),
        ("a.png", b"", {}, 400, "a.png is not a PNG"),
        ("a.inkml", b"<ink>", {}, 400, "not sound XML"),
        ("a.png", marks(0), {}, 422, "a.png has no ink."),
        ("a.png", marks(0), {"lines": True}, 422, "a.png has no ink."),
        ("a.png", marks(0, rows=101), {}, 413, "at most 4 million pixels. Crop it"),
        ("a.png", marks(1), {"top": 0}, 422, "query.top"),
        ("a.png", marks(1), {"top": 21}, 422, "query.top"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_fault_has_its_status_and_a_message(url, name, content, parameters, status, words):
    assert_fault(post(url, content, name, **parameters), status, words)


def test_a_request_that_is_no_upload(url):
    assert_fault(requests.post(f"{url}v1/predict", data={"file": "text"}), 422, "body.file")
    broken = {"Content-Type": "multipart/form-data; boundary=x"}
    assert_fault(requests.post(f"{url}v1/predict", b"--y", headers=broken), 400, "")
    assert_fault(requests.get(f"{url}v1/nothing"), 404, "Not Found")


def test_an_oversized_body_is_refused_with_or_without_its_length(url, monkeypatch):
    monkeypatch.setattr(admission, "MAX_UPLOAD_BYTES", 100_000)
    whole = requests.Request("POST", f"{url}v1/predict", files={"file": bytes(200_000)}).prepare()
    assert_fault(post(url, bytes(200_000)), 413, "0.1 MB")
    kind = {"Content-Type": whole.headers["Content-Type"]}
    assert_fault(requests.post(whole.url, iter([whole.body]), headers=kind), 413, "0.1 MB")


def test_a_full_queue_is_refused_and_each_other_client_gets_its_own_answer(url, stub, monkeypatch):
    monkeypatch.setattr(admission, "QUEUE", 8)
    stub.go.clear()
    with ThreadPoolExecutor(9) as pool:
        asked = {pool.submit(post, url, marks(count)): count for count in range(1, 10)}
        refused = next(as_completed(asked))
        assert_fault(refused.result(), 503, "busy")
        assert requests.get(f"{url}v1/health").ok
        stub.go.set()
    for answer in asked.keys() - {refused}:
        assert len(answer.result().json()["predictions"][0]["tokens"]) == asked[answer]
    assert post(url, marks(1)).ok


def test_a_stalled_upload_gives_up_its_place(url, monkeypatch):
    monkeypatch.setattr(admission, "_PATIENCE", 0.05)
    head = "POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30) as client:
        client.sendall(f"{head}Content-Type: multipart/form-data; boundary=x\r\n\r\n".encode())
        assert client.recv(99).startswith(b"HTTP/1.1 400")


def test_edited_latex_is_typeset(url):
    def typeset(latex):
        return requests.post(f"{url}v1/typeset", json={"latex": latex})

    assert "<msup><mi>x</mi>" in typeset("x^2").json()["mathml"]
    assert_fault(typeset(r"\frac{a"), 422, "never closed")
    assert_fault(typeset(r"\oneof{x|y"), 422, "oneof")
    assert_fault(typeset("{" * 4000 + "x" + "}" * 4000), 422, "too deeply nested")
    assert_fault(typeset("x" * 200_000), 413, "too large")


def test_the_description_has_each_route_and_its_faults(url):
    paths = requests.get(f"{url}openapi.json").json()["paths"]
    assert paths.keys() == {"/v1/health", "/v1/predict", "/v1/picture", "/v1/typeset"}
    assert paths["/v1/predict"]["post"]["responses"].keys() > {"200", "400", "413", "422", "503"}
