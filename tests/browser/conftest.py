import os
from pathlib import Path

import pytest

from browser.driver import Lab, chromium, find_chromium, firefox, lab_server, panel_server

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def browser():
    if os.environ.get("TEST_BROWSER") == "firefox":
        with firefox() as launched:
            yield launched
        return
    if find_chromium() is None:
        reason = "Chromium is not on PATH; install it, or name it in the variable CHROMIUM"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def server(browser):
    with lab_server() as (url, _):
        yield url


@pytest.fixture(scope="session")
def app_server(browser):
    """Users' own apps, under `panel serve`."""
    apps = *(HERE / "apps").glob("*.py"), HERE.parents[1] / "apps" / "dashboard.py"
    with panel_server(*apps) as (url, _):
        yield url


@pytest.fixture
def new_lab(browser):
    """Opens tabs. The test fails if any of them logs an error or asks an outside host."""
    labs = []

    def make(url, **options):
        labs.append(Lab(browser, url, **options))
        return labs[-1]

    yield make
    problems = [problem for lab in labs for problem in lab.problems]
    for lab in labs:
        lab.context.close()
    assert problems == []


@pytest.fixture
def lab(new_lab, server):
    return new_lab(server)
