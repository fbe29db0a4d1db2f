from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import silhouette_score

from kmx.analysis.grid import Grid
from kmx.analysis.grouping import SAMPLE_ROWS, Grouping
from kmx.analysis.views import parse_view
from kmx.core.errors import InputError, Refused
from kmx.data.dataset import Dataset
from kmx.experiment.run import run_in_memory
from kmx.report import style
from kmx.report.drawing import Picture, draw
from kmx.report.figures import FIGURES
from kmx.report.figures.clusters import CenterImages, PcaFigure, ProfileFigure, Silhouettes
from tests.analysis import made_up

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
RGB_TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


@pytest.fixture(scope="module")
def results():
    algorithms = ["kmeans", "kmeans++", {"name": "khm", "sweep": {"p": [3, 2]}}, "wkmeans"]
    return run_in_memory({"dataset": "iris", "algorithms": algorithms, "k": [2, 3], "repeats": 5})


def panels(results, view, where, **options):
    view = parse_view({"view": view, "where": where, **options}, FIGURES)
    [picture] = view.pictures(view.grid(results))
    return picture.paint().axes


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


def cell(results, algorithm, k, **settings):
    wanted = (algorithm, k, settings)
    return next(c for c in results.study.cells if (c.algorithm, c.k, c.settings) == wanted)


def values(results, metric, *at, **settings):
    return results.trials(cell(results, *at, **settings)).values(metric)


def blobs(rows, k, columns=3):
    rng = np.random.default_rng(0)
    labels = (np.arange(rows) % k).astype(np.int32)
    X = rng.normal(size=(rows, columns)) + 4 * rng.normal(size=(k, columns))[labels]
    return Grouping(Dataset(X, [f"x{q}" for q in range(columns)]), labels)


def test_per_repeat_and_distribution_draw_every_trial(results):
    expected = values(results, "ari", "kmeans", 3).tolist()
    where = {"algorithm": "kmeans", "k": 3}
    [axes] = panels(results, "per_repeat", where, metric="ari")
    assert lines(axes)["kmeans"].get_ydata().tolist() == expected
    [axes] = panels(results, "distribution", where, metric="ari")
    assert axes.lines[0].get_xdata().tolist() == expected


def test_a_sweep_is_in_numeric_order_beside_the_algorithms_that_lack_it(results):
    [axes] = panels(results, "sweep", {"k": 3}, x="p")
    x, y = lines(axes)["khm"].get_data()
    assert x.tolist() == [2, 3]
    assert y.tolist() == [values(results, "sse", "khm", 3, p=p).mean() for p in (2, 3)]
    assert set(lines(axes)["kmeans"].get_ydata()) == {values(results, "sse", "kmeans", 3).mean()}


def test_convergence_ends_at_the_mean_sse_unless_objectives_differ(results):
    [axes] = panels(results, "convergence", {"k": 3, "algorithm": ["kmeans", "kmeans++"]})
    assert axes.get_ylabel() == "sse"
    final = values(results, "sse", "kmeans", 3).mean()
    assert lines(axes)["kmeans"].get_ydata()[-1] == pytest.approx(final)
    [axes] = panels(results, "convergence", {"k": 3}, x="evaluations")
    assert {line.get_ydata()[-1] for line in axes.lines} == {1}


def test_bars_show_means_and_outputs(results):
    [axes] = panels(results, "bars", {"k": 3, "algorithm": ["kmeans", "wkmeans"]}, metric="ari")
    expected = [values(results, "ari", name, 3).mean() for name in ("kmeans", "wkmeans")]
    assert [bar.get_width() for bar in axes.patches] == pytest.approx(expected)
    [axes] = panels(results, "bars", {"k": 3}, output="weights")
    tops = [bar.get_height() for bar in axes.patches]
    assert tops == results.outputs(cell(results, "wkmeans", 3))["weights"].tolist()


