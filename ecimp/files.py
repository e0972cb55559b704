"""Writing a file so that a crash leaves either the old one or the new one."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

PathLike = str | os.PathLike[str]


def _target(path: PathLike) -> Path:
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    return target


def write_whole(path: PathLike, content: bytes) -> None:
    """Write beside the target, then swap the finished file in."""
    target = _target(path)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def sole_writer(path: PathLike) -> Iterator[Path]:
    """Wait for other writers of a file, and clear the drafts of any that were killed."""
    target = _target(path)
    with FileLock(target.with_name(f".{target.name}.lock"), timeout=60):
        any_uuid = "[0-9a-f]" * 32
        for draft in target.parent.glob(f".{glob.escape(target.name)}.{any_uuid}.tmp"):
            draft.unlink()
        yield target
