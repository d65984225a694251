"""Writing results: checked before a long fit, and never at the cost of an input or a result."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

_BYTE_ORDER_MARK = "\ufeff"


def make_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file, and --out must name a folder.")
    with _naming(path, "Choose another --out."):
        path.mkdir(parents=True, exist_ok=True)


def check_writable(outputs: Iterable[Path], inputs: Iterable[Path], flag: str = "--out") -> None:
    existing = [path for path in inputs if path.exists()]
    for path in outputs:
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(
                f"{path} must be a file in a folder that exists. Choose another {flag}."
            )
        if _is_device(path):
            continue
        if path.exists() and any(map(path.samefile, existing)):
            raise ValueError(
                f"{path} is an input, and would be overwritten. Choose another {flag}."
            )
        with _naming(path, f"Close it, or choose another {flag}."):
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
            if path.exists():
                path.open("ab").close()  # fails on Windows while Excel has it open


def write_files(files: Mapping[Path, str | bytes]) -> None:
    """No file is replaced until all are whole on the disk."""
    drafts: dict[Path, Path] = {}
    try:
        for path, text in files.items():
            content = text.encode() if isinstance(text, str) else text
            with _naming(path):
                if _is_device(path):
                    path.write_bytes(content.removeprefix(_BYTE_ORDER_MARK.encode()))
                    continue
                name = f".inlier-lab-{os.getpid()}-{len(drafts)}.tmp"
                drafts[path] = path.resolve().with_name(name)  # a link stays a link
                with drafts[path].open("wb") as draft:
                    draft.write(content)
                    draft.flush()
                    os.fsync(draft.fileno())
                if path.exists():
                    shutil.copymode(path, drafts[path])
        for path, finished in drafts.items():
            with _naming(path):
                finished.replace(path.resolve())
    finally:
        for unfinished in drafts.values():
            unfinished.unlink(missing_ok=True)


def print_result(text: str) -> None:
    """Standard output is read by programs, which want no byte-order mark."""
    rest = memoryview(text.removeprefix(_BYTE_ORDER_MARK).encode())
    with _naming("Standard output"):
        if sys.stdout is None:
            raise OSError(errno.EBADF, "it is closed")
        try:
            while rest:  # an unbuffered stream may take only a part, and not complain
                if not (taken := sys.stdout.buffer.write(rest)):
                    raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
                rest = rest[taken:]
            sys.stdout.buffer.flush()
        except OSError as error:
            # Python would try again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):  # as after `| head`
                raise


@contextmanager
def _naming(target: Path | str, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise OSError(f"{target} cannot be written ({cause}). {remedy}".strip()) from None


def _is_device(path: Path) -> bool:
    """Such as /dev/null or a pipe, which must be written to and not replaced."""
    return path.exists() and not path.is_file()
