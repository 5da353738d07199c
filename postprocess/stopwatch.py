"""The time that each step takes, for the record."""

import time
from collections.abc import Callable


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    def __call__[**Arguments, Value](
        self, step: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value:
        """Runs the step, and adds its time to that under its name."""
        started = time.perf_counter()
        value = step(*args, **kwargs)
        self.seconds[step.__name__] = round(self.seconds.get(step.__name__, 0) + time.perf_counter() - started, 4)
        return value
