import pytest

from tests.agreement.chances import measure


@pytest.mark.slow
def test_moves_land_well_about_as_often_as_their_chance_says(plane, tmp_path):
    # The chance is a mean over the scheduler's starting points, and a short run meets only some of them.
    found = measure(plane, tmp_path, 300, "batch", "spot", moves=140, seed=0)
    chance = sum(chance for chance, _ in found) / len(found)
    landed_well = 100 * sum(helped for _, helped in found) / len(found)
    # A workload's second pod stays if it might join the first.
    assert len(found) >= 70
    assert 60 < chance < 90
    assert landed_well == pytest.approx(chance, abs=10)
