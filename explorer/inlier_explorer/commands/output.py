"""Writing results: checked before a long fit, and never at the cost of an input or a result."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

_BYTE_ORDER_MARK = "\ufeff"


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
        try:
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
            if path.exists():
                path.open("ab").close()  # fails on Windows while Excel has it open
        except OSError as error:
            raise OSError(
                f"{path} cannot be written ({error.strerror}). Close it, or choose another {flag}."
            ) from None


def write_files(files: Mapping[Path, str]) -> None:
    """No file is replaced until all are whole on the disk."""
    drafts: dict[Path, Path] = {}
    try:
        for path, text in files.items():
            if _is_device(path):
                path.write_bytes(text.removeprefix(_BYTE_ORDER_MARK).encode())
                continue
            target = path.resolve()  # a link stays a link
            drafts[target] = target.with_name(f".inlier-lab-{os.getpid()}-{len(drafts)}.tmp")
            with drafts[target].open("wb") as draft:
                draft.write(text.encode())
                draft.flush()
                os.fsync(draft.fileno())
            if target.exists():
                shutil.copymode(target, drafts[target])
        for target, finished in drafts.items():
            finished.replace(target)
    finally:
        for unfinished in drafts.values():
            unfinished.unlink(missing_ok=True)


def print_csv(text: str) -> None:
    """Standard output is read by programs, which want no byte-order mark."""
    try:
        sys.stdout.buffer.write(text.removeprefix(_BYTE_ORDER_MARK).encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # as after `| head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _is_device(path: Path) -> bool:
    """Such as /dev/null or a pipe, which must be written to and not replaced."""
    return path.exists() and not path.is_file()
