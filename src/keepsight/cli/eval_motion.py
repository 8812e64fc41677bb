"""`keepsight eval motion`."""

from dataclasses import replace

import keepsight as ks
from keepsight.cli.common import Flags, Json, print_json, print_table, progress_bar
from keepsight.cli.motion import Labels
from keepsight.metrics.motion_options import EvaluationOptions
from keepsight.options import refuse


def run(labels: Labels, /, *, options: Flags[EvaluationOptions] = EvaluationOptions(), json: Json = False) -> None:
    """Score the routine checker's verdicts, and DTW's, against labels."""
    refuse(
        (options.overwrite and not options.out, "--overwrite has nothing to replace: add --out FILE, or leave it out")
    )
    with progress_bar() as progress:
        report = ks.evaluate_motion(labels, **vars(replace(options, progress=progress)))
    if json:
        print_json(report)
    else:
        _show(report)


def _show(report: "ks.MotionReport") -> None:
    counts, dtw, intervals = report.counts, report.dtw, report.bootstrap or {}
    header = ["truth", *counts, *(f"DTW {verdict}" for verdict in counts)]
    print_table(header, ([t, *counts[t].values(), *dtw.counts[t].values()] for t in counts), "Verdicts")
    ranges = {name: " to ".join(map(_percent, intervals.get(name) or [None])) for name in report.rates}
    rows = [
        [name.replace("_", " "), _percent(rate), ranges[name], _percent(dtw.rates[name])]
        for name, rate in report.rates.items()
    ]
    print_table(["rate", "steps", "95% interval", "DTW"], rows, '\nRates (unknowns count, except in "decided")')
    if not intervals:
        print(f"No intervals: {report.performers} performers are too few to stand for other people.")
    measures = [[name.replace("_", " "), value] for name, value in report.steps.items() if value is not None]
    print_table(["measure", "value"], measures, "\nSteps (shares, counts and seconds)")
    notable = [case for case in report.cases if case.against_dtw or case.verdict != case.truth]
    columns = ["candidate", "truth", "dtw", "verdict", "against_dtw", "cause"]
    if notable:
        print_table(columns, ([case[key] for key in columns] for case in notable), "\nCases wrong, or changed from DTW")
    print_table(list(report.seconds), [list(report.seconds.values())], "\nSeconds per stage, offline")
    if lock := report.lock:
        state = "Changed since, so this is a follow-up analysis:" if lock.changed else "Nothing has changed since."
        print(f"\nLocked at {lock.locked} as {lock.split} data. {state}", *lock.changed, sep="\n  ")
    else:
        print("\nNot locked: run `keepsight motion lock` before evaluating held-out data.")


def _percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"
