"""The built wheel, away from the checkout, under `panel serve`."""

import asyncio
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from bokeh.util.token import generate_jwt_token, generate_session_id
from hatchling.builders.wheel import WheelBuilder
from playwright.sync_api import expect
from tornado.websocket import websocket_connect

from browser.driver import PATIENCE_MS, running
from inlier_explorer.catalog import PAGES

ROOT = Path(__file__).parents[2]


async def document_without_page(url):
    """What a process sends down a websocket whose page came from another process."""
    token = generate_jwt_token(generate_session_id())
    socket = await websocket_connect(f"ws{url[4:]}/gallery/ws", subprotocols=["bokeh", token])

    async def content():
        return [await asyncio.wait_for(socket.read_message(), 60) for _ in range(3)][-1]

    await content()  # the server listens only after its greeting
    for part in ('{"msgid": "0", "msgtype": "PULL-DOC-REQ"}', "{}", "{}"):
        await socket.write_message(part)
    document = await content()
    socket.close()
    return document


@pytest.mark.slow
def test_the_wheel_serves_the_gallery_and_a_sample(new_lab, tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    packages = {path.name for path in site.iterdir() if path.suffix != ".dist-info"}
    assert packages == {"inlier_data", "inlier_explorer", "inlier_solvers"}
    assert sum(path.stat().st_size for path in (site / "inlier_data").rglob("*")) < 8e6

    shutil.copytree(ROOT / "apps", tmp_path / "apps")
    command = ["panel", "serve", "--glob", "apps/*.py", "--index=gallery"]
    command += ["--address=127.0.0.1", "--port={port}"]
    command += ["--allow-websocket-origin=127.0.0.1:{port}", "--log-level=warning"]
    with running(*command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}) as (url, _):
        lab = new_lab(url)
        lab.page.goto(f"{url}/?theme=dark")
        cards = lab.root.locator("article")
        cards.first.wait_for()
        widths = cards.locator("img").evaluate_all(
            "(images) => Promise.all(images.map((i) => i.decode().then(() => i.naturalWidth)))"
        )
        assert widths == [640] * len(PAGES)

        lab.root.get_by_text("One outlier ruins a GP").click()
        # The card is on the page, empty, until the server has answered.
        expect(lab.root.locator(".lesson")).to_contain_text("step 1 of 3", timeout=PATIENCE_MS)
        assert lab.evaluate("app.look.dark") and lab.root.locator("nav a").count() == len(PAGES)
        assert len(lab.open("regression/?source=macho").source("points")["x"]) > 1000
        lab.page.close()

        with ThreadPoolExecutor() as thread:  # Playwright holds this thread's event loop
            document = thread.submit(asyncio.run, document_without_page(url)).result()
        assert "loading.css" in document and "cdn.holoviz.org" not in document
