"""Drives pages in a browser as a user would, and reads back what they have drawn."""

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
from playwright.sync_api import sync_playwright

PATIENCE_MS = int(os.environ.get("BROWSER_PATIENCE_MS", 90_000))
_TOKEN = "for-this-test-only"
_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
_CATCH_DOWNLOAD = """() => {
  window.saved = null
  HTMLAnchorElement.prototype.click = async function () {
    const reader = new FileReader()
    reader.onload = () => (window.saved = [this.download, reader.result])
    reader.readAsDataURL(await (await fetch(this.href)).blob())
  }
}"""


def find_chromium():
    # The headless shell opens a tab in far less time, since it builds no window around it.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, (os.environ.get("CHROMIUM", ""), *names))), None)


def find_firefox():
    return shutil.which("firefox-esr") or shutil.which("firefox")


@contextmanager
def firefox():
    """The system's own, over WebDriver BiDi, and not Playwright's patched build."""
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(channel="moz-firefox", executable_path=find_firefox())
        yield browser
        browser.close()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        yield browser
        browser.close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(*module_and_arguments, **options):
    """Run `python -m ...` on a free port, which "{port}" stands for. Yields (url, process)."""
    port = free_port()
    command = [
        sys.executable,
        "-m",
        *(str(word).format(port=port) for word in module_and_arguments),
    ]
    process = subprocess.Popen(command, **options)
    try:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, "no server started"
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:  # JupyterLab sometimes waits for a thread for ever
            process.kill()
            process.wait()


def panel_server(*scripts):
    serve = ("panel", "serve", *scripts, "--port={port}", "--address=127.0.0.1")
    return running(*serve, "--allow-websocket-origin=127.0.0.1:{port}", "--log-level=warning")


def lab_server():
    return running("inlier_explorer", "serve", "--no-browser", "--port", "{port}")


