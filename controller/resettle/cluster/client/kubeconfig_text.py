"""Changes a user's tokens in a kubeconfig's text, and keeps its comments, order, encoding and line ends."""

import json
from contextlib import suppress
from typing import Any

import yaml


def find_user(document: Any, name: str) -> Any:
    """Empty if there is none."""
    entries = (document or {}).get("users") or ()
    return next((entry.get("user") or {} for entry in entries if entry["name"] == name), {})


def with_tokens(data: bytes, user: str, tokens: dict[str, str]) -> bytes:
    """The user's auth-provider must have a refresh-token."""
    wanted = yaml.safe_load(data)
    find_user(wanted, user)["auth-provider"]["config"].update(tokens)
    position = [entry["name"] for entry in wanted["users"]].index(user)
    encoding = str(yaml.reader.Reader(data).encoding)
    text = data.decode(encoding)  # A byte-order mark stays in the text, and so is written back.
    with suppress(KeyError, yaml.YAMLError):
        for key, token in tokens.items():
            text = _with_value(text, position, key, token)
        if yaml.safe_load(text) == wanted:
            return text.encode(encoding)
    # With anchors or merge keys, a token may have no place of its own in the text. kubectl always writes it all anew.
    return yaml.safe_dump(wanted, sort_keys=False).encode()


def _with_value(text: str, position: int, key: str, value: str) -> str:
    config = _child(yaml.compose(text, yaml.SafeLoader), "users").value[position]
    for step in ("user", "auth-provider", "config"):
        config = _child(config, step)
    keys = {name.value: name for name, _ in config.value}
    quoted = json.dumps(value)  # Valid in both YAML and JSON.
    if key not in keys:
        mark = keys["refresh-token"].start_mark
        line_end = "\r\n" if "\r\n" in text else "\n"
        entry = f'"{key}": {quoted}, ' if config.flow_style else f"{key}: {quoted}{line_end}{' ' * mark.column}"
        return text[: mark.index] + entry + text[mark.index :]
    old = _child(config, key)
    start = old.start_mark.index
    written = text[start : old.end_mark.index].rstrip()  # A block scalar reaches to the next key.
    space = "" if written else " "
    return text[:start] + space + quoted + text[start + len(written) :]


def _child(mapping: Any, key: str) -> Any:
    return {name.value: value for name, value in mapping.value}[key]
