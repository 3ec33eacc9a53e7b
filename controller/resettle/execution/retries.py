"""When a refused eviction is asked for again."""

from resettle.cluster.eviction import Answer

# Only these answers show that the request had no effect and may be granted soon. The limits apply to a retry too.
_MOST_REQUESTS = {"budget": 3, "throttled": 5}
RETRY_SECONDS = 2.0
_LONGEST_RETRY = 32.0  # A gateway could ask for any Retry-After, and the run would sit idle for that long.


def retry_after(answer: Answer, requests: int) -> float | None:
    """In seconds. None if it is not asked for again."""
    if requests >= _MOST_REQUESTS.get(answer.result, 1):
        return None
    return min(answer.retry_after or RETRY_SECONDS, _LONGEST_RETRY)
