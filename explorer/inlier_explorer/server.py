"""The web server behind `inlier-lab serve`, and what the launchers in apps/ call."""

import errno
import gc
import ipaddress
import logging
import socket
import webbrowser
from collections.abc import Callable, Sequence
from typing import Any

import panel as pn
import psutil
from panel.io.resources import get_dist_path
from tornado.websocket import WebSocketClosedError

from inlier_explorer.catalog import PAGES, PRELOADED, explorer_type
from inlier_explorer.gallery import gallery
from inlier_explorer.runs.pool import POOL

# Panel answers at /regression/ too, with links to its scripts that only work at /regression.
_WITHOUT_SLASH = """{% block head %}<script>
location.replace(location.pathname.slice(0, -1) + location.search + location.hash)
</script>{% endblock %}{% block body %}{% endblock %}"""


def _title(route: str) -> str:
    return f"{PAGES[route].title} · Inlier Lab" if route in PAGES else "Inlier Lab"


def _maker(route: str) -> Callable[[], Any]:
    def make() -> Any:
        document = pn.state.curdoc
        context = document and document.session_context
        if context and getattr(context.request, "path", "").endswith(f"/{route}/"):
            document.template = _WITHOUT_SLASH
            return pn.Spacer()
        return explorer_type(route)() if route in PAGES else gallery()

    return make


def launch(route: str) -> None:
    """Fill the present session's document with a page, or with the gallery."""
    if document := pn.state.curdoc:
        # With --num-procs, the websocket may reach a process that never sent the page. Panel
        # would then link its stylesheets from a CDN.
        document.template_variables["dist_url"] = get_dist_path(cdn=False)
    _maker(route)().servable(title=_title(route), location=False)


def _host_names(address: str) -> list[str]:
    """The names under which a browser may reach `address`, the most useful first."""
    local = ["localhost", "127.0.0.1"]
    if address in local:
        return local
    if address != "0.0.0.0":
        return [address]
    own = [
        entry.address
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family == socket.AF_INET and not ipaddress.ip_address(entry.address).is_loopback
    ]
    name = socket.gethostname().lower()
    return [*local, *own, name, f"{name}.local"]


def serve(address: str, port: int, origins: Sequence[str], open_browser: bool) -> None:
    if not 0 < port < 65536:
        raise ValueError(f"--port is {port}; it must be from 1 to 65535.")
    hosts = [f"{name}:{port}" for name in _host_names(address)]
    routes = ("/", "gallery", *PAGES)
    try:
        server = pn.serve(
            {route: _maker(route) for route in routes},
            title={route: _title(route) for route in routes},
            address=address,
            port=port,
            websocket_origin=[*hosts, *origins],
            check_unused_sessions_milliseconds=3000,
            location=False,
            show=False,
            start=False,
            verbose=False,
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise OSError(f"Port {port} is in use; choose another with --port.") from None
        raise
    # Bokeh acknowledges a closing tab's goodbye, and warns when the tab has already gone.
    for name in ("bokeh.server.views.ws", "panel.io.document"):
        logging.getLogger(name).addFilter(
            lambda record: "connection was closed" not in record.getMessage()
        )
    # Nor is it an error if a tab closes while its frames are on their way.
    logging.getLogger("asyncio").addFilter(
        lambda record: not (record.exc_info and record.exc_info[0] is WebSocketClosedError)
    )
    POOL.warm_up()
    for route in PRELOADED:
        explorer_type(route)
    # Bokeh collects garbage after each closed tab; it need not walk the libraries each time.
    gc.freeze()
    server.start()
    shown = [hosts[0], *hosts[2:]]
    print("Inlier Lab is at " + " and ".join(f"http://{host}/" for host in shown), flush=True)
    if open_browser:
        webbrowser.open(f"http://{hosts[0]}/")
    server.io_loop.start()
