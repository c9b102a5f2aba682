"""The look of all figures. Nothing here changes matplotlib's settings for others."""

import io
import textwrap
import weakref
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colors, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..store import Array
from ..text import number, printable, shortened

FORMATS = ("svg", "png", "pdf")

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#000000", "#F0E442")
FILLS = (*COLORS[:6], COLORS[7], "#444444")
BLUE, VERMILION, GREY = COLORS[0], COLORS[3], "#8C8C8C"
MARKERS = "os^DvPX*"
COLOR_MAP = "viridis"
WIDTH = 8.0

# The figures that we made, and so may resize and give a heading.
_OURS: "weakref.WeakSet[Any]" = weakref.WeakSet()


def literal(text: str) -> str:
    """Keeps matplotlib from reading a user's text as a formula."""
    return "\n".join(map(printable, text.split("\n"))).replace("$", r"\$")


def fitted(text: str, inches: float, size: float) -> str:
    """As much of a text's start as fits, ready to draw; empty if that is next to nothing."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    font.set_size(size, 72)
    # A glyph's advance is in 1/65536 of a point.
    widths = [font.load_glyph(font.get_char_index(ord(each))).linearHoriAdvance for each in text]
    ends = np.cumsum([0, *widths]) / 65536 / 72
    if ends[-1] <= inches:
        return literal(text)
    letters = int(np.searchsorted(ends, inches - size / 72)) - 1
    return literal(text[:letters] + "…") if letters >= 3 else ""


def paler(color: str) -> str:
    return str(colors.to_hex([0.5 + part / 2 for part in colors.to_rgb(color)]))


def blank() -> Axes:
    """Axes on a figure that pyplot does not know of."""
    figure = Figure(layout="constrained")
    _OURS.add(figure)
    return figure.add_subplot()


def prepare(ax: Axes | None, height: float = 4.4, width: float = WIDTH) -> Axes:
    """The axes to draw on. The size, in inches, is ignored for those of the caller."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
        _OURS.add(ax.figure)
    if ax.figure in _OURS:
        ax.figure.set_size_inches(width, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
    ax.set_axisbelow(True)
    return ax


def finish(ax: Axes, title: str, notes: Sequence[str] = ()) -> Axes:
    """Adds the heading, and below it what the reader should know, such as what was left out."""
    letters = int(ax.figure.bbox.width / ax.figure.dpi * 11)
    lines = textwrap.wrap(shortened(title, 2 * letters), letters)
    lines += textwrap.wrap(printable("; ".join(filter(None, notes))), letters)
    if ax.figure in _OURS:
        ax.figure.suptitle(literal("\n".join(lines)), x=0.01, ha="left", fontsize=10.5)
        ax.figure.get_layout_engine().set(w_pad=0.08, h_pad=0.08)
    else:
        ax.set_title(literal("\n".join(lines)), loc="left", fontsize=10)
    return ax


def name_axis(axis: Any, label: str) -> None:
    most = 70 if axis.axis_name == "x" else 45
    axis.set_label_text(literal(shortened(label, most)), fontsize=10)


def wants_log(values: Array, log: bool | None) -> bool:
    """As asked, if any value is positive; by default if nearly all are, and span two decades."""
    finite = values[np.isfinite(values)]
    positive = finite[finite > 0]
    if len(positive) == 0 or log is not None:
        return bool(log) and len(positive) > 0
    return len(positive) >= 0.99 * len(finite) and bool(positive.max() / 100 > positive.min())


def plain_log_ticks(axis: Any) -> None:
    """Plain numbers; between the powers of ten too, where there are few of those."""

    def between(value: float, _: object) -> str:
        low, high = sorted(axis.get_view_interval())
        is_round = round(value / 10 ** np.floor(np.log10(value)), 6) in (2, 5)
        return _short(value) if high < 4 * low or (is_round and high < 200 * low) else ""

    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _short(value)))
    axis.set_minor_formatter(ticker.FuncFormatter(between))


def value_axis(axis: Any, label: str, log: bool = False) -> None:
    name_axis(axis, label)
    if log:
        getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
        plain_log_ticks(axis)
        axis.set_tick_params(which="minor", labelsize=9)
    else:
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _tick(axis, value)))
    axis.grid(True, color="#E4E4E4", linewidth=0.7)


