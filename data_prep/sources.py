"""Gets the published files, from their pinned commits or from a folder, and checks them."""

import hashlib
import re
import tarfile
import tempfile
import zlib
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
        files = self._read(folder)
        if not files:
            raise DataError(f"{folder} has neither {self.project}.tar.gz nor its unpacked files")
        if digest(files) != self.digest:
            raise DataError(
                f"the files of {self.repository} are not those of commit {self.commit[:7]}: "
                "one is changed, cut off or missing"
            )
        return files

    def _download(self, folder: Path) -> None:
        if self.singly:
            root = f"{self.file_host}/{self.repository}/{self.commit}"
            urls = {path: f"{root}/{path}" for path in self.singly}
        else:
            archive = f"{self.archive_host}/{self.repository}/archive/{self.commit}.tar.gz"
            urls = {f"{self.project}.tar.gz": archive}
        pooch.get_logger().setLevel("WARNING")
        for name, url in urls.items():
            target = folder / name
            try:
                downloader = pooch.HTTPDownloader(progressbar=not self.singly, timeout=60)
                pooch.retrieve(url, None, target.name, target.parent, downloader=downloader)
            except OSError as error:
                raise DataError(
                    f"could not download {url} ({error}); try again, or get the files another "
                    "way and pass --source DIR"
                ) from None

    def _read(self, folder: Path) -> Files:
        """The needed files, whether they are loose in the folder or in the repository's archive."""
        files = {}
        for path in sorted(folder.rglob("*")):
            name = self._needed_name(path.as_posix())
            if name is not None:
                files[name] = path.read_bytes()
            elif path.name.startswith(self.project) and path.name.endswith(".tar.gz"):
                files.update(self._read_archive(path))
        return files

    def _read_archive(self, path: Path) -> Files:
        """Archives are read in memory, so a member's path is only ever matched, never written."""
        files = {}
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    name = self._needed_name(member.name)
                    if name is not None and member.isfile():
                        file = archive.extractfile(member)
                        assert file is not None
                        files[name] = file.read(LARGEST_MEMBER)
        except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
            raise DataError(f"{path.name} is cut off or damaged ({error})") from None
        return files

    def _needed_name(self, path: str) -> str | None:
        """The end of the path, if it is that of a needed file."""
        match = re.search(rf"(?:^|/)({self.pattern})$", path)
        return match.group(1) if match else None


def digest(files: Files) -> str:
    """A SHA-256 of the files' names and contents."""
    lines = (f"{name} {hashlib.sha256(files[name]).hexdigest()}\n" for name in sorted(files))
    return hashlib.sha256("".join(lines).encode()).hexdigest()
