"""Draw and save figures so that the same data gives the same bytes on any account."""

import base64
import io
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vmperf.core.report_context import get_report_context

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PNG_DPI = 150
PRINT_DPI = 300
SCREEN_DPI = 100
# Above this many points, the data in an SVG is stored as pixels; text and axes stay sharp.
MAX_VECTOR_POINTS = 4000

FONT_FAMILY = "DejaVu Sans"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.sans-serif": [FONT_FAMILY, "Verdana", "Arial"],
}
# Publishers reject the Type 3 fonts that matplotlib embeds by default.
_FILE_STYLE: dict[Any, Any] = {"svg.hashsalt": "vmperf", "svg.fonttype": "none", "pdf.fonttype": 42}
# None omits a field that would vary by date or version.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": dict.fromkeys(["CreationDate", "Creator", "Producer"]),
}
_PNG_OPTIONS = {"compress_level": 3}
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class RenderedFigure(NamedTuple):
    png_base64: str
    svg: str  # empty outside a report
    width: int  # on a screen, in pixels


@contextmanager
def use_drawing_style() -> Iterator[None]:
    """Matplotlib's defaults, whatever the user's matplotlibrc says. `$x$` stays text."""
    import matplotlib.style

    with matplotlib.style.context(["default", _STYLE]), _suppress_font_warnings():
        yield


def render_figure(figure: "Figure", **options: Any) -> RenderedFigure:
    """The figure as PNG, and in a report as SVG too. `options` go to `savefig`."""
    from matplotlib import rc_context

    with rc_context(_FILE_STYLE), _suppress_font_warnings(), _show_origin(figure) as origin_options:
        options |= origin_options
        _enable_log_label_math(figure)
        png = _render_png(figure, options)
        # Tick labels exist only once the figure has been drawn.
        if _add_fallback_fonts(figure):
            png = _render_png(figure, options)
        # Only a report needs the SVG, which takes as long as the PNG.
        svg = _render_svg(figure, options) if get_report_context() else ""
    pixels = int.from_bytes(png[16:20], "big")
    return RenderedFigure(base64.b64encode(png).decode(), svg, round(pixels * SCREEN_DPI / PNG_DPI))


def save_figure(figure: "Figure", path: Path) -> None:
    """Write the figure in the format of the suffix of `path`, reproducibly and for print."""
    from matplotlib import rc_context

    file_format = path.suffix.lower().removeprefix(".")
    with use_drawing_style(), rc_context(_FILE_STYLE):
        figure.draw_without_rendering()  # creates the tick labels, which may need other fonts
        _add_fallback_fonts(figure)
        figure.savefig(path, format=file_format, dpi=PRINT_DPI, metadata=_METADATA[file_format])


@contextmanager
def _show_origin(figure: "Figure") -> Iterator[dict[str, Any]]:
    """Figures get copied out of reports, so each must say if its data was not measured."""
    from matplotlib.text import Text

    context = get_report_context()
    texts = figure.findobj(Text) if context and context.notice else []
    if context and context.is_notice_missing(text.get_text() for text in texts):
        stamp = figure.text(1, -0.02, context.notice, ha="right", va="top", color="#8a4b00")
        try:
            yield {"bbox_inches": "tight"}
        finally:
            stamp.remove()
    else:
        yield {}


def _render_png(figure: "Figure", options: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    figure.savefig(
        file,
        format="png",
        dpi=PNG_DPI,
        metadata=_METADATA["png"],
        pil_kwargs=_PNG_OPTIONS,
        **options,
    )
    return file.getvalue()


def _render_svg(figure: "Figure", options: dict[str, Any]) -> str:
    _rasterize_dense_data(figure)
    file = io.StringIO()
    figure.savefig(file, format="svg", dpi=PNG_DPI, metadata=_METADATA["svg"], **options)
    return _INVALID_XML_CHARACTERS.sub("\ufffd", file.getvalue())


def _enable_log_label_math(figure: "Figure") -> None:
    """A logarithmic axis writes its default labels as formulas, which must not stay text."""
    from matplotlib.ticker import LogFormatterMathtext, NullLocator

    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        for formatter, locator, ticks in [
            (axis.get_major_formatter(), axis.get_major_locator(), axis.get_major_ticks),
            (axis.get_minor_formatter(), axis.get_minor_locator(), axis.get_minor_ticks),
        ]:
            if not isinstance(formatter, LogFormatterMathtext) or isinstance(locator, NullLocator):
                continue
            # With spares, since the layout may make room for more ticks.
            for tick in ticks(len(ticks()) + 16):
                tick.label1.set_parse_math(True)
                tick.label2.set_parse_math(True)


def _rasterize_dense_data(figure: "Figure") -> None:
    data = [each for ax in figure.axes for each in (*ax.lines, *ax.collections, *ax.patches)]
    if sum(map(_count_points, data)) > MAX_VECTOR_POINTS:
        for artist in data:
            artist.set_rasterized(True)


def _count_points(artist: Any) -> int:
    if hasattr(artist, "get_coordinates"):
        return int(artist.get_coordinates().size)
    if hasattr(artist, "get_paths"):
        return len(artist.get_offsets()) + sum(len(path) for path in artist.get_paths())
    return len(artist.get_path())


@contextmanager
def _suppress_font_warnings() -> Iterator[None]:
    log = logging.getLogger("matplotlib.font_manager")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            yield
    finally:
        log.setLevel(level)


def _add_fallback_fonts(figure: "Figure") -> bool:
    """Give labels that the default font cannot spell another one. True if any got one."""
    from matplotlib.text import Text

    changed = False
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            present = text.get_fontfamily()
            if more := [
                name for name in _find_fallback_fonts(text.get_text()) if name not in present
            ]:
                text.set_fontfamily([*present, *more])
                changed = True
    return changed


@cache
def _find_fallback_fonts(label: str) -> tuple[str, ...]:
    missing = {ord(each) for each in label if each.isprintable()} - _get_code_points(FONT_FAMILY)
    found = []
    for name in _list_installed_fonts() if missing else ():
        if missing & _get_code_points(name):
            found.append(name)
            if not (missing := missing - _get_code_points(name)):
                break
    return tuple(found)


@cache
def _list_installed_fonts() -> list[str]:
    from matplotlib import font_manager

    manager = font_manager.fontManager
    # Matplotlib's list is cached, so it lacks any font installed since its first use.
    for path in sorted(set(font_manager.findSystemFonts()) - {f.fname for f in manager.ttflist}):
        try:
            manager.addfont(path)
        except (OSError, RuntimeError, ValueError):
            continue
    names = {font.name for font in manager.ttflist if not font.name.startswith("Last Resort")}
    return sorted(names, key=lambda name: ("Sans" not in name, "Mono" in name, name))


@cache
def _get_code_points(font_name: str) -> frozenset[int]:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    try:
        return frozenset(get_font(findfont(FontProperties(family=[font_name]))).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()
