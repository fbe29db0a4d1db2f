"""The figures that a config can list."""

from kmx.analysis.views import views_in

FIGURES = views_in(
    __name__,
    "figure",
    bars=["Bars"],
    clusters=["PcaFigure", "ProfileFigure", "Silhouettes", "CenterImages", "CenterDistances"],
    convergence=["Convergence"],
    critical_difference=["CriticalDifference"],
    curves=["Densities", "Trajectories"],
    links=["Dendrogram", "Graph"],
    repeats=["Distribution", "PerRepeat"],
    sweeps=["Sweep", "Heatmap"],
)
