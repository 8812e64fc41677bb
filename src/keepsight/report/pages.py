"""report.html for each kind of run."""

from keepsight.formats.run import Run


def write_report(run: Run) -> None:
    """Write the run's page."""
