import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import workbench as wb


def snapshots(covariance, r, count=40_000):
    white = np.random.default_rng(0).normal(size=(count, len(covariance), 2)) @ [1, 1j] / 2**0.5
    return lfilter([np.sqrt(1 - r**2)], [1, -r], white, axis=0) @ np.linalg.cholesky(covariance).T


def test_a_linear_array(scene):
    built = wb.Scene.linear_array(3, interferers={30: 10 * np.log10(4)}, r=0.5)
    assert built.covariance == pytest.approx(scene["covariance"])
    direct = wb.LMSNetwork(**scene, step=1e-3, r=0.5).correlation(1)
    assert built.network(1e-3).correlation(1) == pytest.approx(direct)


def test_the_pattern_keeps_the_signal_and_nulls_the_interferers():
    built = wb.Scene.linear_array(8, angle=10, interferers=[(-40, 30), (35, 30)])
    wanted, *unwanted, mirror = built.pattern([10, -40, 35, 40])
    assert wanted == pytest.approx(0, abs=1e-9)
    assert max(unwanted) < -70 < mirror


def test_snapshots_give_back_their_scene():
    built = wb.Scene.linear_array(4, angle=20, interferers=[(-30, 10)])
    z = snapshots(built.covariance, r=0.6)
    found = wb.Scene.from_snapshots(z, angle=20)
    assert found.r == pytest.approx(0.6, abs=0.01)
    assert found.weights == pytest.approx(built.weights, abs=0.02)
    frame = pd.DataFrame(z, columns=list("abcd"))[list("dbac")]
    shuffled = wb.Scene.from_snapshots(frame, pd.Series(built.steering, index=list("abcd")))
    assert shuffled.network(1e-3).correlation(1) == pytest.approx(
        found.network(1e-3).correlation(1)
    )


def test_snapshots_with_two_bandwidths_need_an_explicit_r():
    z = np.hstack([snapshots(np.eye(1), 0.9), snapshots(np.eye(2), 0)[::-1]])
    found = wb.Scene.from_snapshots(z, [1, 1, 1])
    with pytest.raises(wb.InputError, match="give r="):
        found.network(1e-3)
    assert found.network(1e-3, r=0.3).correlation().shape == (1, 1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: wb.Scene.linear_array(4, angle=120), "degrees from broadside"),
        (lambda: wb.Scene.linear_array(4, interferers=[30, 20]), "pairs"),
        (lambda: wb.Scene.from_snapshots(np.ones((3, 50)), angle=0), "more rows than columns"),
        (lambda: wb.Scene.from_snapshots(np.ones((50, 3)), angle=0), "not positive definite"),
        (lambda: wb.Scene.from_snapshots(np.ones((50, 3))), "either"),
    ],
)
def test_bad_scenes_are_named(build, message):
    with pytest.raises(wb.InputError, match=message):
        build()


def test_plots_draw_on_the_given_axes():
    built = wb.Scene.linear_array(4, interferers=[(30, 10)], r=0.3)
    net = built.network(1e-3, layers=2)
    figure, axes = plt.subplots(4)
    plots = built.plot_pattern, net.plot_pattern, net.tradeoff().plot, net.compare(steps=1000).plot
    for plot, ax in zip(plots, axes, strict=True):
        assert plot(ax) is figure
        assert all([ax.get_xlabel(), ax.get_ylabel(), ax.lines])
    figure.canvas.draw()
    plt.close(figure)
