from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from pydantic import Field

from kmx.report import style
from kmx.report.drawing import Picture
from kmx.report.figure_view import FigureView
from kmx.store.records import Cell
from kmx.store.results import Results


class Densities(FigureView):
    """The Gaussian, Laplace and Cauchy densities: candidates for a random mutation factor."""

    scale: float = Field(0.5, gt=0, description="The scale of all three.")

    def pictures(self, results: Results, cells: list[Cell]) -> Iterator[Picture]:
        z = np.linspace(-6, 6, 601)
        densities = {
            "Gaussian": np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi),
            "Laplace": np.exp(-abs(z)) / 2,
            "Cauchy": 1 / (np.pi * (1 + z**2)),
        }

        def draw(axes: Axes, axis_scale: str) -> None:
            for number, (name, density) in enumerate(densities.items()):
                axes.plot(
                    z * self.scale, density / self.scale, label=name, **style.Series(number).line
                )
            axes.set(xlabel="mutation factor F", ylabel="density", yscale=axis_scale)
            axes.set_ylim(1e-4 / self.scale, 0.55 / self.scale)

        caption = [
            f"Each has location 0 and scale {self.scale:g}. These are formulas, not results."
        ]
        panels = [("Peaks", "linear"), ("Tails", "log")]
        return self.panels("Densities of the mutation factor", panels, draw, caption)


VIEW = Densities
