"""The entry point, which turns errors into one message and an exit status."""

import os
import sys

from resettle.allocator import share_one_arena, skip_last_collection
from resettle.cli.app import app
from resettle.errors import ClusterError, InputError


def main() -> None:
    # numpy's linear algebra is never used, and would start a busy thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    share_one_arena()
    skip_last_collection()
    try:
        app()
    except (InputError, ClusterError) as error:
        from resettle.wording import printable

        print("Error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        # Python would try to flush the same output again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        file = f": {error.filename}" if error.filename else ""
        print(f"Error: {error.strerror or error}{file}.", file=sys.stderr)
        sys.exit(1)
