"""The look that all plots share. Their text is never read as markup."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart, with grey for their black.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8856a7", "#7f7f7f")
INK, GRID = "#1c2430", "#dfe4ea"


def colour(run: int) -> str:
    return COLOURS[run % len(COLOURS)]


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A figure of that size in inches, whatever the user's matplotlibrc says. Save it before the block ends."""
    with mpl.rc_context(), warnings.catch_warnings():
        # In SVG the browser draws the text, with fonts that have the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        mpl.rcdefaults()
        mpl.rc("svg", fonttype="none", hashsalt="mathbench")
        mpl.rc("text", parse_math=False, color=INK)
        mpl.rc("font", size=9)
        mpl.rc("axes", labelcolor=INK, axisbelow=True)
        mpl.rc("axes.spines", left=False, right=False, top=False, bottom=False)
        mpl.rc("grid", color=GRID)
        for axis in ("xtick", "ytick"):
            mpl.rc(axis, color=INK)
        for ticks in ("xtick.major", "xtick.minor", "ytick.major", "ytick.minor"):
            mpl.rc(ticks, size=0, pad=6)
        yield Figure(figsize=(width, height), layout="constrained")
