"""Running and timing whole commands."""

import json
import subprocess
import sys
import time
from typing import Any


def timed(module: str, *words: object, env: dict[str, str] | None = None) -> tuple[float, str]:
    """Seconds from start to exit, and standard output."""
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", module, *map(str, words)], capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(f"{module} {words} failed: {done.stderr[-2000:]}")
    return time.perf_counter() - started, done.stdout


def realblur(*words: object, env: dict[str, str] | None = None) -> tuple[float, Any]:
    """Seconds, and the command's JSON."""
    seconds, output = timed("realblur", *words, "--json", env=env)
    return seconds, json.loads(output)
