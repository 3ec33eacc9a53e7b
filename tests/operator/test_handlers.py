"""kopf carries the operator: its watch connects as every other request does, and its failures interrupt nothing."""

import asyncio
import json
import socket
import socketserver
import threading
from contextlib import suppress
from types import SimpleNamespace

import aiohttp
import pytest

from resettle.cluster.client.aiohttp_session import open_session
from resettle.cluster.client.api import Api
from resettle.operator.handlers import keep_policy
from resettle.operator.policies import Policies
from tests.operator.harness import EVICTION, LEASE, POLICIES, assert_finished_safely, retiring
from tests.support import faults
from tests.support.processes import until


def kubeconfig(plane, tmp_path, cluster=None, user=None):
    config = json.loads(plane.kubeconfig("admin").read_text())
    config["clusters"][0]["cluster"] |= cluster or {}
    config["users"][0]["user"] |= user or {}
    (tmp_path / "config").write_text(json.dumps(config))
    return tmp_path / "config"


def who_is_kopf(path):
    async def ask():
        api = Api.connect(path)
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        async with open_session(api.login()) as session:
            response = await session.post(f"{api.url}/apis/authentication.k8s.io/v1/selfsubjectreviews", json=review)
            return (await response.json())["status"]["userInfo"]

    return asyncio.run(ask())


def test_kopf_impersonates_as_the_kubeconfig_says(plane, tmp_path):
    found = who_is_kopf(kubeconfig(plane, tmp_path, user={"as": "viewer", "as-groups": ["a", "b"]}))
    assert found == {"username": "viewer", "groups": ["a", "b", "system:authenticated"]}


def test_kopf_checks_the_certificate_against_tls_server_name(plane, tmp_path):
    with pytest.raises(aiohttp.ClientConnectorCertificateError, match="not valid for 'other'"):
        who_is_kopf(kubeconfig(plane, tmp_path, cluster={"tls-server-name": "other"}))


