import numpy as np
import pytest

from orbway.world._conditioning import breach_pits, fill_gaps

Y, X = np.mgrid[:21, :40]
NOWHERE = np.zeros(X.shape, bool)
CHANNEL = np.where(Y == 10, 0, 4) - 0.01 * X


def breached(ground, solid=NOWHERE, outlets=NOWHERE):
    return breach_pits(ground, solid, outlets, True)


def held(ground):
    """The depths that pits hold, by scikit-image."""
    seed = np.pad(np.full(ground[1:-1, 1:-1].shape, ground.max()), 1, constant_values=ground.min())
    reconstruction = pytest.importorskip("skimage.morphology").reconstruction
    return (
        reconstruction(np.maximum(seed, ground), ground, "erosion", np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]]))
        - ground
    )


@pytest.mark.parametrize(
    "ground", [CHANNEL, -CHANNEL, CHANNEL.T, 0.3 * X - 0.1 * Y], ids=["bed", "dyke", "turned", "plane"]
)
@pytest.mark.parametrize("gap", [np.s_[10, 10], np.s_[10, 9:12], np.s_[9:12, 9:12]], ids=["pixel", "row", "block"])
def test_a_gap_takes_up_the_channel_or_the_dyke_that_runs_through_it(ground, gap):
    gapped = ground.copy()
    gapped[gap] = np.nan
    heights, is_wide = fill_gaps(gapped)
    along = np.s_[:, 10] if ground.shape != X.shape else np.s_[10]
    assert heights[along] == pytest.approx(ground[along])
    assert not (is_wide | np.isnan(heights)).any()


def test_a_seam_is_filled_and_the_outside_is_not():
    ground = np.where((X == 20) | (X + Y < 6) | ((X == 39) & (Y == 10)), np.nan, CHANNEL)
    heights = fill_gaps(ground).heights
    assert heights[10, 20] == pytest.approx(CHANNEL[10, 20])
    assert not np.isnan(heights[1:-1, 20]).any()
    assert np.array_equal(heights[:, X[0] != 20], ground[:, X[0] != 20], equal_nan=True)


def test_a_wide_gap_is_told_apart():
    lake = np.hypot(X - 20, Y - 10) < 6
    heights, is_wide = fill_gaps(np.where(lake, np.nan, 0.1 * X))
    assert heights == pytest.approx(0.1 * X)
    assert is_wide[10, 20]
    assert not is_wide[~lake].any()


@pytest.mark.parametrize("seed", range(12))
def test_a_gorge_that_is_narrower_than_its_cells_drains(seed):
    rng = np.random.default_rng(seed)
    ground = 20 * np.abs(Y - 10 - 4 * np.sin(X / 5 + rng.uniform(0, 6))) - X + rng.uniform(0, 2, X.shape)
    heights, pits = breached(ground)
    assert held(ground).max() > 3
    assert pits > 0 == held(heights).max()
    assert (heights <= ground).all()


@pytest.mark.parametrize(
    "ground",
    [
        0.2 * np.abs(Y - 10) - 0.02 * X + np.where(X == 20, np.maximum(1.5 - 0.2 * np.abs(Y - 10), 0), 0),
        np.where(np.maximum(np.abs(X - 20), np.abs(Y - 10)) == 6, 2, -0.001 * X),
        np.minimum(np.hypot(X - 20, Y - 10), 5) - 0.05 * X,
    ],
    ids=["embankment", "polder", "quarry"],
)
def test_true_basins_stay(ground):
    ground = ground + np.random.default_rng(0).uniform(0, 0.02, X.shape)
    assert held(breached(ground)[0]).sum() == pytest.approx(held(ground).sum(), rel=0.02)


def test_no_breach_goes_through_a_building_or_out_of_a_pit_that_is_drained():
    sill = (X == 20) & (Y == 10)
    ground = CHANNEL + sill
    assert breached(ground)[1] == 1
    assert breached(ground, solid=sill)[1] == 0 == breached(ground, outlets=np.roll(sill, -1))[1]
