"""The commands as processes: their exit status, their standard output and their workers."""

import os
import subprocess
import sys
import time
from importlib.metadata import version

import psutil
import pytest

from inlier_explorer.cli import main


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"inlier-lab {version('inlier-lab')}\n"


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_a_result_that_standard_output_cuts_short_is_an_error(tmp_path, unbuffered):
    pytest.importorskip("resource")
    code = """
import resource, sys
from inlier_explorer import cli
from inlier_explorer.commands import fit, output
fit.run = lambda arguments: output.print_result("1,2\\n" * 500)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
sys.exit(cli.main("fit in.csv --x x --y y".split()))
"""
    with (tmp_path / "out.csv").open("wb") as out:
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        done = subprocess.run(
            [sys.executable, "-Bc", code], stdout=out, stderr=subprocess.PIPE, env=environment
        )
    assert done.returncode == 1
    assert done.stderr.startswith(b"inlier-lab: error: Standard output cannot be written")


def test_workers_end_when_their_command_is_killed(tmp_path):
    code = """
import os, pathlib, time
from inlier_explorer.commands.workers import each, workers
def work(seconds):
    pathlib.Path(str(os.getpid())).touch()
    time.sleep(seconds)
with workers(2, None):
    each(work, [60], "One works, and one waits")
"""

    def wait_for(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with psutil.Popen([sys.executable, "-c", code], cwd=tmp_path) as command:
        try:
            wait_for(lambda: any(tmp_path.iterdir()))
            children = command.children(recursive=True)
        finally:
            command.kill()
        assert len(children) >= 2
        wait_for(lambda: all(map(has_ended, children)))
