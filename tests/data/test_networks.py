import numpy as np
import pytest

from inlier_data.networks import FAULTS, make_network


def test_a_seed_gives_one_network_and_only_wrong_cells_differ_from_the_clean_ones():
    one, again, other = (make_network(faults=FAULTS, outlier_ratio=0.1, seed=s) for s in (0, 0, 1))
    assert one.table.equals(again.table) and not one.table.equals(other.table)
    assert np.array_equal(one.is_wrong, (one.table != one.clean) & one.table.notna())
    assert {injection.kind for injection in one.injections} == set(FAULTS)


@pytest.mark.parametrize("shared", [0.0, 0.5, 0.95])
def test_sensors_of_one_factor_correlate_by_what_they_share(shared):
    table = make_network(2, 20_000, shared, noise=0, rank=1).table
    assert table.corr().iloc[0, 1] == pytest.approx(shared, abs=0.06)


def test_a_storm_is_true_and_a_stretch_outside_the_table_is_refused():
    calm = make_network()
    stormy = calm.spoiled("storm", 0, 100, 130)
    assert not stormy.is_wrong.any() and ((stormy.truth - calm.truth).max(axis=0) > 8).all()
    with pytest.raises(ValueError, match="not in the table"):
        calm.spoiled("offset", 0, 700, 800)
