import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser():
    """To it, laptop.test is another machine. No other name leads anywhere."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    rules = "MAP laptop.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    expect.set_options(timeout=30_000)
    with sync_playwright() as driver:
        flags = [f"--host-resolver-rules={rules}", "--disable-quic", "--no-proxy-server"]
        browser = driver.chromium.launch(executable_path=chromium, args=flags)
        yield browser
        browser.close()
