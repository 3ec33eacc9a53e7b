import pytest

from tests.advice.advice_for import found, one

UNEVEN = {"at": ["a1", "a2", "b1"]}
SOFT = {"spread": [{"over": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]}


@pytest.mark.parametrize("web", [{}, SOFT, {"apart": "host"}])
def test_it_names_the_preset_that_mends_it(web):
    finding = one("UnevenZones", {"web": UNEVEN | web})
    assert finding.object == "default/Deployment/web"
    assert finding.message == "Its replicas are uneven over zones: 2 in a, 1 in b and 0 in c."
    assert finding.fix.endswith("resettle plan --preset zone-came-back")


@pytest.mark.parametrize(
    ("web", "given"),
    [
        ({"at": ["a1", "b1"]}, {}),
        ({"at": ["a1", "a2", "a2", "b1"], "volume": "zone"}, {}),
        ({"kind": "Job"}, {}),
        ({"prefers": {"zone": "a"}}, {}),
        ({"spread": [{"over": "zone", "maxSkew": 2, "whenUnsatisfiable": "ScheduleAnyway"}]}, {}),
        ({}, {"moved": ["web-0"]}),
        ({}, {"strategies": {"replicaSpread": {}}}),
        (SOFT, {"strategies": {"topologySpread": {"soft": True}}}),
    ],
)
def test_not_where_the_preset_would_do_nothing_or_this_policy_acts(web, given):
    assert found("UnevenZones", {"web": UNEVEN | web}, **given) == []
