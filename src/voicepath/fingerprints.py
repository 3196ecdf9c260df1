"""A digest of a user's class and of all that its code refers to, so that the cache never hides an edit."""

import dis
import hashlib
import importlib
import inspect
import io
import pickle
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

UNSEEN = "unseen-edits"
"""Begins the fingerprint of code that could change unnoticed. What it measures is kept for one study only."""

# Code that uses one of these may depend on a file, the environment, or a name that is only known when it runs.
_OUTSIDE_WORLD = frozenset(
    "open load loadtxt genfromtxt fromfile loadmat read read_text read_bytes read_csv read_excel read_parquet "
    "from_pretrained Recording environ getenv globals eval exec import_module __import__ modules".split()
)
_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_remembered: ContextVar[dict[type, str] | None] = ContextVar("voicepath_fingerprints", default=None)


def fingerprint(part: object) -> str:
    """Text that changes with a user's class, its code and its attributes. It is empty for voicepath's own classes."""
    kind, remembered = type(part), _remembered.get()
    if kind.__module__.startswith("voicepath."):
        return ""
    remembered = {} if remembered is None else remembered
    package = kind.__module__.partition(".")[0]
    if kind not in remembered:
        remembered[kind] = _digest(kind, package)
    attributes = {name: value for name, value in vars(part).items() if name != "_trained_speakers_"}
    return f"{remembered[kind]} {_digest(attributes, package)}"


@contextmanager
def remembering(fingerprints: dict[type, str]) -> Iterator[None]:
    """Look at each class only once within a block, and keep what was found in `fingerprints`."""
    token = _remembered.set(fingerprints)
    try:
        yield
    finally:
        _remembered.reset(token)


def _digest(value: Any, package: str) -> str:
    content = io.BytesIO()
    try:
        _CodePickler(content, package).dump(value)
    except Exception:  # whatever cannot be looked into could have been edited
        return f"{UNSEEN} {uuid.uuid4()}"
    return hashlib.sha256(content.getbuffer()).hexdigest()


class _CodePickler(pickle.Pickler):
    """Writes a user's classes, functions and modules out in full, where pickle would write their names.

    The result is only hashed, never loaded. Installed packages other than `package` count by name and version.
    """

    def __init__(self, file: io.BytesIO, package: str) -> None:
        super().__init__(file)
        self.package = package

    def reducer_override(self, value: Any) -> Any:
        content = self._content(value)
        return NotImplemented if content is None else (list, (), content)  # as a state, it may refer back to the value

    def _content(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            package = sys.modules.get(value.__name__.partition(".")[0])
            is_library = self._is_library(value.__name__)
            return [value.__name__, getattr(package, "__version__", "")] if is_library else [_members(value)]
        if isinstance(value, type):
            return None if self._is_library(value.__module__) else [value.__bases__, _members(value)]
        if isinstance(value, FunctionType):
            is_importable = self._is_library(value.__module__) and "<" not in value.__qualname__
            return None if is_importable else self._function(value)
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, cached_property):
            return [value.func]
        return [value.__wrapped__] if inspect.getattr_static(value, "__wrapped__", None) else None

    def _function(self, function: FunctionType) -> list[Any]:
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        if self._is_library(function.__globals__.get("__name__", "__main__")):  # a decorator's wrapper
            return [function.__qualname__, enclosed]
        instructions = list(_instructions(function.__code__))
        names = sorted({argument for _, argument in instructions if isinstance(argument, str)})
        if _OUTSIDE_WORLD.intersection(names):
            raise LookupError("its result may depend on more than its code")
        imported = [importlib.import_module(name) for operation, name in instructions if operation == "IMPORT_NAME"]
        referred = [function.__globals__[name] for name in names if name in function.__globals__]
        defaults = [function.__defaults__, function.__kwdefaults__]
        return [repr(instructions), referred, imported, enclosed, defaults, vars(function)]

    def _is_library(self, module: str | None) -> bool:
        package = (module or "__main__").partition(".")[0]
        if package in ("__main__", self.package):
            return False
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return package in ("voicepath", *sys.builtin_module_names) or file.startswith(_LIBRARY_FOLDERS)


def _members(owner: type | ModuleType) -> dict[str, Any]:
    """What a class or module defines, less what Python keeps there for itself."""
    members = vars(owner).items()
    return {name: value for name, value in members if not name.startswith(("__", "_abc")) or inspect.isfunction(value)}


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)
        else:
            yield instruction.opname, instruction.argval
