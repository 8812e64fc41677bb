"""report.html for each kind of run."""

from typing import Any

from keepsight.formats.run import Run


def write_report(run: Run, overview: Any = None) -> None:
    """Write the run's page."""