def pipe(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_kopf_goes_through_proxy_url(plane, tmp_path, scheme):
    tunnels = []

    class Tunnel(socketserver.BaseRequestHandler):
        """Leads to the test's API server, whatever it is asked for."""

        def handle(self):
            if scheme == "socks5":
                self.request.recv(1024)
                self.request.sendall(b"\5\0")
            tunnels.append(self.request.recv(1024))
            self.request.sendall(b"\5\0\0\1" + bytes(6) if scheme == "socks5" else b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", plane.port)) as server:
                threading.Thread(target=pipe, args=[self.request, server], daemon=True).start()
                pipe(server, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        cluster = {"proxy-url": f"{scheme}://127.0.0.1:{proxy.server_address[1]}"}
        assert who_is_kopf(kubeconfig(plane, tmp_path, cluster, {"as": "viewer"}))["username"] == "viewer"
        proxy.shutdown()
    assert len(tunnels) == 1


def test_an_event_alone_brings_a_policy(site, proxy, plane):
    site.install().start(via=proxy).wait_leading()
    until(lambda: proxy.watches("deschedulerpolicies"), "the watch on policies")
    proxy.on("GET", "/deschedulerpolicies$", faults.respond(200, {"items": []}), times=None)
    site.add_policy(suspend=True)

    def is_read():
        site.request_run()  # A new event, in case an empty list has just come between.
        return site.status().get("observedGeneration")

    assert until(is_read, "the policy to be read") == 1


def test_no_policy_overtakes_an_earlier_one_that_takes_longer_to_read(site, proxy):
    operator = site.install().start(via=proxy).wait_leading()
    until(lambda: proxy.watches("deschedulerpolicies"), "the watch on policies")
    many = [f"team-{number}" for number in range(20_000)]
    site.add_policy("p0", suspend=True, scope={"namespaces": {"exclude": many}})
    site.add_policy("p1", suspend=True)

    until(lambda: len(operator.said("Read generation")) == 2, "both policies to be read")
    assert [line["policy"] for line in operator.said("Read generation")] == ["p0", "p1"]


def test_policies_are_kept_in_the_order_of_their_names(site, plane):
    site.install()
    policies = Policies(Api.connect(plane.kubeconfig("admin")))
    for name in ("b", "c", "a"):
        policies.observe(site.add_policy(name))
    assert list(policies.known) == ["a", "b", "c"]


def test_a_late_event_undoes_nothing_newer(site, plane):
    first = site.install().add_policy(historyLimit=1)
    edited = site.edit(historyLimit=2)
    policies = Policies(Api.connect(plane.kubeconfig("admin")))

    def send(kind, body):
        asyncio.run(keep_policy(event={"type": kind, "object": body}, memo=SimpleNamespace(policies=policies)))
        return {name: parsed.policy.spec.history_limit for name, parsed in policies.known.items()}

    assert send("MODIFIED", edited) == send("ADDED", first) == {"case": 2}
    plane.call("DELETE", f"{POLICIES}/case")
    namesake = site.add_policy(historyLimit=3)
    policies.list_again()
    assert send("MODIFIED", edited) == send("DELETED", edited) == {"case": 3}
    assert send("DELETED", namesake) == {}


def test_a_slow_list_holds_up_no_read_and_undoes_none(site, proxy, plane):
    site.install()
    for name in ("edited", "deleted"):
        site.add_policy(name, historyLimit=1)
    policies = Policies(Api.connect(plane.kubeconfig("admin", server=proxy.url)))
    policies.list_again()

    def change_meanwhile(_):
        site.edit("edited", historyLimit=2)
        plane.call("DELETE", f"{POLICIES}/deleted")
        for parsed in policies.known.values():
            policies.fetch(parsed.object)
        policies.observe(site.add_policy("added", historyLimit=3))

    proxy.on("GET", "/deschedulerpolicies$", faults.after(change_meanwhile))
    policies.list_again()
    limits = {name: parsed.policy.spec.history_limit for name, parsed in policies.known.items()}
    assert limits == {"added": 3, "edited": 2}


@pytest.mark.parametrize(
    ("method", "path", "status", "warning"),
    [
        ("WATCH", "deschedulerpolicies", 401, "does not accept the credentials of the watch"),
        ("GET", "^/apis$", 403, "Cannot watch the policies yet"),
    ],
)
def test_a_watch_that_is_refused_is_logged_and_opens_once_it_is_not(site, proxy, method, path, status, warning):
    proxy.on(method, path, faults.respond(status), times=2)
    site.install().start(via=proxy).wait_said(warning)
    until(lambda: len(proxy.seen(method, path)) > 2 and proxy.watches("deschedulerpolicies"), "the watch")


def test_a_watch_that_ends_kopf_interrupts_no_run_and_the_operator_still_stops_in_order(stage, site, proxy, plane):
    staged = stage(retiring(web=2))
    operator = site.install().start(via=proxy).wait_leading()
    until(lambda: proxy.watches("deschedulerpolicies"), "the watch on policies")
    fatal = json.dumps({"type": "ERROR", "object": faults.status_object(500)}) + "\n"

    def break_watch(_):
        proxy.on("WATCH", "deschedulerpolicies", faults.respond(200, fatal))
        proxy.cut_watches("deschedulerpolicies")
        operator.wait_said("The watch on policies broke, and starts again")

    proxy.on(*EVICTION, faults.after(break_watch))
    site.add_policy(now=True)
    site.wait_for_run()
    assert site.endings() == [("RunNow", "Completed")]
    assert_finished_safely(staged, {"web": 2})
    until(lambda: proxy.watches("deschedulerpolicies"), "a new watch")
    assert len(operator.said("has started")) == 1
    assert operator.terminate() == 0
    assert plane.call("GET", LEASE)["spec"]["holderIdentity"] == ""


def test_a_signal_ends_an_operator_that_still_waits_for_its_crd(site):
    operator = site.install(crds=False).start().wait_leading()
    assert operator.terminate() == 0
    assert operator.lines()[-1]["message"] == "Released the Lease."
