"""Two electors on the real Lease, with clocks that the test moves."""

import random

import pytest

from resettle.cluster.client.api import Api
from resettle.cluster.resources.lease import Leases
from resettle.errors import ClusterError
from resettle.operator.election import Elector
from tests.support import faults

LEASE = "/apis/coordination.k8s.io/v1/namespaces/default/leases/resettle"


class Pair:
    """The second one's clock is far from the first one's."""

    def __init__(self, kubeconfig):
        self.now = 0.0
        leases = Leases(Api.connect(str(kubeconfig), None), "default", timeout=30)
        self.first = Elector(leases, "first", 15, lambda: self.now)
        self.second = Elector(leases, "second", 15, lambda: self.now + 1e6)

    def step(self, elector, at):
        self.now = at
        elector.step()
        return self.first.term(), self.second.term()


@pytest.fixture
def pair(proxy):
    return Pair(proxy.kubeconfig)


def test_a_silent_leader_counts_itself_out_before_the_standby_takes_over(pair, plane):
    assert pair.step(pair.first, 0) == (1, None)
    assert pair.step(pair.second, 0) == (1, None)
    assert pair.step(pair.second, 10) == (None, None)
    assert pair.step(pair.second, 14.9) == (None, None)
    assert pair.step(pair.second, 15) == (None, 1)
    assert pair.step(pair.first, 16) == (None, 1)
    assert plane.call("GET", LEASE)["spec"]["holderIdentity"] == "second"

    pair.second.release()
    assert pair.step(pair.first, 17) == (2, None)

    plane.call("DELETE", LEASE)
    assert pair.step(pair.first, 18) == (2, None)
    assert pair.step(pair.second, 18) == (2, None)
    plane.call("DELETE", LEASE)
    assert pair.step(pair.second, 19) == (2, None)


def test_two_never_lead_at_once_whatever_becomes_of_their_requests(pair, proxy):
    dice, led = random.Random(1), set()

    def slow(_):
        pair.now += dice.choice([1, 8, 20])

    troubles = [faults.reset(), faults.drop_answer(), faults.before(slow), faults.after(slow)]
    for _ in range(150):
        proxy.rules.clear()
        if dice.random() < 0.3:
            proxy.on("PUT", "/leases/", dice.choice(troubles))
        elector = dice.choice([pair.first, pair.second])
        try:
            pair.step(elector, pair.now + dice.choice([0, 1, 2, 6, 12]))
        except ClusterError:
            assert proxy.rules
        led.add((bool(pair.first.term()), bool(pair.second.term())))
    assert led == {(True, False), (False, True), (False, False)}
