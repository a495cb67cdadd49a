import random
from datetime import timedelta

LONGEST_SECONDS = 300
LONGEST_RETRY_AFTER_SECONDS = 3600


def delay(failures: int, *, first_seconds: float = 1, retry_after: float | None = None) -> timedelta:
    """Doubles up to five minutes. Jitter keeps the organizations that share a catalog from returning together."""
    seconds = min(first_seconds * 2 ** min(failures - 1, 20), LONGEST_SECONDS) * random.uniform(0.7, 1)
    return timedelta(seconds=max(seconds, min(retry_after or 0, LONGEST_RETRY_AFTER_SECONDS)))
