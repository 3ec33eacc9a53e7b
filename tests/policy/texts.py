"""Policies as text, and what comes of loading them."""

import json
from pathlib import Path

import pytest

from resettle.errors import InputError
from resettle.policy.loading import load_policies
from resettle.policy.schema import policy_object
from tests.support import objects

HERE = Path(__file__).parent
STORED = HERE / "stored" / "policy-v1alpha1.yaml"
UPSTREAM = HERE / "samples" / "upstream-everything.yaml"
SCHEDULER = HERE / "samples" / "scheduler.yaml"
READY = HERE.parent.parent / "policies"
HEADER = "apiVersion: resettle.dev/v1alpha1\nkind: DeschedulerPolicy\nmetadata: {name: given}\nspec:\n"
# What is added to this starts on line 6.
MINIMAL = HEADER + "  strategies: {nodeTaints: {}}\n"


def load(text):
    [policy] = load_policies(text, "p.yaml")
    return policy


def spec_of(text):
    """The fields that differ from their defaults."""
    return policy_object(load(text))["spec"]


def refusal(text):
    with pytest.raises(InputError) as raised:
        load_policies(text, "p.yaml")
    return str(raised.value)


def upstream(plugins=None, evictor=None, **top):
    case = {"plugins": plugins or {"RemoveDuplicates": {}}, "evictor": evictor or {}, "limits": top}
    return json.dumps(objects.policy(case))
