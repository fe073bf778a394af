"""The real time, while a test in this process has frozen or moved its own with freezegun or time-machine."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial

# freezegun replaces each module's reference to the function itself.
seconds = partial(time.perf_counter)  # since some fixed moment
_START, _START_S = datetime.now(UTC), seconds()


def now() -> datetime:
    return _START + timedelta(seconds=seconds() - _START_S)
