"""Running the command as users do, and measuring the whole process."""

import json
import os
import subprocess
import sys
import time
from typing import Any, NamedTuple


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    """Peak resident memory."""
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def keepsight(*arguments: object) -> Measured:
    command = [sys.executable, "-m", "keepsight", *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == 2:
        raise SystemExit(f"failed: {' '.join(command)}")
    return Measured(time.perf_counter() - start, usage.ru_maxrss / 1024, output)
