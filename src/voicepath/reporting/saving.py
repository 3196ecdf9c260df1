"""Figures as files for a journal: vector graphics at column width, whose text is text in any script."""

import contextlib
import io
import unicodedata
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from voicepath.errors import check_range
from voicepath.files import PathLike, replacing

COLUMN_MM, MM_PER_INCH = 85, 25.4
_SMALLEST_PT = 6
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_TEXT_AS_TEXT = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "voicepath", "savefig.bbox": "standard"}


class MissingFontError(ValueError):
    """A PDF would show boxes, or letters out of order, in place of some of a figure's text."""


def save_figure(figure: Figure | Axes, path: PathLike, *, width_mm: float = COLUMN_MM) -> None:
    """Save a figure as PDF or SVG at a journal's column width, with its text as text.

    The figure keeps its proportions, and is left as it was. Its text shrinks with it, but not below 6 points.

    Parameters
    ----------
    figure : Figure or Axes
        Any Matplotlib figure, or the axes that a plot returned.
    path : path
        Its name ends in .pdf or .svg.
    width_mm : float, default 85
        The width in millimetres. Two columns are about 175.

    Raises
    ------
    ValueError
        If no installed font has the script of some label, for a PDF. An SVG is drawn with its reader's fonts.

    Examples
    --------
    >>> ax = vp.reporting.plot_groups(data, data["true_hnr"])
    >>> vp.reporting.save_figure(ax, "hnr.svg")
    >>> "healthy</text>" in Path("hnr.svg").read_text("utf-8")
    True
    """
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("pdf", "svg"):
        raise ValueError(f"{path}: end the name of a figure in .pdf or .svg.")
    check_range("width_mm", width_mm, 30, 1000, "mm")
    figure = figure.figure.figure  # the whole figure, from axes or from a part of it
    with _at_width(figure, width_mm / MM_PER_INCH):
        content = render(figure, kind, dpi=600)  # the resolution of images and of clouds of points
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def render(figure: Figure, kind: str, dpi: int) -> bytes:
    """A figure as the content of an SVG, PDF or PNG file, in installed fonts that have its characters."""
    texts = figure.findobj(Text)
    fallbacks, lacking = _fonts_for("".join(text.get_text() for text in texts if text.get_visible()))
    if lacking and kind == "pdf":
        raise MissingFontError(
            f"A PDF cannot show {lacking[:12]!r} here. Install a font for that script, such as Noto; "
            "or save the figure as SVG."
        )
    content = io.BytesIO()
    with contextlib.ExitStack() as undo, matplotlib.rc_context(_TEXT_AS_TEXT), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for text in texts if fallbacks else ():
            undo.callback(text.set_fontfamily, text.get_fontfamily())
            text.set_fontfamily([*text.get_fontfamily(), *fallbacks])
        figure.savefig(content, format=kind, dpi=dpi, metadata=_METADATA.get(kind))
    return content.getvalue()


@contextlib.contextmanager
def _at_width(figure: Figure, inches: float) -> Iterator[None]:
    size = figure.get_size_inches()
    scale = inches / size[0]
    points = {text: text.get_fontsize() for text in figure.findobj(Text)}
    try:
        figure.set_size_inches(size * scale, forward=False)
        for text, own in points.items():
            text.set_fontsize(max(own * scale, min(own, _SMALLEST_PT)))
        yield
    finally:
        figure.set_size_inches(size, forward=False)
        for text in figure.findobj(Text):  # ticks that were made meanwhile have the new size too
            text.set_fontsize(points.get(text, text.get_fontsize() / scale))


def _fonts_for(text: str) -> tuple[list[str], str]:
    """The families that have what the usual font lacks, and the characters that cannot be drawn even so."""
    wanted = {character for character in text if unicodedata.category(character)[0] not in "CZ"}
    lacking = wanted - _drawn_by(font_manager.findfont(font_manager.FontProperties()), wanted)
    families = []
    for font in _installed_fonts() if lacking else ():
        if lacking and (drawn := _drawn_by(font.fname, lacking)):
            families.append(font.name)
            lacking -= drawn
    return families, "".join(sorted(lacking))


def _drawn_by(file: str, characters: set[str]) -> set[str]:
    with contextlib.suppress(OSError, RuntimeError):  # a font that has been removed, or is damaged
        font = FT2Font(str(file))
        return {character for character in characters if font.get_char_index(ord(character))}
    return set()


@cache
def _installed_fonts() -> list[font_manager.FontEntry]:
    """Upright fonts, plain sans-serif ones first, with those installed since Matplotlib last made its list."""
    manager = font_manager.fontManager
    for file in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with contextlib.suppress(OSError, RuntimeError, NotImplementedError):
            manager.addfont(file)
    own = matplotlib.get_data_path()  # its fonts are for mathematics, and one has a box for every character
    fonts = [font for font in manager.ttflist if font.style == "normal" and not font.fname.startswith(own)]
    return sorted(fonts, key=lambda font: (font.weight != 400, "Sans" not in font.name, font.name))
