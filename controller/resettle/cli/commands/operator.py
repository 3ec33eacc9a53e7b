"""`operator`: runs a cluster's policies until it is told to stop."""

import typer

from resettle.cli.options import LogFormat
from resettle.cli.sources import duration
from resettle.operator.main import serve


def operate(
    *,
    namespace: str | None,
    listen: str,
    log_format: LogFormat,
    lease_duration: str,
    kubeconfig: str | None,
    context: str | None,
) -> None:
    status = serve(
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        listen=listen,
        log_format=log_format.value,
        lease_seconds=duration("--lease-duration", lease_duration),
    )
    raise typer.Exit(status)
