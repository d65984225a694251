"""The options that say where a command's work runs."""

import argparse
from contextlib import AbstractContextManager


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=int, metavar="N", help="local processes; -1 is one a core (default: 1)"
    )
    where.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="a Dask scheduler, such as tcp://host:8786, whose workers have inlier-lab installed",
    )


def workers(arguments: argparse.Namespace) -> AbstractContextManager[None]:
    """Checks the options at once; the workers start on entry."""
    jobs = 1 if arguments.jobs is None else arguments.jobs
    if jobs < 1 and jobs != -1:
        raise ValueError(f"--jobs is {jobs}; give 1 or more, or -1 for one a core.")

    from inlier_explorer.commands import workers

    return workers.workers(jobs, arguments.scheduler)
