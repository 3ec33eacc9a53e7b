"""Which failures may pass, and for how long they are waited out."""

import pytest

from resettle.cluster.client.failures import ApiError, Unreachable
from resettle.cluster.client.retries import Outage, Retry, how_to_retry


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [((408, 429, 500, 503), Retry.AS_IS), ((401, 409, 410), Retry.AFRESH), ((400, 403, 404, 422), Retry.NEVER)],
)
def test_each_status_has_one_meaning(statuses, expected):
    assert {how_to_retry(ApiError("", status)) for status in statuses} == {expected}


def test_an_untrusted_certificate_is_not_asked_again_as_it_is():
    assert [how_to_retry(Unreachable("", lasting=lasting)) for lasting in (False, True)] == [Retry.AS_IS, Retry.AFRESH]


def test_a_server_may_refuse_for_five_seconds_each_time_that_it_comes_back():
    outage = Outage(100)
    failures = [(0, False), (3, False), (4, True), (60, False), (65, False), (97, True), (98, False)]
    assert [outage.seconds_left(now, transient=transient) for now, transient in failures] == [5, 2, 96, 5, 0, 3, 2]
