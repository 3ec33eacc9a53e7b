"""The one request by which a pod leaves, and what each answer to it means."""

from dataclasses import dataclass
from typing import Literal

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.retries import may_have_happened
from resettle.errors import ClusterError
from resettle.model.kinds import KINDS
from resettle.model.pods import Pod

AnswerKind = Literal["evicted", "gone", "budget", "throttled", "refused", "forbidden", "error", "unknown"]

# The drain guard lets an Eviction with this annotation through, whichever account sends it.
OWN_EVICTION = {"resettle.dev/evicted-by": "resettle"}
TIMEOUT = 36.0  # The API server gives up on a write after 34 s, and then says so.


@dataclass(frozen=True)
class Answer:
    """
    evicted    Granted. The pod may still be running.
    gone       The pod had already left. Another may have its name.
    budget     A PodDisruptionBudget allows no disruption now.
    throttled  The server did not look at it, or the pod has changed. It may be sent again after `retry_after` s.
    refused    A webhook, an admission policy or the pod's set-up forbids it.
    forbidden  Our credentials or permissions do not suffice, so no other eviction will succeed.
    error      It failed, and is known not to have happened.
    unknown    It may have happened, or may yet. It must not be sent again.
    """

    result: AnswerKind
    message: str = ""
    retry_after: float | None = None
    may_migrate: bool = False  # Whether a webhook that refused may be moving the pod by itself.


def evict(api: Api, pod: Pod, grace: int | None = None, version: str = "") -> Answer:
    """Sends one request, whatever happens. `grace` overrides the pod's own grace period, in seconds.

    With a resource `version`, it is granted only while the pod is unchanged.
    """
    if not pod.uid:
        return Answer("error", "The pod's UID is unknown, so another pod of its name could be evicted instead.")
    preconditions = {"uid": pod.uid, "resourceVersion": version} if version else {"uid": pod.uid}
    options: dict[str, object] = {"preconditions": preconditions}
    if grace is not None:
        options["gracePeriodSeconds"] = grace
    metadata = {"name": pod.name, "namespace": pod.namespace, "annotations": OWN_EVICTION}
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
    path = f"{KINDS['Pod'].path(pod.key)}/eviction"
    try:
        answer = api.json("POST", path, body=body, timeout=TIMEOUT, resend=False)
    except ApiError as error:
        return _interpret(error)
    except ClusterError as error:
        return Answer("unknown" if may_have_happened(error) else "error", str(error))
    if isinstance(answer, dict) and answer.get("status") == "Success":
        return Answer("evicted")
    return Answer("unknown", str(api.garbled(path)))


def _interpret(error: ApiError) -> Answer:
    result = _result(error)
    if result == "forbidden" and error.status == 403:
        return Answer(result, f"resettle lacks the permission to create pods/eviction: {error.message}")
    in_its_words = result in ("gone", "budget", "refused") and error.message
    # These codes say "not now". A policy engine that says "never", with 400 or 403, starts nothing.
    may_migrate = _is_by_webhook(error) and (error.status == 429 or error.status >= 500)
    return Answer(result, error.message if in_its_words else str(error), error.retry_after, may_migrate)


def _is_by_webhook(error: ApiError) -> bool:
    return error.message.startswith("admission webhook")


def _result(error: ApiError) -> AnswerKind:
    status = error.status
    message = error.message
    # A webhook chooses its own status code, and one that migrates a virtual machine instead answers 429.
    if _is_by_webhook(error) or "ValidatingAdmissionPolicy" in message:
        return "refused"
    if "DisruptionBudget" in error.causes:
        return "budget"
    if status == 429 or error.renewed:
        return "throttled"
    if status in (403, 409) and "poddisruptionbudget" in message.lower():
        return "budget"  # Its count is negative, it lists too many disrupted pods, or others kept changing it.
    if "NamespaceTerminating" in error.causes or "more than one PodDisruptionBudget" in message:
        return "refused"
    if status in (401, 403):
        return "forbidden"
    if (status == 404 and error.is_status) or (status == 409 and "UID" in message):
        return "gone"
    if status == 409:
        return "throttled" if "ResourceVersion in" in message else "refused"
    return "unknown" if may_have_happened(error) else "error"
