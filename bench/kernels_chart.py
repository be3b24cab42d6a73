"""Draws the kernel benchmark's chart."""

import statistics

import matplotlib
from matplotlib.figure import Figure

INK = "#24292f"
OURS = "#0b6bcb"
THEIRS = "#9aa4af"
STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "reaxis",  # The same figures give the same file.
    **dict.fromkeys(("text.color", "xtick.color", "ytick.color", "axes.labelcolor"), INK),
}
TITLES = {
    "hptt": "permute: the HPTT suite",
    "field": "permute: field shapes",
    "compare": "compare: dot, cosine, euclidean",
}


def draw_group(axes, group, ratios, right):
    for row, (tool, values) in enumerate(ratios.items()):
        if values:
            mean, ours = statistics.geometric_mean(values), tool == "reaxis"
            axes.barh(row, mean, height=0.72, color=OURS if ours else THEIRS)
            axes.plot(values, [row] * len(values), "|", color=INK, alpha=0.4, markersize=5)
            weight = "bold" if ours else "normal"
            axes.text(right * 1.02, row, f"{mean:.2f}", va="center", weight=weight)
    title = f"{TITLES.get(group, group)} ({len(ratios['reaxis'])} cases)"
    axes.set_title(title, loc="left", fontsize=10, weight="bold")
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.set(xlim=(0, right), ylim=(len(ratios) - 0.4, -0.6), xticks=[0, 0.25, 0.5, 0.75, 1])
    axes.axvline(1, color=INK, linewidth=0.8, linestyle=":")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def draw(groups, machine, path):
    """`groups` has, for each group of cases and each tool, the fractions of memory speed."""
    every = [ratio for tools in groups.values() for ratios in tools.values() for ratio in ratios]
    right = 1.03 * max(1, *every)
    rows = (len(groups) + 1) // 2
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8.6, 0.6 + 1.65 * rows), layout="constrained")
        figure.get_layout_engine().set(wspace=0.06, hspace=0.08, w_pad=0.12, h_pad=0.06)
        for place, (group, ratios) in enumerate(groups.items(), 1):
            draw_group(figure.add_subplot(rows, 2, place), group, ratios, right)
        figure.supxlabel(
            f"Fraction of memory speed. Bars are geometric means, ticks are cases. {machine}.",
            fontsize=9,
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
