from collections.abc import Iterator
from typing import Any, Literal

from matplotlib.axes import Axes
from pydantic import Field

from kmx.analysis.attempts import attempt_each
from kmx.analysis.names import algorithm_name
from kmx.analysis.outputs import best_output
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import FigureView
from kmx.store.records import Cell
from kmx.store.results import Results

Curve = Literal["angle_deg", "voltage_pu", "bus5_voltage_pu", "bus5_active_pu", "bus5_reactive_pu"]
NAMES = {
    "angle_deg": ("Rotor angle of generator 3 against generator 1", "δ3 − δ1 (°)"),
    "voltage_pu": ("Voltage at bus 3", "|V3| (pu)"),
    "bus5_voltage_pu": ("Voltage at the motors' bus", "|V5| (pu)"),
    "bus5_active_pu": ("Active power of the load at the motors' bus", "P (pu on 100 MVA)"),
    "bus5_reactive_pu": ("Reactive power of the load at the motors' bus", "Q (pu on 100 MVA)"),
}
CAPTION = "The fault strikes at 1 s. A curve ends where its generators fall out of step."
FIRST_SECOND_SHOWN = 0.8


class Trajectories(FigureView):
    """The motor models' response to the fault, with a panel for each clearing time."""

    curve: Curve = Field("angle_deg", description="The quantity to draw against time.")

    def pictures(self, results: Results, cells: list[Cell]) -> Iterator[Picture]:
        found, notes = attempt_each(cells, lambda cell: best_output(results, cell, "trajectories"))
        several_k = len({cell.k for cell in cells} - {None}) > 1
        several_tables = len({cell.data_key for cell in cells}) > 1
        panels: dict[str, dict[str, Any]] = {}
        looks: dict[str, dict[str, Any]] = {}
        for cell, table in found.items():
            model = algorithm_name(cell) + (f", k={cell.k}" if several_k and cell.k else "")
            is_chosen = bool(self.highlighted([cell]))
            series = style.Series(len(looks), is_chosen, bool(self.highlight) and not is_chosen)
            looks.setdefault(model, {"linewidth": 1.1} | series.line)
            for ms in dict.fromkeys(table["clearing_ms"]):
                panel = (f"{cell.dataset}, " if several_tables else "") + f"cleared after {ms:g} ms"
                rows = table["clearing_ms"] == ms
                panels.setdefault(panel, {})[model] = table["time_s"][rows], table[self.curve][rows]

        def draw(axes: Axes, curves: dict[str, Any]) -> None:
            for model, points in curves.items():
                axes.plot(*points, label=model, **looks[model])
            axes.set(xlabel="time (s)", ylabel=NAMES[self.curve][1])
            axes.set_xlim(left=FIRST_SECOND_SHOWN)

        title, caption = NAMES[self.curve][0], [CAPTION, *notes]
        return self.panels(title, list(panels.items()), draw, caption, height=2.3)


VIEW = Trajectories
