"""Opening a path that may lead into a zip archive, as in `healthy.zip/1/vowels/1-a_n.nsp`."""

import errno
import io
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO


def open_file(path: Path) -> BinaryIO:
    """Open a file, or a member of an archive, for reading. Every failure is an `OSError`."""
    archive = _archive_of(path)
    if archive is None:
        return path.open("rb")
    try:
        return io.BytesIO(_open_archive(archive, version_of(archive)).read(path.relative_to(archive).as_posix()))
    except KeyError as error:
        raise FileNotFoundError(errno.ENOENT, "file not found", str(path)) from error
    except (zipfile.BadZipFile, zlib.error) as error:
        raise OSError(errno.EIO, f"damaged archive ({error})", str(archive)) from error


def list_files(folder: Path) -> list[Path]:
    """Every file below a folder, sorted, without hidden ones such as macOS's `._` companions."""
    found = (path for path in folder.rglob("*") if not _hidden(path.relative_to(folder)))
    return sorted(path for path in found if not path.is_dir())


def list_members(archive: Path) -> list[Path]:
    """The paths of the files inside an archive."""
    try:
        names = _open_archive(archive, version_of(archive)).namelist()
    except zipfile.BadZipFile as error:
        raise OSError(errno.EIO, f"damaged archive ({error})", str(archive)) from error
    return [archive / name for name in sorted(names) if not name.endswith("/") and not _hidden(Path(name))]


def version_of(path: Path) -> tuple[int, ...]:
    """Numbers that change when the file, or the archive that holds it, does."""
    stat = (_archive_of(path) or path).stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _hidden(relative: Path) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in relative.parts)


def _archive_of(path: Path) -> Path | None:
    return next((parent for parent in path.parents if parent.suffix.lower() == ".zip" and parent.is_file()), None)


@lru_cache(maxsize=4)  # reading the directory of a large archive costs more than reading a member
def _open_archive(archive: Path, _version: tuple[int, ...]) -> zipfile.ZipFile:
    return zipfile.ZipFile(archive)
