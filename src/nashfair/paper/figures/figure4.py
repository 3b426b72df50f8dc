"""Figure 4: each method's difference from the baseline's combined error, split by split."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display import style
from nashfair.display.looks import LOOKS
from nashfair.display.sheet import Sheet

_HATCHES = ("", "//", "xx", "..", "\\\\", "oo", "--")


def draw(table: pd.DataFrame, sheet: Sheet) -> Figure:
    figure = sheet.figure(3.2)
    axes = figure.subplots()
    methods, splits = table["method"].unique(), table.drop_duplicates("split")
    width = 0.8 / len(methods)
    for place, method in enumerate(methods):
        rows = table[table["method"] == method]
        bars = axes.bar(
            rows["split"] - 0.4 + (place + 0.5) * width,
            rows["difference"],
            width,
            color=style.colour(method),
            edgecolor="white",
            hatch=_HATCHES[place % len(_HATCHES)],
            label=LOOKS[method].label,
        )
        if len(splits) <= 3:
            axes.bar_label(bars, fmt=_label, fontsize=7, padding=2, rotation=90)
    if len(splits) <= 5:
        pairs = zip(splits["split"], splits["baseline_error"], strict=True)
        axes.set_xticks(splits["split"], [f"Split {k}\n{e:.3f}" for k, e in pairs])
        axes.set_xlabel("Split, and the SVM's error in it")
    else:
        axes.set_xlabel("Split")
    axes.axhline(0, color=style.colour("svm"), lw=0.8)
    axes.set_ylabel("Combined error minus the SVM's\n(below 0: fewer errors)")
    axes.use_sticky_edges = False
    axes.margins(x=0.02, y=0.25)
    axes.grid(axis="y")
    sheet.legend(figure, [axes])
    return figure


def _label(difference: float) -> str:
    return f"{difference:+.3f}".replace("-", "−") if difference else "0"
