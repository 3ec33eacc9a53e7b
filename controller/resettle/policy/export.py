"""Writes a policy as a DeschedulerPolicy object."""

from typing import Any

from resettle.policy.schema import API_VERSION, Policy


def policy_object(policy: Policy) -> dict[str, Any]:
    """With only the fields that differ from their defaults, and dryRun."""
    spec = _tidied(policy.spec.model_dump(by_alias=True, exclude_defaults=True))
    spec = {"dryRun": policy.spec.dry_run} | spec
    return {"apiVersion": API_VERSION, "kind": "DeschedulerPolicy", "metadata": {"name": policy.name}, "spec": spec}


def _tidied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tidied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_tidied(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
