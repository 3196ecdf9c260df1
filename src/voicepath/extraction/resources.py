"""The workers and the cache. As in joblib, these alone can be set around a block of code; neither changes a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from voicepath.audio.recording import Origin
from voicepath.extraction.cache import Entry
from voicepath.files import PathLike


@dataclass
class StudyCache:
    """What a study keeps without limit, so that it measures once whatever its size.

    One that is `isolated` takes nothing from the process's cache or from disk.
    """

    isolated: bool = False
    digests: dict[Origin, str] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)

    def digest(self, origin: Origin) -> str:
        """A digest of the audio's content."""
        if origin not in self.digests:
            try:
                self.digests[origin] = origin.digest()
            except OSError, ValueError:  # measuring meets the same failure, and gives its reason
                self.digests[origin] = f"unreadable {origin}"
        return self.digests[origin]


@dataclass(frozen=True)
class Resources:
    """`n_jobs` and `memory` serve the extractors that set none of their own."""

    n_jobs: int | None = None
    memory: PathLike | None = None
    study: StudyCache | None = None


_current: ContextVar[Resources] = ContextVar("voicepath_resources", default=Resources())  # noqa: B039


def current() -> Resources:
    """The resources of the running code."""
    return _current.get()


@contextmanager
def using(n_jobs: int | None = None, memory: PathLike | None = None, study: StudyCache | None = None) -> Iterator[None]:
    """Measure with these resources within a block. What is None stays as it is, and a study cache is started."""
    outer = current()
    study = study or outer.study or StudyCache()
    token = _current.set(replace(outer, n_jobs=n_jobs or outer.n_jobs, memory=memory or outer.memory, study=study))
    try:
        yield
    finally:
        _current.reset(token)
