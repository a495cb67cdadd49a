"""Time, and asking to be called again."""

import time

# Google makes a new term or aspect type usable some time after it has said that it exists.
SETTLING_SECONDS = 180
ASK_AGAIN_SECONDS = 2


class NotYet(Exception):
    """Nothing is wrong, and the table at hand goes on later."""

    def __init__(self, seconds: float = ASK_AGAIN_SECONDS) -> None:
        self.seconds = seconds


def now() -> float:
    return time.time()


def may_be_late(made_at: float | None) -> bool:
    return made_at is not None and now() < made_at + SETTLING_SECONDS