def _tick(axis: Any, value: float) -> str:
    """With as many digits as tell neighbouring ticks apart, and no offset to add."""
    low, high = sorted(axis.get_view_interval())
    if abs(value) < (high - low) * 1e-9:
        return "0"
    return f"{value:,.10g}" if 1000 <= abs(value) < 1e6 else _short(value)


def _short(value: float) -> str:
    if 1e6 <= abs(value) < 1e15:
        power = int(np.log10(abs(value))) // 3
        return f"{value / 1000**power:.9g}{'MGT'[power - 2]}"
    return number(value, 10)


def include(axis: Any, values: Array) -> None:
    """Widens the x axis to some values, which collections do not do on a logarithmic scale."""
    shown = values[values > 0] if axis.get_scale() == "log" else values.ravel()
    axis.axes.update_datalim(np.c_[shown, np.zeros(len(shown))], updatey=False)
    axis.axes.autoscale_view()


def date_axis(axis: Any, label: str) -> None:
    """For values that `days` gave."""
    from matplotlib import dates

    locator = dates.AutoDateLocator(minticks=3, maxticks=8)
    axis.set_major_locator(locator)
    axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    name_axis(axis, f"{label} (UTC)")


def days(seconds: Array) -> Array:
    from matplotlib import dates

    return seconds / 86400 + float(dates.date2num(np.datetime64(0, "s")))


def label_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Row 0 is at the top."""
    ax.set_yticks(range(len(labels)), [literal(label) for label in labels])
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def label_columns(ax: Axes, labels: Sequence[str], inches: float) -> None:
    """Slanted, if they would not fit side by side into that width."""
    fits = max(map(len, labels)) * 0.08 + 0.05 < inches / len(labels)
    slant = {} if fits else {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(labels)), [literal(label) for label in labels], **slant)


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], title: str = "") -> None:
    """Beside the axes, where it hides nothing."""
    box = ax.legend(
        handles,
        ["x"] * len(handles),
        title=literal(shortened(title, 32)) or None,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        borderaxespad=0,
        frameon=False,
        fontsize=9,
        title_fontsize=9,
    )
    for line in box.get_lines():
        line.set(markersize=6, alpha=1)
    # Given to `legend`, a label such as _start would be dropped.
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(literal(label))


def color_bar(ax: Axes, colored: Any, label: str, log: bool, pad: float = 0.02) -> None:
    bar = ax.figure.colorbar(colored, ax=ax, fraction=0.04, pad=pad, aspect=30)
    bar.ax.set_box_aspect(None)
    bar.solids.set_alpha(1)
    bar.ax.tick_params(which="both", labelsize=9)
    bar.outline.set_visible(False)
    name_axis(bar.ax.yaxis, label)
    if log:
        plain_log_ticks(bar.ax.yaxis)


def distinguishable(cells: int, *coordinates: Array) -> Array:
    """The first point in each cell of a grid: the others would be drawn on top of it."""
    if len(coordinates[0]) <= cells:
        return np.arange(len(coordinates[0]))
    cell = np.zeros(len(coordinates[0]), int)
    for values in coordinates:
        share = (values - values.min()) / (np.ptp(values) or 1)
        cell = cell * (cells + 1) + (share * cells).astype(int)
    return np.sort(np.unique(cell, return_index=True)[1])


def dots(ax: Axes, xs: Array, ys: Array, color: str, marker: str, logs: tuple[bool, bool]) -> Any:
    """Points, the smaller the more there are. `logs` says which axes are logarithmic."""
    places = [np.log(each) if log else each for each, log in zip((xs, ys), logs, strict=True)]
    shown = distinguishable(400, *places)
    size, alpha = (4.5, 0.8) if len(xs) < 300 else (2.5, 0.5)
    style = {"color": color, "ms": size, "mew": 0, "alpha": alpha, "rasterized": len(shown) > 1000}
    return ax.plot(xs[shown], ys[shown], marker, gid="profiles", **style)[0]


def rendered(ax: Axes, file_format: str, dpi: int = 150) -> bytes:
    """The same figure gives the same bytes. In SVG and PDF, text stays text."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "-", "pdf.fonttype": 42}):
        ax.figure.savefig(file, format=file_format, dpi=dpi, metadata=undated)
    return file.getvalue()
