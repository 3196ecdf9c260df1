"""Classifiers, wrappers that need speakers, and recipes."""

from importlib import import_module
from typing import Any

import lazy_loader

_own_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += ["describe_model"]


def __getattr__(name: str) -> Any:
    if name == "describe_model":  # it is public here, and belongs to a layer that imports this one
        return import_module("voicepath.persistence.saving").describe_model
    return _own_attribute(name)