def test_an_algorithm_keeps_its_colour_in_every_figure(results):
    [alone] = panels(results, "per_repeat", {"k": 3, "algorithm": "wkmeans"})
    [among] = panels(results, "convergence", {"k": 3})
    assert lines(alone)["wkmeans"].get_color() == lines(among)["wkmeans"].get_color()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"view": "sweep", "x": "q"}, "'q' is not swept"),
        ({"view": "distribution", "metric": "nmi"}, "add it to `metrics:`"),
        ({"view": "bars", "metric": "sse", "output": "weights"}, "not both"),
        ("silhouette", "Did you mean 'silhouettes'"),
    ],
)
def test_a_faulty_figure_is_refused_before_any_trial(results, entry, message):
    with pytest.raises(InputError, match=message):
        parse_view(entry, FIGURES).check(results.study)


def test_silhouettes_have_scikit_learns_mean():
    grouping = blobs(90, 4)
    [picture] = Silhouettes().of([grouping])
    expected = silhouette_score(grouping.data.X, grouping.labels)
    assert picture.paint().axes[0].lines[0].get_xdata()[0] == pytest.approx(expected)


def test_a_profile_in_mixed_units_is_in_standard_deviations():
    grouping = blobs(60, 2)
    X = grouping.data.values
    X[:, 0] *= 1000
    [picture] = ProfileFigure().of([grouping])
    expected = (X[grouping.labels == 1].mean(axis=0) - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    assert lines(picture.paint().axes[0])["cluster 2"].get_ydata() == pytest.approx(expected)


def test_26_clusters_each_get_a_look_and_a_number_even_one_that_the_sample_misses():
    grouping = blobs(40 * SAMPLE_ROWS, 25)
    grouping.labels[1234] = 25
    [picture] = PcaFigure().of([grouping])
    [axes] = picture.paint().axes
    assert len(axes.lines) == 26
    assert sorted(int(text.get_text()) for text in axes.texts) == list(range(1, 27))
    assert sum(len(line.get_xdata()) for line in axes.lines) == SAMPLE_ROWS + 1
    assert "sample of 5,000 of the 200,000 rows" in picture.caption


def test_centres_become_upright_images():
    pixels = np.arange(12, dtype=np.uint8).reshape(2, 6)
    data = Dataset(pixels, list("abcdef"), divisor=255.0, image_shape=[2, 3])
    [picture] = CenterImages().of([Grouping(data, np.array([1, 0], np.int32))])
    sheet = picture.paint().axes[0].images[0].get_array()
    assert sheet[:2, :3].filled() * 255 == pytest.approx(pixels[1].reshape(2, 3))


@pytest.mark.parametrize(
    ("view", "grouping", "reason"),
    [
        (PcaFigure, blobs(9, 2, columns=1), "two columns"),
        (Silhouettes, blobs(9, 1), "two clusters"),
        (CenterImages, blobs(9, 2), "not grey images"),
    ],
)
def test_a_figure_with_nothing_to_show_says_why(view, grouping, reason):
    with pytest.raises(Refused, match=reason):
        list(view().of([grouping]))


@pytest.mark.parametrize("vision", VISION)
def test_colours_stay_apart_for_colour_blind_readers(vision):
    rgb = np.array([list(bytes.fromhex(color[1:])) for color in style.COLORS]) / 255
    seen = np.clip(((rgb + 0.055) / 1.055) ** 2.4 @ np.transpose(VISION[vision]), 0, 1)
    x, y, z = np.cbrt(RGB_TO_XYZ @ seen.T)
    lab = np.c_[116 * y, 500 * (x - y), 200 * (y - z)]
    # About 2.3 is just noticeable in CIELAB.
    assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 10


def test_labels_are_never_read_as_mathematics_nor_hidden():
    figure, [axes] = style.new_figure()
    names = [r"$\frac{$", "_first"]
    for name in names:
        axes.semilogy([1, 1000], label=name)
    style.add_legend(figure)
    drawing = draw(Picture("", lambda: figure), pdf=True)
    assert drawing.png.startswith(b"\x89PNG")
    assert drawing.pdf.startswith(b"%PDF")
    assert [text.get_text().strip() for text in figure.legends[0].get_texts()] == names
    assert {"1", "10", "100", "1000"} <= {text.get_text() for text in axes.get_yticklabels()}


def test_convergence_leaves_out_a_start_that_dwarfs_the_rest():
    results = run_in_memory({"dataset": "iris", "algorithm": "de-kmeans", "repeats": 2})
    [axes] = panels(results, "convergence", {})
    start, *later = axes.lines[0].get_ydata()
    low, high = axes.get_ylim()
    assert low < min(later) < max(later) < high < start


def test_convergence_shows_a_result_without_steps_as_a_level_line():
    results = run_in_memory({"dataset": "iris", "algorithms": ["kmeans", "linkage"], "repeats": 2})
    [axes] = panels(results, "convergence", {})
    assert lines(axes)["linkage"].get_ydata() == pytest.approx([79.445375] * 2)
    assert axes.get_xlim()[1] < 30


def test_convergence_does_not_blame_the_method_for_trials_that_did_not_run():
    results = made_up.made_up(made_up.cell("a", sse=["missing"] * 2))
    with pytest.raises(Refused, match="a on iris has no result: it has not been run"):
        FIGURES["convergence"]().pictures(Grid.of(results))


def test_sparse_rows_are_drawn_as_dense_ones_are():
    dense = blobs(90, 4, columns=6)
    dense.data.values[np.abs(dense.data.values) < 2] = 0
    sparse = Grouping(Dataset(csr_array(dense.data.values), dense.data.columns), dense.labels)
    for view in (PcaFigure, ProfileFigure, Silhouettes, FIGURES["center_distances"]):
        first, second = (next(view().of([each])).paint().axes[0] for each in (dense, sparse))
        for a, b in zip(first.lines, second.lines, strict=True):
            np.testing.assert_allclose(a.get_xydata(), b.get_xydata(), atol=1e-4)


def test_a_figure_takes_a_width_labels_and_a_highlight(results):
    options = {"width": 3.4, "ylabel": "SSE", "highlight": "kmeans++", "x": "k"}
    [axes] = panels(results, "sweep", {}, **options)
    assert (axes.figure.get_figwidth(), axes.get_ylabel(), axes.get_xlabel()) == (3.4, "SSE", "k")
    assert max(axes.lines, key=lambda line: line.get_linewidth()).get_label() == "kmeans++"
    bold = [t.get_text() for t in axes.figure.legends[0].texts if t.get_fontweight() == "bold"]
    assert bold == [" kmeans++"]
    with pytest.raises(InputError, match="Did you mean 'khm"):
        parse_view({"view": "sweep", "highlight": "khm (p=4)"}, FIGURES).check(results.study)


def test_a_heat_map_has_the_means_along_two_keys(results):
    axes, _ = panels(results, "heatmap", {}, x="p", y="k", metric="sse")
    means = [
        [results.trials(cell(results, "khm", k, p=p)).values("sse").mean() for p in (2, 3)]
        for k in (2, 3)
    ]
    np.testing.assert_allclose(axes.collections[0].get_array(), means)
    with pytest.raises(Refused, match="two swept keys"):
        panels(results, "heatmap", {"algorithm": "kmeans"})


def test_powers_of_ten_do_not_touch_in_a_narrow_panel():
    figure, [axes, *_] = style.new_figure(3)
    axes.set(xscale="log", xlim=(3.5e4, 2.4e6))
    draw(Picture("", lambda: figure))
    labels = [t for t in axes.get_xticklabels() if 3.5e4 <= t.get_position()[0] <= 2.4e6]
    boxes = [label.get_window_extent().padded(3) for label in labels]
    assert len(boxes) > 1 and not any(a.overlaps(b) for a, b in pairwise(boxes))
