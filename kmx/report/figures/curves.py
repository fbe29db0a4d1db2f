"""The curves of two bundled studies: a formula's densities, and a fault's trajectories."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from pydantic import Field

from kmx.analysis.attempts import attempt
from kmx.analysis.grid import Grid
from kmx.analysis.views.outputs import best_output
from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import FigureView

Quantity = Literal[
    "angle_deg", "voltage_pu", "bus5_voltage_pu", "bus5_active_pu", "bus5_reactive_pu"
]
NAMES = {
    "angle_deg": ("Rotor angle of generator 3 against generator 1", "δ3 − δ1 (°)"),
    "voltage_pu": ("Voltage at bus 3", "|V3| (pu)"),
    "bus5_voltage_pu": ("Voltage at the motors' bus", "|V5| (pu)"),
    "bus5_active_pu": ("Active power of the load at the motors' bus", "P (pu on 100 MVA)"),
    "bus5_reactive_pu": ("Reactive power of the load at the motors' bus", "Q (pu on 100 MVA)"),
}
CAPTION = "The fault strikes at 1 s. A curve ends where its generators fall out of step."
FIRST_SECOND_SHOWN = 0.8


class Densities(FigureView):
    """The Gaussian, Laplace and Cauchy densities: candidates for a random mutation factor."""

    scale: float = Field(0.5, gt=0, description="The scale of all three.")

    def pictures(self, grid: Grid) -> Iterator[Picture]:
        z = np.linspace(-6, 6, 601)
        densities = {
            "Gaussian": np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi),
            "Laplace": np.exp(-abs(z)) / 2,
            "Cauchy": 1 / (np.pi * (1 + z**2)),
        }

        def draw(axes: Axes, axis_scale: str) -> None:
            for number, (name, density) in enumerate(densities.items()):
                look = style.Series(number).line
                axes.plot(z * self.scale, density / self.scale, label=name, **look)
            axes.set(xlabel="mutation factor F", ylabel="density", yscale=axis_scale)
            axes.set_ylim(1e-4 / self.scale, 0.55 / self.scale)

        caption = f"Each has location 0 and scale {self.scale:g}. These are formulas, not results."
        panels = {"Peaks": "linear", "Tails": "log"}
        return self.panels("Densities of the mutation factor", panels, draw, [caption])


class Trajectories(FigureView):
    """The motor models' response to the fault, with a panel for each clearing time."""

    curve: Quantity = Field("angle_deg", description="The quantity to draw against time.")

    def pictures(self, grid: Grid) -> Iterator[Picture]:
        found, notes = attempt(grid.entries, lambda entry: best_output(entry, "trajectories"))
        several_k = len({cell.k for cell in grid.cells} - {None}) > 1
        several_tables = len({cell.data_key for cell in grid.cells}) > 1
        panels: dict[str, dict[str, Any]] = {}
        looks: dict[str, dict[str, Any]] = {}
        for entry, table in found.items():
            cell = entry.cell
            model = entry.algorithm + (f", k={cell.k}" if several_k and cell.k else "")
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
        return self.panels(title, panels, draw, caption, height=2.3)
