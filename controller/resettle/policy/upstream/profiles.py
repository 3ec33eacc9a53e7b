"""Turns one upstream profile into one of ours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field, ValidationError

from resettle.files.documents import Document
from resettle.policy.strategies import Strategies
from resettle.policy.upstream.evictor import DefaultEvictor
from resettle.policy.upstream.openshift import OPENSHIFT_PLUGINS
from resettle.policy.upstream.plugins import PLUGINS, LowNodeUtilization, Plugin
from resettle.policy.upstream.shared import Arguments, Native, WithLeftovers
from resettle.policy.validation import validated
from resettle.wording import suggestion

_EVICTOR = "DefaultEvictor"
_ARGUMENTS: dict[str, type[Arguments]] = {_EVICTOR: DefaultEvictor, **PLUGINS}
_UPSTREAM_NAMES = {
    "low": "thresholds",
    "high": "targetThresholds",
    "maxAge": "maxPodLifeTimeSeconds",
    "minAge": "minTimeSinceLastTransitionSeconds",
}


class _PluginSet(WithLeftovers):
    enabled: list[str] = []
    disabled: list[str] = []


class _Plugins(WithLeftovers):
    deschedule: _PluginSet = _PluginSet()
    balance: _PluginSet = _PluginSet()
    filter: _PluginSet = _PluginSet()
    sort: _PluginSet = _PluginSet()
    # Generated files spell these in lower case, and upstream's documentation does not.
    presort: _PluginSet = _PluginSet()
    preevictionfilter: _PluginSet = _PluginSet()
    pre_sort: _PluginSet = _PluginSet()
    pre_eviction_filter: _PluginSet = _PluginSet()


class _PluginConfig(WithLeftovers):
    name: str
    args: dict[str, Any] = {}


class UpstreamProfile(WithLeftovers):
    name: str = Field(default="", max_length=253)
    plugin_config: list[_PluginConfig] = []
    plugins: _Plugins = _Plugins()


@dataclass
class Converted:
    """A profile in our format, with no name."""

    native: Native
    warnings: list[str]
    # The sources of metrics that it reads, each with the arguments that ask for it.
    providers: dict[str, Document] = field(default_factory=dict)


def convert_profile(profile: UpstreamProfile, document: Document) -> Converted:
    configured = _configured(profile, document)
    evictor = configured.pop(_EVICTOR, (DefaultEvictor(), document))[0]
    assert isinstance(evictor, DefaultEvictor)
    strategies: Native = {}
    made = Converted({"strategies": strategies, "scope": evictor.scope(), "protect": evictor.protect()}, [])
    made.warnings += [f"{_EVICTOR}: {text}" for text in evictor.differences()]
    enabled = set(_enabled(profile, document, set(configured), made.warnings))
    for name, (plugin, arguments) in configured.items():
        assert isinstance(plugin, Plugin)
        settings = _settings(plugin, arguments)
        if name not in enabled:
            made.warnings.append(f"{name}: is configured but not enabled, so it does nothing.")
            continue
        made.warnings += [f"{name}: {text}" for text in plugin.differences()]
        if settings is not None:
            strategies[plugin.strategy] = settings
        if isinstance(plugin, LowNodeUtilization) and plugin.provider:
            made.providers[plugin.provider] = arguments
    return made


def _unknown(name: str) -> str:
    if name in OPENSHIFT_PLUGINS:
        return OPENSHIFT_PLUGINS[name]
    return f"{name[:60]} is not a known plugin.{suggestion(name, _ARGUMENTS)}"


def _configured(profile: UpstreamProfile, document: Document) -> dict[str, tuple[Arguments, Document]]:
    found: dict[str, tuple[Arguments, Document]] = {}
    for index, config in enumerate(profile.plugin_config):
        entry = document.part("pluginConfig", index)
        if config.name not in _ARGUMENTS:
            raise entry.error(("name",), _unknown(config.name))
        if config.name in found:
            raise entry.error(("name",), f"{config.name} is configured twice in this profile.")
        arguments = entry.part("args")
        found[config.name] = validated(_ARGUMENTS[config.name], arguments, config.args), arguments
    return found


def _enabled(profile: UpstreamProfile, document: Document, configured: set[str], warnings: list[str]) -> Iterator[str]:
    for point, plugins in profile.plugins.model_dump(by_alias=True).items():
        for name in plugins["disabled"]:
            if name == _EVICTOR:
                warnings.append(f"{_EVICTOR}: cannot be disabled, as upstream.")
            elif name in plugins["enabled"]:
                warnings.append(f"{name}: is both enabled and disabled. Upstream runs it; resettle does not.")
            else:
                warnings.append(f"plugins.{point}.disabled: {name[:60]} has no effect, as upstream.")
        for index, name in enumerate(plugins["enabled"]):
            path = ("plugins", point, "enabled", index)
            if name not in _ARGUMENTS:
                raise document.error(path, _unknown(name))
            home = PLUGINS[name].extension_point if name in PLUGINS else "filter"
            if point.lower().endswith("sort"):
                warnings.append(f"plugins.{point}.enabled: {name} has no effect, as upstream.")
            elif point.lower().removeprefix("preeviction") != home:
                raise document.error(path, f"{name} belongs under plugins.{home}. Upstream would skip this profile.")
            elif name != _EVICTOR and name not in configured:
                cause = f"{name} needs an entry in pluginConfig, even with no args. Upstream would skip this profile."
                raise document.error(path, cause)
            elif name not in plugins["disabled"]:
                yield name


def _settings(plugin: Plugin, arguments: Document) -> Native | None:
    """The strategy's settings, checked here so that a mistake is told in upstream's words, at its place."""
    settings = plugin.settings()
    if settings is None:
        return None
    settings |= {"scope": plugin.scope()}
    try:
        Strategies.model_validate({plugin.strategy: settings})
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        cause = re.sub(r"\w+", lambda word: _UPSTREAM_NAMES.get(word[0], word[0]), cause)
        raise arguments.error((), f"{cause}.") from None
    return settings