@contextmanager
def jupyterlab(folder):
    """Serve a folder's notebooks, with no news or update checks. Yields the url."""
    settings = folder / "settings" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text(json.dumps({"fetchNews": "false"}))
    command = [
        *("jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port={port}"),
        *("--expose-app-in-browser", f"--IdentityProvider.token={_TOKEN}"),
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    folders = {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "workspaces"}
    environment = os.environ | {name: str(folder / own) for name, own in folders.items()}
    with running(*command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as (url, _):
        yield url


class Lab:
    """One tab. `problems` collects console errors and requests to other hosts."""

    def __init__(self, browser, url, width=1366, height=768, **options):
        self.url = url
        self.is_firefox = browser.browser_type.name == "firefox"
        self.context = browser.new_context(viewport={"width": width, "height": height}, **options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.route(_is_outside, self._refuse)
        self.problems = []
        self.new_tab()

    def new_tab(self):
        """It takes the place of the last, which stays open, in the same browser."""
        self.page = self.context.new_page()
        self.root = self.page.locator(".lab")
        self.page.on("pageerror", lambda error: self.problems.append(f"{error}\n{error.stack}"))
        self.page.on("console", self._note)

    def _note(self, line):
        # Firefox closes a leaving page's socket before the page can say goodbye.
        is_goodbye = self.is_firefox and "not connected so cannot send" in line.text
        if line.type == "error" and not is_goodbye:
            self.problems.append(line.text)

    def _refuse(self, route):
        self.problems.append(f"outside request: {route.request.url}")
        route.abort()

    def hold_socket(self):
        """From the next page on, `window.socket` is its connection, which a test may close, and
        `window.sent` counts its messages.
        """
        self.page.add_init_script(
            """window.WebSocket = class extends WebSocket {
              constructor(...given) { super(...given); window.socket = this; window.sent = 0 }
              send(message) { window.sent++; super.send(message) }
            }"""
        )

    def open(self, path):
        """Open a page, wait for its run to end, and go to the last frame."""
        response = self.page.goto(f"{self.url}/{path}")
        assert response is None or response.ok, response.status  # Firefox gives none for a file
        return self.finish()

    def open_notebook(self, name):
        """Open a notebook in JupyterLab, and wait for its kernel."""
        self.page.goto(
            f"{self.url}/lab/workspaces/{Path(name).stem}-test/tree/{name}?token={_TOKEN}"
        )
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        )

    def evaluate(self, body, argument=None):
        """Evaluate an expression of `app` (see web/app.js) and `argument`."""
        return self.root.evaluate(f"({{app}}, argument) => ({body})", argument)

    def wait_for(self, condition, argument=None):
        script = f"([{{app}}, argument]) => ({condition})"
        self.page.wait_for_function(script, arg=[self.root.element_handle(), argument], polling=50)

    def finish(self):
        self.wait_for("!['waiting', 'running'].includes(app.root.dataset.state)")
        self.root.press("End")
        self.wait_for("app.transport.request == null && !app.stage.fetching")
        return self

    @contextmanager
    def new_run(self):
        """Around an action that starts a run: waits for that run to end."""
        before = self.evaluate("app.runs")
        yield
        self.wait_for("app.runs > argument", before)
        self.finish()

    def review(self, *keys):
        """Press keys, and wait until any refit is drawn. Returns the review's entries."""
        for key in keys:
            self.page.keyboard.press(key)
        self.wait_for("!app.review.status && app.transport.request == null")
        return self.evaluate("app.review.entries")

    def control(self, name):
        return self.root.locator(f"[data-control='{name}']")

    def set(self, name, value):
        """Use a control (a select takes an option's label), and wait for the new run."""
        row = self.control(name)
        if not row.is_visible():
            row.locator("xpath=../summary").click()
        with self.new_run():
            if isinstance(value, bool):
                row.locator("input").set_checked(value)
            elif isinstance(value, str):
                row.locator("select").select_option(label=value)
            else:
                row.locator("input.number").select_text()
                row.locator("input.number").press_sequentially(str(value))
                row.locator("input.number").press("Enter")

    def upload(self, files):
        """Press the page's file button. Wrap it in `new_run` if it should succeed."""
        self._pick(files, self.control("files").get_by_role("button").click, ".controls")

    def load_lesson(self, content):
        self._pick(
            {"mine.toml": content}, lambda: self.choose("Lessons", "Load a lesson file"), "header"
        )

    def load_verdicts(self, content):
        self._pick({"mine.json": content}, lambda: self.press("Load"), ".review")

    def _pick(self, files, press, part):
        """`files` maps file names to bytes. `part` of the page holds the button."""
        kind = "application/octet-stream"
        chosen = [{"name": name, "mimeType": kind, "buffer": data} for name, data in files.items()]
        if self.is_firefox:  # whose driver misses some file choosers
            return self.root.locator(f"{part} [type=file]").set_input_files(chosen)
        with self.page.expect_file_chooser() as chooser:
            press()
        chooser.value.set_files(chosen)

    def tap(self, locator):
        """Firefox's driver has no fingers."""
        (locator.click if self.is_firefox else locator.tap)()

    def loaded(self):
        """The names in the list of the user's files."""
        return self.root.locator(".files span").all_inner_texts()

    def answer(self, label=""):
        """Make a lesson's prediction, by default the first, and skip to the explanation."""
        self.root.locator(".lesson .option", has_text=label).first.click()
        self.wait_for("!app.transport.held")
        self.finish().root.locator(".lesson .explain").wait_for()

    def press(self, label):
        self.root.get_by_role("button", name=label, exact=True).click()

    def choose(self, menu, label):
        self.root.locator(".menu > summary", has_text=menu).click()
        self.root.locator(".menu[open] button", has_text=label).click()

    def save_verdicts(self):
        button = self.root.locator(".review").get_by_role("button", name="Save", exact=True)
        return self.saved(button.click)

    def download(self, label):
        return self.saved(lambda: self.choose("Save", label))

    def saved(self, press):
        """The file that the page saves. Firefox's driver sees no download, so its link is read."""
        if self.is_firefox:
            self.page.evaluate(_CATCH_DOWNLOAD)
            press()
            self.saved_name, url = self.page.wait_for_function("window.saved").json_value()
            return base64.b64decode(url.partition(",")[2])
        with self.page.expect_download() as download:
            press()
        self.saved_name = download.value.suggested_filename
        return Path(download.value.path()).read_bytes()

    def source(self, name):
        """The columns of a data source as drawn. Images come flat."""
        columns = self.evaluate(
            """((source) => {
              const plain = (value) => (value instanceof Object ? Array.from(value, plain) : value)
              return Object.fromEntries(source.columns().map((c) => [c, plain(source.get(c))]))
            })(app.stage.figures.named.get(argument).find((m) => "data" in m.properties))""",
            name,
        )
        return {column: _as_array(values) for column, values in columns.items()}

    def click_plot(self, plot, x, y):
        """Click at data coordinates."""
        self.page.mouse.click(*self.screen_position(plot, x, y))

    def drag_plot(self, plot, start, end):
        """Drag between data coordinates."""
        self.page.mouse.move(*self.screen_position(plot, *start))
        # Or Bokeh takes it for a long press, if a busy machine holds up the first move by 300 ms.
        self.page.evaluate("Bokeh.require('core/ui_gestures').UIGestures.press_threshold = 60000")
        self.page.mouse.down()
        self.page.mouse.move(*self.screen_position(plot, *end), steps=3)
        self.page.mouse.up()

    def screen_position(self, plot, x, y):
        self.cell(plot).scroll_into_view_if_needed()
        return self.evaluate(
            """(({el, frame}) => [el.getBoundingClientRect().x + frame.x_scale.compute(argument[1]),
                el.getBoundingClientRect().y + frame.y_scale.compute(argument[2])]
            )(app.stage.cells.get(argument[0]).view)""",
            [plot, float(x), float(y)],
        )

    def cell(self, name):
        return self.root.locator(f"[data-plot='{name}']")

    def stats(self):
        return self.evaluate("app.stage.frames[app.stage.index].stats")

    def notice(self, text=""):
        """Wait for a notice that holds `text`, and return all of it."""
        return self.root.locator(".notice, .reason", has_text=text).first.inner_text()

    def screenshot(self, path):
        self.page.wait_for_timeout(400)
        self.page.screenshot(path=path)


def _as_array(values):
    try:
        return np.array(values)
    except ValueError:  # lines of different lengths
        return values


def _is_outside(url):
    parts = urlparse(url)
    return parts.scheme in ("http", "https") and parts.hostname not in ("127.0.0.1", "localhost")
