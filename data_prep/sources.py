"""Gets the published files, from their pinned commits or from a folder, and checks them."""

import hashlib
import re
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pooch

from . import DataError

Files = dict[str, bytes]
LARGEST_MEMBER = 50_000_000


@dataclass(frozen=True)
class Source:
    """Some files of a public GitHub repository at one commit."""

    repository: str
    commit: str
    pattern: str  # the end of each needed file's path
    digest: str  # of the files, since GitHub's archives are not stable byte for byte
    singly: tuple[str, ...] = ()  # paths to fetch one by one, where the repository is large
    archive_host: str = "https://github.com"
    file_host: str = "https://raw.githubusercontent.com"

    @property
    def project(self) -> str:
        """The repository's name without its owner."""
        return self.repository.split("/")[1]

    def files(self, folder: Path | None) -> Files:
        """The needed files by name: from the folder if there is one, else downloaded."""
        if folder is None:
            with tempfile.TemporaryDirectory() as scratch:
                self._download(Path(scratch))
                return self.files(Path(scratch))
        if not folder.is_dir():
            raise DataError(f"{folder} is not a folder")
        files = dict(self._members(folder))
        if not files:
            raise DataError(f"{folder} has neither {self.project}.tar.gz nor its unpacked files")
        if digest(files) != self.digest:
            raise DataError(
                f"the files of {self.repository} are not those of commit {self.commit[:7]}: "
                "one is changed, cut off or missing"
            )
        return files

    def _download(self, folder: Path) -> None:
        urls = {p: f"{self.file_host}/{self.repository}/{self.commit}/{p}" for p in self.singly}
        archive = f"{self.archive_host}/{self.repository}/archive/{self.commit}.tar.gz"
        pooch.get_logger().setLevel("WARNING")
        for name, url in (urls or {f"{self.project}.tar.gz": archive}).items():
            target = folder / name
            try:
                downloader = pooch.HTTPDownloader(progressbar=not urls, timeout=60)
                pooch.retrieve(url, None, target.name, target.parent, downloader=downloader)
            except OSError as error:
                raise DataError(
                    f"could not download {url} ({error}); try again, or get the files another "
                    "way and pass --source DIR"
                ) from None

    def _members(self, folder: Path) -> Iterator[tuple[str, bytes]]:
        """Archives are read in memory, so a member's path is only ever matched, never written."""
        needed = re.compile(rf"(?:^|/)({self.pattern})$")
        for path in sorted(folder.rglob("*")):
            if match := needed.search(path.as_posix()):
                yield match[1], path.read_bytes()
            elif path.name.startswith(self.project) and path.name.endswith(".tar.gz"):
                try:
                    with tarfile.open(path) as archive:
                        for member in archive:
                            match = needed.search(member.name) if member.isfile() else None
                            if match and (file := archive.extractfile(member)):
                                yield match[1], file.read(LARGEST_MEMBER)
                except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
                    raise DataError(f"{path.name} is cut off or damaged ({error})") from None


def digest(files: Files) -> str:
    """A SHA-256 of the files' names and contents."""
    lines = (f"{name} {hashlib.sha256(files[name]).hexdigest()}\n" for name in sorted(files))
    return hashlib.sha256("".join(lines).encode()).hexdigest()
