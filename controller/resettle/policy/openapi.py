"""The structural schema of a policy's spec, for its CRD, generated from the models."""

from typing import Any

from pydantic import BaseModel

from resettle.policy import calendar, fields, safety, scheduler, schema, strategies
from resettle.policy.introspection import fields_of, meaning_of_null, section_in

Schema = dict[str, Any]

_PLAIN = ("type", "enum", "pattern", "minimum", "maximum")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")


def _listed(name: str) -> str:
    return f"(has(self.{name}) && size(self.{name}) > 0)"


# The models' own checks, as far as CEL can make them. The operator reports the rest in the policy's status.
_RULES: dict[type[BaseModel], dict[str, str]] = {
    fields.Expression: {
        "In and NotIn take one or more values, and Exists and DoesNotExist take none": (
            f"{_listed('values')} == (self.operator in ['In', 'NotIn'])"
        ),
    },
    calendar.Freeze: {
        "set either schedule and duration, or from and until": (
            "has(self.schedule) == has(self.duration) && has(self.from) == has(self.until) && "
            "has(self.schedule) != has(self.from)"
        ),
    },
    safety.PriorityThreshold: {"set either value or className": "has(self.value) != has(self.className)"},
    scheduler.ScoringStrategy: {
        "shape and type: RequestedToCapacityRatio go together": (
            f"{_listed('shape')} == (self.type == 'RequestedToCapacityRatio')"
        ),
        "the shape's utilization must rise from point to point": (
            "!has(self.shape) || self.shape.map(point, point.utilization).isSorted()"
        ),
    },
    scheduler.Scheduler: {
        "two profiles have the same schedulerName": (
            "!has(self.profiles) || "
            "self.profiles.all(a, self.profiles.exists_one(b, a.schedulerName == b.schedulerName))"
        ),
    },
    strategies.OverloadedNodes: {
        "low and high must name the same resources": (
            "size(self.low) == size(self.high) && self.low.all(name, name in self.high)"
        ),
        "low must not be above high": (
            "self.deviation || self.low.all(name, !(name in self.high) || self.low[name] <= self.high[name])"
        ),
        "query and source: Prometheus go together": "(self.source == 'Prometheus') == has(self.query)",
        "with source: Prometheus, and only then, the thresholds name MetricResource alone": (
            "(self.source == 'Prometheus') == (size(self.low) == 1 && 'MetricResource' in self.low)"
        ),
        "metrics.k8s.io measures only cpu, memory and pods": (
            "self.source != 'MetricsServer' || self.low.all(name, name in ['cpu', 'memory', 'pods'])"
        ),
    },
    strategies.ConditionFilter: {
        "set at least one of type, status, reason and minAge": " || ".join(
            [*map(_listed, ("type", "status", "reason")), "has(self.minAge)"]
        ),
    },
    strategies.PodLifetime: {
        "set at least one of maxAge, states, conditions and exitCodes": " || ".join(
            ["has(self.maxAge)", *map(_listed, ("states", "conditions", "exitCodes"))]
        ),
    },
    schema.PolicySpec: {
        "overloadedNodes has source: Prometheus, but prometheus.url is not set": (
            "has(self.prometheus) || !has(self.strategies) || !has(self.strategies.overloadedNodes) || "
            "!has(self.strategies.overloadedNodes.query)"
        ),
    },
}
# A CEL rule fails on a missing field, and has() is false for null, so the fields that rules read get their default.
_NEVER_NULL = {"deviation", "source", "type", "schedulerName"}


def spec_schema() -> Schema:
    whole = schema.PolicySpec.model_json_schema()
    return _Flattener(whole["$defs"]).section(schema.PolicySpec, whole)


class _Flattener:
    """Turns JSON Schema into the subset that Kubernetes takes: no references, no unions, no open objects."""

    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions

    def section(self, model: type[BaseModel], given: Schema) -> Schema:
        properties = {}
        for name, field in fields_of(model).items():
            made = self._value(section_in(field.annotation), given["properties"][name])
            made = {"description": field.description} | made
            if isinstance(field.default, str | int | list) and field.default not in ("", []):
                made["default"] = field.default
            # The server would drop a null. These must reach the operator, which acts on them or refuses them.
            if meaning_of_null(model, name) != "unset" and not field.is_required() and name not in _NEVER_NULL:
                made["nullable"] = True
            properties[name] = made
        made = {"type": "object", "properties": properties}
        if "required" in given:
            made["required"] = given["required"]
        if rules := _RULES.get(model):
            made["x-kubernetes-validations"] = [{"rule": rule, "message": text} for text, rule in rules.items()]
        return made

    def _value(self, model: type[BaseModel] | None, given: Schema) -> Schema:
        if options := [option for option in given.get("anyOf", ()) if option.get("type") != "null"]:
            rest = {key: value for key, value in given.items() if key != "anyOf"}
            return self._value(model, rest | options[0]) if len(options) == 1 else _int_or_string(*options)
        if model and "$ref" in given:
            return self.section(model, self._definitions[given["$ref"].rpartition("/")[2]])
        made = {key: given[key] for key in _PLAIN + _SIZES if key in given}
        if "exclusiveMaximum" in given:
            made["maximum"] = given["exclusiveMaximum"] - 1
        if "items" in given:
            made["items"] = self._value(model, given["items"])
        for values in (given.get("additionalProperties"), *given.get("patternProperties", {}).values()):
            if isinstance(values, dict):
                # Dropping `tier:` from matchLabels would widen the selector, so that null must be kept too.
                made["additionalProperties"] = self._value(model, values) | {"nullable": True}
        return made


def _int_or_string(number: Schema, text: Schema) -> Schema:
    return {"x-kubernetes-int-or-string": True, "minimum": number["minimum"], "pattern": text["pattern"]}
