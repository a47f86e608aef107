import importlib.util
import os
import shutil
from pathlib import Path

import pytest

# The tests run in several processes, and a thread pool in each would fight the others.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

NO_TORCH = "this needs PyTorch: install the extra [test-torch]"


def pytest_collection_modifyitems(config, items):
    """`-m torch` asks for those tests by name, so it never skips them. CI runs them that way."""
    if not config.option.markexpr and not all(map(importlib.util.find_spec, ("sb3_contrib", "torchrl"))):
        for item in items:
            if item.get_closest_marker("torch"):
                item.add_marker(pytest.mark.skip(NO_TORCH))


def without_skips_in_ci(report):
    if report.skipped and os.environ.get("CI") and NO_TORCH not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"no test may skip in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return without_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return without_skips_in_ci((yield))


@pytest.fixture(autouse=True)
def no_progress_lines(monkeypatch):
    """What a test finds on standard error must not depend on the machine's speed."""
    monkeypatch.setattr("courier_gym.progress.FIRST_LINE_SECONDS", 3600)


@pytest.fixture(scope="session")
def data():
    """The folder of public data."""
    if "COURIER_GYM_DATA" not in os.environ:
        pytest.skip("COURIER_GYM_DATA is not set: see docs/data.md")
    return Path(os.environ["COURIER_GYM_DATA"])


@pytest.fixture
def open_page():
    """Open an HTML file in headless Chromium. The test fails on a console error or a network request."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    problems = []

    def refuse(route):
        problems.append(f"request for {route.request.url}")
        route.abort()

    def open_file(path, width=1200):
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.route(lambda url: url != path.as_uri() and not url.startswith("data:"), refuse)
        page.goto(path.as_uri())
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        yield open_file
        browser.close()
    assert problems == []
