"""Liu et al.'s outcome curves: a group's change in score against its selection rate."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display.looks import LOOKS
from nashfair.display.sheet import Sheet
from nashfair.rules.methods import Look

_POLICIES = {
    "max_profit": LOOKS["most_profit"],
    "demographic_parity": Look("Demographic parity", "#0072B2", "^"),
    "equal_opportunity": Look("Equal opportunity", "#009E73", "D"),
    "nwp_optimal": LOOKS["nwp_optimal"],
}


def fico(curves: pd.DataFrame, policies: pd.DataFrame, sheet: Sheet) -> Figure:
    cutoffs, drawn = curves[curves["policy"] == "cutoff"], ["selection_rate", "score_change"]
    groups, marks = cutoffs["group"].unique(), policies.set_index(["policy", "group"])[drawn]
    figure, panels = sheet.row([1] * len(groups), 3.4, sharey=True)
    for axes, group in zip(panels, groups, strict=True):
        curve = cutoffs.loc[cutoffs["group"] == group, drawn]
        axes.axhline(0, color="#333333", lw=0.8)
        axes.plot(*curve.to_numpy().T, color="#999999", label="Every threshold")
        for policy, (label, colour, marker, _) in _POLICIES.items():
            # Policies lie close together, so marks are hollow.
            look = {"marker": marker, "ms": 7, "mew": 1.2, "mfc": "none", "linestyle": "none"}
            axes.plot(*marks.loc[policy, group], color=colour, label=label, **look)
        axes.set(title=f"{group} applicants", xlabel="Share of the group approved")
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axes.grid(axis="y")
    panels[0].set_ylabel("Mean change in credit score, in points\n(below 0: the group is harmed)")
    sheet.legend(figure, panels)
    return figure
