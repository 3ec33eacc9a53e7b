"""Child processes that cannot outlive the tests, and waiting for what they do."""

import socket
import subprocess
import time


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, what, seconds=90):
    """Returns the condition's first true result."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.15)
    return result


class ProcessGroup:
    """Its leader waits on a pipe from this process and then kills the group, so even SIGKILL leaves nothing behind."""

    def __init__(self):
        self._leader = subprocess.Popen(["sh", "-c", "read _; kill -KILL -$$"], stdin=subprocess.PIPE, process_group=0)
        self._children = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def spawn(self, command, **options):
        """Takes the options of subprocess.Popen."""
        options = {"stdin": subprocess.DEVNULL} | options
        child = subprocess.Popen([str(word) for word in command], process_group=self._leader.pid, **options)
        self._children.append(child)
        return child

    def close(self):
        self._leader.stdin.close()
        for process in (self._leader, *self._children):
            process.wait()
            for pipe in filter(None, (process.stdout, process.stderr)):
                pipe.close()
