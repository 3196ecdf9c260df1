"""Turns of phrase that messages and reports share."""

from collections.abc import Iterable


def listed(items: Iterable[str]) -> str:
    """Words as a sentence lists them: "a, b and c"."""
    words = list(items)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
