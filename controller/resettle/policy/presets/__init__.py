"""The ready policies. `make manifests` copies them here from `policies/`, so that an installed package has them."""

from importlib.resources import files

from resettle.errors import InputError
from resettle.policy.loading import load_policies
from resettle.policy.schema import Policy
from resettle.wording import listed, printable, suggestion

# A command that is given no policy takes this one.
DEFAULT_PRESET = "first-report"


def preset_names() -> list[str]:
    names = (file.name for file in files(__name__).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def preset_text(name: str) -> str:
    names = preset_names()
    if name not in names:
        cause = f"There is no preset {printable(name[:60])!r}, only {listed(names, len(names))}."
        raise InputError(cause + suggestion(name, names))
    return files(__name__).joinpath(f"{name}.yaml").read_text(encoding="utf-8")


def preset(name: str) -> Policy:
    (policy,) = load_policies(preset_text(name), f"the preset {name}")
    return policy
