"""Saves a user's OIDC tokens in the kubeconfig, beside kubectl and other resettle processes."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import yaml

from resettle.errors import ClusterError

LOCK_SECONDS = 5.0  # kubectl holds its lock for milliseconds.
TURN_SECONDS = 180.0  # Another resettle process may be waiting for a slow provider.
_POLL_SECONDS = 0.02
_ROOM_FOR_TOKENS = 1 << 16


def provider_config(user: Any) -> dict[str, str]:
    """Return the settings of the user's auth-provider that are not empty."""
    provider = user.get("auth-provider") or {}
    return {key: str(value) for key, value in (provider.get("config") or {}).items() if value}


class TokenStore:
    """Entering it waits for other resettle processes, and raises ClusterError unless tokens could be saved.

    kubectl's lock is held only for the write itself. kubectl does not wait for it: one that met it would drop the
    tokens that it has just got, and so would every later one if we were killed while we held it.
    """

    def __init__(self, path: Path, user: str) -> None:
        self._path = path
        self._user = user
        self._target = path.resolve()  # A symbolic link stays one.
        self._draft = self._target.with_name(f".{self._target.name}.resettle")
        # kubectl names its lock after the path that it was given, which may be either.
        names = {path.parent.resolve() / path.name, self._target}
        self._locks = sorted(Path(f"{name}.lock") for name in names)
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if not self._target.is_file():
            raise self._unwritable("it is not a file, but a pipe or the like")
        # The mode is honoured even for root.
        if not (os.access(self._target, os.W_OK) and self._target.stat().st_mode & 0o222):
            raise self._unwritable("it is read-only")
        with ExitStack() as cleanup:
            try:
                cleanup.enter_context(_only_process_in(self._target.parent))
                self._draft.unlink(missing_ok=True)  # A crash may have left one.
                self._draft.touch(0o600, exist_ok=False)
                cleanup.callback(self._draft.unlink, missing_ok=True)
                # A full disk is to show now.
                _overwrite(self._draft, bytes(self._target.stat().st_size + _ROOM_FOR_TOKENS))
            except OSError as error:
                raise self._unwritable(f"its folder takes no new file: {error.strerror}") from None
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def read(self) -> dict[str, str]:
        """The auth-provider's settings as they are now."""
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            # kubectl writes in place, so the text is whole only if it has stayed the same around a moment with no lock.
            text = self._target.read_bytes()
            held = [lock for lock in self._locks if lock.exists()]
            if not held and text == self._target.read_bytes():
                return self._config_in(text)
            if held and time.monotonic() > deadline:
                raise ClusterError(f"The kubeconfig is locked. If no kubectl is running, delete {held[0]}.")
            time.sleep(_POLL_SECONDS)

    def save(self, tokens: dict[str, str], spent: str) -> None:
        """`spent` is the refresh token that they were given for."""
        try:
            with ExitStack() as held:
                for lock in self._locks:
                    if _take(lock):
                        held.callback(lock.unlink, missing_ok=True)
                text = self._target.read_bytes()
                # Otherwise someone has logged in meanwhile, and that login stays.
                if self._config_in(text).get("refresh-token") == spent:
                    self._write(with_tokens(text, self._user, tokens))
        except OSError as error:
            raise ClusterError(
                f"The new tokens could not be saved in {self._path}: {error.strerror}. You may have to log in again."
            ) from None

    def _config_in(self, text: bytes) -> dict[str, str]:
        return provider_config(_find_user(yaml.safe_load(text), self._user))

    def _write(self, text: bytes) -> None:
        """Replace the file in one step, so that a crash cannot leave half of it. Failing that, write in place."""
        old = self._target.stat()
        _overwrite(self._draft, text)
        if old.st_nlink == 1:
            # It fails for another user's file, and for one that is mounted by itself, as in a container.
            with suppress(OSError):
                os.chown(self._draft, old.st_uid, old.st_gid)
                shutil.copystat(self._target, self._draft)
                self._draft.touch()
                self._draft.replace(self._target)
                return
        _overwrite(self._target, text)

    def _unwritable(self, cause: str) -> ClusterError:
        return ClusterError(
            f"New tokens could not be saved in {self._path} ({cause}), so the refresh-token was not used. "
            "Use a kubeconfig that can be written, or refresh the login with kubectl where the original is kept."
        )


@contextmanager
def _only_process_in(folder: Path) -> Iterator[None]:
    """The kernel drops this lock when its holder dies. It is on the folder because the file gets replaced."""
    deadline = time.monotonic() + TURN_SECONDS
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        while not _flock(descriptor):
            if time.monotonic() > deadline:
                raise ClusterError(f"Another resettle process is refreshing a login in {folder}, and does not finish.")
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def _flock(descriptor: int) -> bool:
    import fcntl  # Windows lacks it, and every command imports this module.

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # Some network file systems have no locks. We then race as two kubectls do.
        pass
    return True


def _take(lock: Path) -> bool:
    """Take kubectl's lock, and return whether that worked. The tokens are saved either way: the old ones are spent."""
    deadline = time.monotonic() + LOCK_SECONDS
    while time.monotonic() < deadline:
        try:
            lock.touch(0, exist_ok=False)
        except FileExistsError:
            time.sleep(_POLL_SECONDS)
        except OSError:  # A link in a read-only folder, where kubectl can take no lock either.
            return False
        else:
            return True
    return False


def _overwrite(path: Path, data: bytes) -> None:
    """Keeps the room that the file already has on the disk."""
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def _find_user(document: Any, name: str) -> Any:
    """Return the user of this name, or an empty mapping."""
    entries = (document or {}).get("users") or ()
    return next((entry.get("user") or {} for entry in entries if entry["name"] == name), {})


def with_tokens(data: bytes, user: str, tokens: dict[str, str]) -> bytes:
    """Return the kubeconfig with the user's tokens changed, and its comments, order, encoding and line ends kept."""
    wanted = yaml.safe_load(data)
    _find_user(wanted, user)["auth-provider"]["config"].update(tokens)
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
