"""`keepsight arm`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from keepsight.arm.options import ArmOptions
from keepsight.arm.result import ArmResult
from keepsight.cli.common import Flags, Json, print_json, print_table, progress_bar, say
from keepsight.runs.options import DEFAULT_OUT

Source = Annotated[str, Parameter(help="A video of a person, or a pose file.")]


def run(source: Source, /, *, options: Flags[ArmOptions] = ArmOptions(), json: Json = False) -> None:
    """Drive a simulated arm from a video, and compare feedforward (A) with feedforward plus PD (B)."""
    from keepsight.arm.job import ArmJob
    from keepsight.runs.runner import run_one

    with progress_bar() as progress:
        done = run_one(ArmJob, replace(options, out=options.out or DEFAULT_OUT, progress=progress), source)
    if json:
        print_json({"folder": done.folder, "skipped": done.skipped, **done.result})
    else:
        _print_summary(done.result, len(done.info.settings["seeds"]), done.info.settings["tolerance_deg"])
    say(f"{done.folder}: {ArmJob.summary(done)}{' (done earlier, so skipped)' if done.skipped else ''}")


def _print_summary(result: ArmResult, seeds: int, tolerance: float) -> None:
    columns = {
        "RMS°": "{rms_deg:.2f}",
        "max°": "{max_deg:.2f}",
        f"within {tolerance:g}°": "{within_tolerance_share:.0%}",
        "unrecovered": "{unrecovered_pushes}/{pushes}",
        "timeouts": "{timed_out}",
        "diverged": "{diverged}",
    }
    if routine := result.routine:
        columns["steps"] = f"{{steps_completed:g}}/{routine.steps}"
    rows = []
    for condition in result.conditions:
        ratio = f"{condition.rms_ratio:.1f}" if condition.rms_ratio is not None else None
        for title, label, key in ((condition.condition, "A", "feedforward"), ("", "B", "pd")):
            values = {name: float("inf") if value is None else value for name, value in condition[key].items()}
            rows.append([title, label, *(form.format(**values) for form in columns.values()), ratio if title else ""])
    print_table(
        ["condition", "", *columns, "median A/B"],
        rows,
        f"A: feedforward, B: with PD. Medians and counts over {seeds} seeds.",
    )
    print("A/B is the median over the seeds of each pair's ratio of RMS errors, not the ratio of the medians.")
    if routine:
        print(f"The targets complete {routine.steps_completed} of the {routine.steps} steps for the arms.")
