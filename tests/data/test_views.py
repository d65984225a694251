import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inlier_data.views import CASES, NOISE_KINDS, Noise, corrupt, make_views


@pytest.mark.parametrize("kind", NOISE_KINDS)
def test_the_stated_variance_is_the_noises_mean_square(kind):
    view = make_views([Noise(kind, ratio=0.2)], 400).views[0]
    seen = np.isfinite(view.observed)
    standardised = (view.observed - view.clean)[seen] ** 2 / view.variance[seen]
    assert standardised.mean() == pytest.approx(1, abs=0.03)
    assert_array_equal(np.isinf(view.variance), ~seen)
    hit = ~seen if kind == "missing" else view.is_outlier
    assert hit.mean() == pytest.approx(0 if kind == "gaussian" else 0.2, abs=0.01)


@pytest.mark.parametrize(
    "noise", [*(Noise(kind, missing=0.2) for kind in NOISE_KINDS), CASES["same mixture"][0]]
)
def test_the_true_density_matches_the_errors_drawn(noise):
    view = make_views([noise], 400).views[0]
    errors = np.sort((view.observed - view.clean)[np.isfinite(view.observed)])
    grid = np.linspace(-30, 30, 60_001)
    cumulative = view.density(grid).cumsum() * (grid[1] - grid[0])
    assert_allclose(cumulative, np.searchsorted(errors, grid) / len(errors), atol=0.012)


def test_the_signal_has_the_asked_rank_and_widths():
    data = make_views([Noise()] * 3, 50, [7, 2, 30], rank=4)
    assert [view.shape for view in data.observed] == [(50, 7), (50, 2), (50, 30)]
    assert np.linalg.matrix_rank(np.hstack(data.clean)) == 4
    assert not np.any(make_views([Noise()], rank=0).clean)


def test_changing_one_view_leaves_the_others_alone():
    first = make_views([Noise("sparse"), Noise("mixture")], seed=3)
    second = make_views([Noise("block"), Noise("mixture"), Noise()], seed=3)
    assert_array_equal(first.observed[1], second.observed[1])
    assert_array_equal(first.clean[0], second.clean[0])
    assert not np.array_equal(first.clean[0], make_views([Noise()], seed=4).clean[0])


def test_a_block_is_a_run_of_features_in_every_second_sample():
    hit = make_views(CASES["block"]).views[0].is_outlier
    assert_array_equal(hit.sum(axis=1), [0, 30] * 100)
    assert all(np.ptp(np.flatnonzero(row)) == 29 for row in hit[1::2])


def test_a_block_in_an_image_is_a_square_across_all_colours():
    images = np.full((4, 32, 32, 3), 128, np.uint8)
    noise = Noise("salt-and-pepper-block", 0, ratio=144 / 2048)
    view = corrupt(images, noise, value_range=(0, 255))
    rows, columns, _ = np.nonzero(view.is_outlier[1])
    assert (np.ptp(rows), np.ptp(columns), len(rows)) == (11, 11, 144 * 3)
    assert set(np.unique(view.observed)) == {0, 128, 255}


@pytest.mark.parametrize("ratio", [0, 0.5, 1])
def test_blocks_reach_any_ratio(ratio):
    view = corrupt(np.zeros((100, 100)), Noise("block", ratio=ratio))
    assert view.is_outlier.mean() == pytest.approx(ratio, abs=0.01)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Noise("pink"), "'pink'"),
        (lambda: Noise(ratio=20), "ratio is 20"),
        (lambda: Noise(strength=-1), "strength is -1"),
        (lambda: make_views([Noise()], 10, [3, 4]), "1 noises and 2 widths"),
        (lambda: make_views([Noise()], 0), "0 samples"),
        (lambda: corrupt([1.0, 2.0], Noise()), r"shape \(2,\)"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def table_of(kind, **settings):
    return make_views([Noise(kind, **settings)], 200, 30).views[0]


def test_counts_are_poisson_about_their_clean_rate():
    view = table_of("counts", amplitude=2)
    assert (view.observed == np.rint(view.observed)).all() and not view.is_outlier.any()
    assert np.mean((view.observed - view.clean) ** 2 / view.variance) == pytest.approx(1, abs=0.1)


def test_zeros_take_their_share_of_every_feature():
    view = table_of("zeros", ratio=0.7)
    assert np.abs((view.observed == 0).mean(axis=0) - 0.7).max() < 0.05
    assert view.observed.min() == view.clean.min() == 0 and not view.is_outlier.any()


def test_a_subgroup_is_part_of_the_truth():
    view, plain = table_of("subgroup", ratio=0.1), table_of("gaussian")
    assert (view.subgroup.any(axis=1).sum(), view.subgroup.any(axis=0).sum()) == (20, 2)
    assert np.array_equal(view.clean - plain.clean > 3, view.subgroup)
    assert np.abs(view.observed - view.clean).max() < 0.6 and not view.is_outlier.any()


def test_a_failed_sample_and_a_swap_spoil_whole_rows():
    plain, failed, swapped = (table_of(kind) for kind in ("gaussian", "failed-sample", "swap"))
    (row,), pair = (np.flatnonzero(view.is_outlier.all(axis=1)) for view in (failed, swapped))
    assert (failed.observed[row] == failed.clean.min()).all()
    assert np.array_equal(swapped.observed[pair], plain.observed[pair[::-1]])
    for view in (failed, swapped):
        assert np.array_equal(view.observed != plain.observed, view.is_outlier)
