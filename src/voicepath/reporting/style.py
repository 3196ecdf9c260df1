"""What every plot and page shares: colours, safe labels, and the templates."""

import base64
import io
import textwrap
import warnings
from functools import cache
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from voicepath.datasets.labels import is_synthetic

GREY = "#666666"
# Okabe and Ito's, colour-blind safe.
_COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
)
_MARKERS = "os^Dv<>"
_UNITS = {"_db_per_khz": "dB/kHz", "_per_s": "1/s", "_hz": "Hz", "_db": "dB", "_pct": "%", "_us": "µs", "_s": "s"}


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def axes(ax: Axes | None, **settings: Any) -> Axes:
    """The axes given, or new ones."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(5, 4), layout="constrained").add_subplot(**settings)
    if ax.name != "polar":
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, **settings: Any) -> None:
    ax.legend(frameon=False, fontsize=8, **settings)


def literal(text: object, wrap: int | None = None) -> str:
    """Text that Matplotlib draws as it is: not as mathematics, nor hidden from a legend for its leading underscore."""
    shown = textwrap.fill(str(text), wrap) if wrap else str(text)
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def axis_label(feature: str) -> str:
    """A feature's name in words, with its unit."""
    suffix = next((suffix for suffix in _UNITS if feature.endswith(suffix)), "")
    return literal(feature.removesuffix(suffix).replace("_", " ") + (f" ({_UNITS[suffix]})" if suffix else ""), wrap=36)


def mark_synthetic(ax: Axes, manifest: pd.DataFrame) -> Axes:
    """Label a plot of synthetic voices, since a plot can travel without its report."""
    if is_synthetic(manifest):
        ax.set_title("synthetic voices", loc="right", fontsize=8, color=GREY)
    return ax


def embed(figure: Figure, kind: str = "svg") -> str:
    """A figure as a data address. Inside an image, a label can never be markup."""
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such labels in the browser's fonts
        figure.savefig(content, format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else None)
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{base64.b64encode(content.getvalue()).decode()}"


@cache
def template(name: str) -> jinja2.Template:
    """A page template, which escapes all text."""
    loader = jinja2.PackageLoader("voicepath.reporting")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"number": _number, "p_value": _p_value}
    return environment.get_template(name)


def _number(value: Any, digits: int = 3) -> str:
    return "–" if value is None or not np.isfinite(value) else f"{value:.{digits}f}"  # noqa: RUF001


def _p_value(value: Any) -> str:
    if value is None:
        return ""
    return "<0.001" if value < 0.001 else _number(value)
