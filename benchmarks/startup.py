"""Times the two commands that should feel instant."""

from benchmarks.timing import cost_of, median
from tests.support.staged_case import RESETTLE

if __name__ == "__main__":
    for arguments in (["--help"], ["plan", "--demo"]):
        cost = median([cost_of([RESETTLE, *arguments]) for _ in range(11)])
        print(f"resettle {' '.join(arguments):12} {cost.wall_s:.2f} s")
