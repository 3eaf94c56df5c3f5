"""Any figure laid out again at a phone's width, so that its labels keep their size."""

import warnings
from copy import deepcopy
from itertools import pairwise
from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from concord.plots._style import legend_columns, wrap_text, wrapped

ROW_TITLE = "row-title"  # the gid of a title in the margin, which the panels' labels repeat
_WIDTH = 4.1  # inches: ten-point type is then 12 pixels on a screen of 390
_LETTERS = 46  # in that width


def for_phone(original: Figure) -> Figure | None:
    """A narrow copy, unless the figure is narrow already or is not one plain grid of panels."""
    width, height = original.get_size_inches()
    if width < 1.15 * _WIDTH or not _is_plain_grid(original):
        return None
    # From Python 3.14 the units of an axis of categories cannot be copied, so they are shared.
    units = [axis.units for axes in original.axes for axis in (axes.xaxis, axes.yaxis)]
    figure = deepcopy(original, memo={id(unit): unit for unit in units})
    cells = _cells(figure)
    across = 1
    if any(place.colspan.start > 0 for place in cells):
        across = 2 if len(cells) > 3 else 1
        _stack(figure, cells, across)
        is_square = figure.axes[0].get_aspect() != "auto"
        panel_height = 3 if is_square and across == 1 else 2.3
        height = ceil(len(cells) / across) * panel_height
    figure.set_size_inches(_WIDTH, height + _lift_legend(figure))
    for axes in figure.axes:
        _wrap_labels(axes, _LETTERS // across)
    for text in figure.texts:
        wrap_text(text, _LETTERS)
    try:
        _lay_out(figure)
    except UserWarning:  # Matplotlib found no room for the panels
        return None
    return figure


def _is_plain_grid(figure: Figure) -> bool:
    """Whether every panel is shown, with its axes, in a cell of one and the same grid."""
    grids = set()
    for axes in figure.axes:
        place = axes.get_subplotspec()
        if place is None or not axes.get_visible() or not axes.axison:
            return False
        grids.add(place.get_gridspec())
    return len(grids) == 1 and not figure.subfigs


def _cells(figure: Figure) -> dict[SubplotSpec, list[Axes]]:
    """The axes in each cell of the grid: one, and then any twins of it."""
    cells: dict[SubplotSpec, list[Axes]] = {}
    for axes in figure.axes:
        if place := axes.get_subplotspec():
            cells.setdefault(place, []).append(axes)
    return cells


def _lay_out(figure: Figure) -> None:
    figure.set_layout_engine("constrained")
    with warnings.catch_warnings(action="error", category=UserWarning):
        figure.draw_without_rendering()
        changed = [_uncrowd(axes) for axes in figure.axes]
        if any(changed):
            figure.draw_without_rendering()
    figure.set_layout_engine("none")


def _stack(figure: Figure, cells: dict[SubplotSpec, list[Axes]], across: int) -> None:
    """Put the panels in fewer columns, each with the labels that it shared in the wide figure."""
    panels = {place: axes for place, (axes, *_) in cells.items()}
    xlabels = {at.colspan: axes.get_xlabel() for at, axes in panels.items() if axes.get_xlabel()}
    ylabels = {at.rowspan: axes.get_ylabel() for at, axes in panels.items() if axes.get_ylabel()}
    grid = figure.add_gridspec(ceil(len(cells) / across), across)
    order = list(cells)
    if across == order[0].get_gridspec().nrows and any(axes.get_label() for axes in figure.axes):
        order.sort(key=lambda place: place.colspan.start)  # two titled rows become two columns
    for position, place in enumerate(order):
        for layer in cells[place]:
            layer.set_subplotspec(grid[position])
        axes = panels[place]
        starts_row = position % across == 0
        shares_y = len(axes.get_shared_y_axes().get_siblings(axes)) == len(cells)
        if axes.yaxis.get_ticks_position() != "right":
            axes.tick_params(labelleft=starts_row or not shares_y)
        if axes.xaxis.get_ticks_position() != "top":
            axes.tick_params(labelbottom=True)
        needs_ylabel = starts_row or len(set(ylabels.values())) > 1
        ylabel = axes.get_ylabel() or ylabels.get(place.rowspan, "")
        axes.set_xlabel(axes.get_xlabel() or xlabels.get(place.colspan, ""), visible=True)
        axes.set_ylabel(ylabel if needs_ylabel else "", visible=True)
        _move_row_title(axes)


def _move_row_title(axes: Axes) -> None:
    """From the margin to the top of the panel."""
    for text in axes.texts:
        if text.get_gid() == ROW_TITLE:
            text.set_visible(False)
    if axes.get_label():
        axes.title.set_text(str(axes.get_label()))


def _lift_legend(figure: Figure) -> float:
    """Move a figure's one legend above it, and return the height that it needs there."""
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    if len(legends) != 1:
        return 0
    (legend,) = legends
    labels = [wrapped(text.get_text(), _LETTERS - 6) for text in legend.get_texts()]
    columns = legend_columns(labels, _LETTERS + 8)
    legend.set_visible(False)  # `remove` would take it from the original too
    figure.legends.clear()
    figure.legend(
        [handle for handle in legend.legend_handles if handle],
        labels,
        title=legend.get_title().get_text() or None,
        loc="outside upper center",
        ncols=columns,
        columnspacing=1,
    )
    return 0.2 * ceil(sum(label.count("\n") + 1 for label in labels) / columns)


def _wrap_labels(axes: Axes, letters: int) -> None:
    for text in (axes.title, axes.xaxis.label):
        text.set_fontsize(min(float(text.get_fontsize()), 9.5))
        wrap_text(text, letters)
    axes.yaxis.label.set_fontsize(axes.xaxis.label.get_fontsize())
    wrap_text(axes.yaxis.label, 32)
    names = [text.get_text() for text in axes.get_yticklabels()]
    if max(map(len, names), default=0) > 20:
        lines = [wrapped(name.replace("_\n", "_").replace("\n", " "), 20) for name in names]
        axes.set_yticks(axes.get_yticks(), lines, parse_math=False)


def _uncrowd(axes: Axes) -> bool:
    """Whether labels along the bottom touched. If so, thin out numbers and tilt words."""
    labels = axes.get_xticklabels()
    boxes = [label.get_window_extent().padded(2) for label in labels if label.get_text()]
    if not any(left.overlaps(right) for left, right in pairwise(boxes)):
        return False
    if all(label.get_text().lstrip("−")[:1].isdigit() for label in labels):
        limits = axes.get_xlim()
        axes.set_xticks(axes.get_xticks()[::2], [label.get_text() for label in labels[::2]])
        axes.set_xlim(limits)
    else:
        for label in labels:
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    return True
