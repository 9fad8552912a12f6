import threading
from contextlib import ExitStack

import pytest

from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.runtime.inference.serving.app import build_app
from hmer_pll.runtime.inference.serving.server import address_of, listen, server_of
from tests.readers import Counting


@pytest.fixture(scope="module")
def serving():
    """Serves a predictor on loopback until the module's end, and gives its address."""
    with ExitStack() as stack:

        def serving(predictor, token=None):
            listener = stack.enter_context(listen("127.0.0.1", 0))
            server = server_of(build_app(predictor, token))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return address_of(listener, token)

        yield serving


@pytest.fixture(scope="module")
def shared_stub():
    return Counting()


@pytest.fixture
def stub(shared_stub):
    """The reader behind `url`."""
    shared_stub.busy.clear()
    yield shared_stub
    shared_stub.go.set()


@pytest.fixture(scope="module")
def url(serving, shared_stub):
    return serving(FormulaPredictor(shared_stub).configured(max_file_pixels=4_000_000))
