"""A model as a skops archive, in which voicepath's classes go by their stable names and not by their modules."""

import io
import json
import sys
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import skops.io

from voicepath.persistence.migrations import defer_old_tree
from voicepath.persistence.names import PARTS, is_ordinary, part_class, stable_name

_SCHEMA = "schema.json"


class UntrustedTypes(Exception):
    """The full names of what an archive holds and the caller has not vouched for."""


def pack(model: Any) -> tuple[dict[str, bytes], list[str]]:
    """The members of a model's archive, and the types in it that loading will have to be told to trust."""
    members = read_members(skops.io.dumps(model))
    foreign = [name for name in _untrusted(members) if not is_ordinary(name)]
    schema = json.loads(members[_SCHEMA])
    for node in _nodes(schema):
        if _is_voicepaths(node) and (name := stable_name(node["__class__"])):
            foreign = [other for other in foreign if other != _full_name(node)]
            _rename(node, "voicepath", name)
    return members | {_SCHEMA: json.dumps(schema).encode()}, foreign


def unpack(members: dict[str, bytes], trusted: Sequence[Any]) -> Any:
    """The model in an archive. `trusted` are the caller's own classes and functions, which are matched by name."""
    # skops finds each class in a module. This one holds exactly those that may be loaded, wherever they are defined.
    allowed = ModuleType(f"_voicepath_parts_{uuid.uuid4().hex}")
    own = {each.__name__: each for each in trusted}
    schema = json.loads(members[_SCHEMA])
    unknown = set(_untrusted(members))
    for node in _nodes(schema):
        name = node["__class__"]
        if _is_voicepaths(node) and name in PARTS:
            setattr(allowed, name, part_class(name))
            _rename(node, allowed.__name__, name)
        elif name in own and _full_name(node) in unknown and not is_ordinary(_full_name(node)):
            setattr(allowed, f"own_{name}", own[name])
            _rename(node, allowed.__name__, f"own_{name}")
        defer_old_tree(node)
    members = members | {_SCHEMA: json.dumps(schema).encode()}
    names = _untrusted(members)
    if refused := [name for name in names if not (name.startswith(f"{allowed.__name__}.") or is_ordinary(name))]:
        raise UntrustedTypes(*refused)
    sys.modules[allowed.__name__] = allowed
    try:
        return skops.io.loads(write_members(members, zipfile.ZIP_STORED), trusted=names)
    finally:
        del sys.modules[allowed.__name__]


def read_members(content: bytes) -> dict[str, bytes]:
    """The members of a zip archive, each checked against its checksum."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(members: dict[str, bytes], compression: int = zipfile.ZIP_DEFLATED) -> bytes:
    """A zip archive of these members."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression, compresslevel=1) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def _untrusted(members: dict[str, bytes]) -> list[str]:
    return skops.io.get_untrusted_types(data=write_members(members, zipfile.ZIP_STORED))


def _nodes(value: Any) -> Iterator[dict[str, Any]]:
    """Every object in a schema, outermost first."""
    if isinstance(value, dict) and isinstance(value.get("__loader__"), str):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _nodes(item)


def _full_name(node: dict[str, Any]) -> str:
    return f"{node['__module__']}.{node['__class__']}"


def _is_voicepaths(node: dict[str, Any]) -> bool:
    return node["__module__"].partition(".")[0] == "voicepath"


def _rename(node: dict[str, Any], module: str, name: str) -> None:
    node.update({"__module__": module, "__class__": name})
