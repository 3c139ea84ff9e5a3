"""Load pandas and matplotlib once, so that each job is forked with them ready.

The host runs this file too, once, to write the bytecode and the font list that a sandbox may only read.
"""

import gc
import io
import os
import re
import shutil
from typing import Any

FALLBACK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Noto Sans")
_MATHS = re.compile(r"(?<!\\)\$[^$]*[\\^_=][^$]*\$|\$[A-Za-z]\$")


def preload() -> None:
    from .wire import FONT_CACHE, OUTPUT

    shutil.copytree(FONT_CACHE, os.environ["MPLCONFIGDIR"], dirs_exist_ok=True)
    _draw_one()
    _keep_dollars()
    _show_by_saving(OUTPUT)
    gc.freeze()


def _draw_one() -> None:
    import pandas  # type: ignore[import-untyped]
    from matplotlib import font_manager, pyplot

    installed = font_manager.get_font_names()
    fallback = [name for name in FALLBACK_FONTS if name in installed][:1]
    pyplot.rcParams.update({"font.family": ["DejaVu Sans", *fallback], "savefig.bbox": "tight"})
    pandas.set_option("display.width", 200, "display.max_columns", 40)
    pandas.read_csv(io.StringIO("a,b\nx,1")).plot.bar(x="a", title="a")
    pyplot.savefig(io.BytesIO())
    pyplot.close("all")
    # A font's open file would be closed under it in a job.
    font_manager._get_font.cache_clear()  # type: ignore[attr-defined]


def _keep_dollars() -> None:
    """matplotlib takes any two dollar signs for a formula, and would draw "$5 to $10" as "5to10"."""
    from matplotlib import cbook

    has_pairs = cbook.is_math_text
    cbook.is_math_text = lambda s: has_pairs(s) and bool(_MATHS.search(str(s)))


def _show_by_saving(output: str) -> None:
    """`show()` puts each open figure in the output folder, unless the code has saved it there itself."""
    from matplotlib import figure, pyplot

    save, sent = figure.Figure.savefig, set()

    def savefig(self: figure.Figure, fname: Any, **options: Any) -> None:
        save(self, fname, **options)
        if isinstance(fname, str | os.PathLike) and os.path.abspath(fname).startswith(f"{output}/"):
            sent.add(self)

    def show(*_: Any, **__: Any) -> None:
        for each in map(pyplot.figure, pyplot.get_fignums()):
            if each not in sent:
                save(each, f"{output}/figure-{len(os.listdir(output)) + 1}.png")
        pyplot.close("all")

    figure.Figure.savefig, pyplot.show = savefig, show  # type: ignore[method-assign]


if __name__ == "__main__":
    _draw_one()
