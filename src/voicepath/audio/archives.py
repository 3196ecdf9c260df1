"""Opening a path that may lead into a zip archive, as in `healthy.zip/1/vowels/1-a_n.nsp`."""

import errno
import io
import os
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

_SYSTEM_NAMES = ("__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "lost+found")


def open_file(path: Path) -> BinaryIO:
    """Open a file, or a member of an archive, for reading. Every failure is an `OSError`."""
    archive = _archive_of(path)
    if archive is None:
        return path.open("rb")
    try:
        return io.BytesIO(_open_archive(archive).read(path.relative_to(archive).as_posix()))
    except KeyError as error:
        raise FileNotFoundError(errno.ENOENT, "file not found", str(path)) from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise OSError(errno.EIO, f"damaged archive ({error})", str(archive)) from error
    except (RuntimeError, NotImplementedError) as error:
        raise OSError(errno.EIO, "its archive has a password or a rare compression: unzip it", str(archive)) from error


def list_files(folder: Path, *, dotted: bool = False) -> list[Path]:
    """Every file below a folder, sorted, without what systems keep there unseen, such as macOS's `._` companions.

    With `dotted`, other names that begin with a dot are listed too. Links to folders are followed. A folder that
    cannot be read raises `OSError`.
    """

    def refuse(error: OSError) -> None:
        if error.filename != str(folder) or folder.is_dir():
            raise error

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)}  # a link to one of these would never end
        folders[:] = [name for name in folders if not _hidden(name) and (here / name).resolve() not in above]
        found += [here / name for name in names if not _hidden(name) or (dotted and not name.startswith("._"))]
    return sorted(found)


def list_members(archive: Path) -> list[Path]:
    """The paths of the files inside an archive."""
    try:
        names = _open_archive(archive).namelist()
    except zipfile.BadZipFile as error:
        raise OSError(errno.EIO, f"damaged archive ({error})", str(archive)) from error
    files = [name for name in sorted(names) if not name.endswith("/")]
    return [archive / name for name in files if not any(map(_hidden, name.split("/")))]


def stored_in(path: Path) -> Path:
    """The file on disk that holds a path: its archive, or itself."""
    return _archive_of(path) or path


def version_of(path: Path) -> tuple[int, ...]:
    """Numbers that change when the file, or the archive that holds it, does."""
    stat = stored_in(path).stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _hidden(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _SYSTEM_NAMES


def _archive_of(path: Path) -> Path | None:
    return next((parent for parent in path.parents if parent.suffix.lower() == ".zip" and parent.is_file()), None)


def _open_archive(archive: Path) -> zipfile.ZipFile:
    # A forked process shares its parent's place in an open file, so each process opens its own.
    return _open_unchanged_archive(archive, version_of(archive), os.getpid())


@lru_cache(maxsize=4)  # reading the directory of a large archive costs more than reading a member
def _open_unchanged_archive(archive: Path, _version: tuple[int, ...], _process: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(archive)
