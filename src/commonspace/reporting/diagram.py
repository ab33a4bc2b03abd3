"""The critical-difference diagram."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from commonspace.reporting.items import Figure

_NAME_WIDTH = 36  # characters to a line
_INCHES_PER_LINE = 0.24
_BAR_SPACING = 0.5  # in lines


def _label(method: str, rank: float) -> str:
    return textwrap.fill(f"{method} ({rank:.2f})", _NAME_WIDTH)


def _depths(ranks: pd.Series, n_bars: int) -> list[float]:
    """How many lines below the axis each name stands. The outermost methods are highest."""
    step = 1 + 0.7 * max(_label(*entry).count("\n") for entry in ranks.items())
    top = 0.5 + _BAR_SPACING * n_bars + step / 2
    return [top + step * min(i, len(ranks) - 1 - i) for i in range(len(ranks))]


def _draw(ranks: pd.Series, bars: Sequence[tuple[int, int]], canvas: Any) -> None:
    axes, n, depths = canvas.subplots(), len(ranks), _depths(ranks, len(bars))
    margin = 0.04 * (n - 1)
    for i, ((method, rank), depth) in enumerate(zip(ranks.items(), depths, strict=True)):
        is_left = i < n / 2
        edge = 1 - margin if is_left else n + margin
        axes.plot([rank, rank, edge], [0, depth, depth], color="#555555", lw=0.8, clip_on=False)
        axes.annotate(
            _label(method, rank),
            (edge, depth),
            xytext=(-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            annotation_clip=False,
        )
    for i, (first, last) in enumerate(bars, start=1):
        ends = [ranks.iloc[first] - margin / 4, ranks.iloc[last] + margin / 4]
        axes.plot(ends, [_BAR_SPACING * i] * 2, color="C0", lw=3.5, solid_capstyle="round")
    axes.set(xlim=(1 - margin, n + margin), ylim=(max(depths) + 0.7, 0), yticks=[])
    axes.set(xticks=range(1, n + 1, math.ceil(n / 15)), xlabel="mean rank (1 is the best)")
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, n))
    axes.grid(False)


def critical_difference(ranks: pd.Series, bars: Sequence[tuple[int, int]], caption: str) -> Figure:
    """`ranks` rise. Each bar joins the methods from one place in them to another."""
    height = 0.8 + _INCHES_PER_LINE * max(_depths(ranks, len(bars)))
    return Figure("critical_difference", caption, partial(_draw, ranks, bars), (8, height))
