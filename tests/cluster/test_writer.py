import threading

import pytest

from resettle.cluster import writer as module
from resettle.cluster.client.api import ApiError
from resettle.cluster.writer import Writer


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0.001)
    monkeypatch.setattr(module, "_PATIENCE", 60)
    monkeypatch.setattr(module, "_HURRIED_PATIENCE", 0)


def written(*writes, is_hurried=False):
    """Each write is a name and the statuses that it is answered with. Gives what was sent, and the failures."""
    sent, failures = [], []
    writer = Writer(lambda error: failures.append(str(error)))

    def send(name, statuses):
        sent.append(name)
        status = statuses.pop(0) if len(statuses) > 1 else statuses[0]
        if status >= 300:
            raise ApiError(f"{name}: {status}", status)

    for number, (key, statuses) in enumerate(writes):
        writer.submit(lambda name=f"{key}{number}", statuses=statuses: send(name, statuses))
    thread = threading.Thread(target=writer.run)
    thread.start()
    writer.close(lambda: is_hurried)
    thread.join()
    return sent, failures


def test_an_outage_is_tried_again_behind_the_others_and_a_refusal_is_not():
    assert written(("a", [503, 200]), ("b", [403]), ("c", [200])) == (["a0", "b1", "c2", "a0"], ["b1: 403"])


def test_a_fault_in_one_write_is_reported_and_the_rest_go_on():
    sent, [failure] = written(("a", ["no number"]), ("b", [200]))
    assert (sent, failure.partition(": '")[0]) == (["a0", "b1"], "A fault in resettle: TypeError")


def test_what_is_left_at_the_end_is_reported():
    assert len(written(("a", [503]), is_hurried=True)[1]) == 1


def test_the_queue_is_bounded():
    sent, failures = written(*((f"{n}-", [200]) for n in range(5001)))
    assert (len(sent), failures) == (5000, ["Too many writes are waiting for the API server."])
