import os
import shutil

import pytest
from browsing import LAPTOP

# Keep Ray on loopback, and quiet.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
# And Chromium from calling home.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="session")
def ray_home(tmp_path_factory):
    """Without this file in its HOME, Ray asks the clouds' metadata addresses where it runs."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def tabs(browser):
    """Opens tabs, none of which may meet an error or ask for anything from outside."""
    context, errors, requests = browser.new_context(viewport=LAPTOP), [], []
    context.set_default_timeout(120_000)
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda request: requests.append(request.url))
    yield context.new_page
    context.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")) for url in requests)


@pytest.fixture
def page(tabs):
    return tabs()
