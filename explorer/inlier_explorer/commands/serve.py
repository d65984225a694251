"""Serve every page and open the gallery."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=5006, help="the port to listen on (default: 5006)"
    )
    parser.add_argument(
        "--address",
        default="127.0.0.1",
        help="where to listen; 0.0.0.0 serves a class (default: this computer only)",
    )
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="HOST[:PORT]",
        help="another name under which browsers reach this server, such as a proxy's",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")


def run(arguments: argparse.Namespace) -> int:
    from inlier_explorer.server import serve

    serve(arguments.address, arguments.port, arguments.allow_origin, not arguments.no_browser)
    return 0
