"""Run the workers, the commands and the server on Windows' own Python, under Wine.

Run: python tests/benchmarks/windows.py FOLDER

It needs Debian's `wine`, `micromamba` and `uv`. The first run sets Python up in FOLDER, which takes
two minutes and 2 GB. It exits with 1 if any check fails or hangs.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 600


def check_on_windows():
    from inlier_explorer import RegressionExplorer
    from inlier_explorer.cli import main

    assert sys.platform == "win32"
    os.chdir(tempfile.mkdtemp())
    Path("signal.py").write_text("raise SystemExit")
    assert len(RegressionExplorer().model.inlier_probability_) > 0
    print("A worker fitted a run.", flush=True)

    rows = "".join(f"{x};{99 if x == 20 else x % 2},5;Köln\n" for x in range(40))
    Path("in.csv").write_text("x;y;Ort\n" + rows, encoding="cp1252")
    for _ in range(2):
        assert main(["fit", "in.csv", "--x", "x", "--y", "y", "--out", "out.csv"]) == 0
    assert "20,99.5,Köln," in Path("out.csv").read_text(encoding="utf-8-sig")
    assert main(["fit", "in.csv", "--x", "x", "--y", "y", "--out", "IN.CSV"]) == 1
    print("fit replaced its result, and kept its input.", flush=True)

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-Pm", "inlier_explorer", "--no-browser", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "is at" in server.stdout.readline()
            assert b"Inlier Lab" in urlopen(f"http://127.0.0.1:{port}/regression").read()
        finally:
            server.kill()
    print("The server sent a page.", flush=True)


def check_under_wine(folder):
    python = folder / "winpy"
    environment = os.environ | {
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",  # Wine's own C library crashes
        "PYTHONPATH": ";".join(f"Z:{ROOT / part}" for part in ("solvers", "data", "explorer")),
    }

    def run(*command, **options):
        subprocess.run(command, check=True, timeout=PATIENCE_SECONDS, **options)

    if not python.exists():
        platform = "--platform", "win-64", "-c", "conda-forge"
        run("micromamba", "create", "-y", "-p", python, *platform, "python=3.11")
    platform = "--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.11"
    target = "--target", python / "Lib" / "site-packages"
    run("uv", "pip", "install", "-q", *platform, *target, "-r", ROOT / "pyproject.toml")
    try:
        run("wine", "winecfg", "-v", "win10", env=environment)
        # Python does not start under Wine unless all three streams are pipes.
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE) | {"stderr": subprocess.STDOUT}
        process = subprocess.Popen(
            ["wine", python / "python.exe", __file__], env=environment, **pipes
        )
        print(process.communicate(timeout=PATIENCE_SECONDS)[0].decode(errors="replace"))
        return process.returncode
    finally:
        subprocess.run(["wineserver", "-k"], env=environment)  # ends this folder's processes alone


if __name__ == "__main__":
    if sys.platform == "win32":
        check_on_windows()
    else:
        sys.exit(check_under_wine(Path(sys.argv[1]).resolve()))
