"""`keepsight arm`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from keepsight.cli.common import Json, NoVideo, Out, Overwrite, print_json, print_table, progress_bar, say
from keepsight.cli.pose import Gallery, Model, Name, Track, Tracks
from keepsight.errors import import_extra


def run(
    source: Annotated[str, Parameter(help="A video of a person, or a pose file.")],
    /,
    *,
    out: Out = Path("runs"),
    settings: Annotated[
        Path | None,
        Parameter(name=("--settings", "--config"), help="A TOML file of your own conditions, gains and seeds."),
    ] = None,
    seed: Annotated[int | None, Parameter(help="The first seed. Default: 0.")] = None,
    seeds: Annotated[int | None, Parameter(help="How many seeds each condition gets. Default: 5.")] = None,
    routine: Annotated[Path | None, Parameter(help="Count the steps of this routine that the robot completes.")] = None,
    track: Track = None,
    name: Name = None,
    tracks: Tracks = None,
    gallery: Gallery = None,
    model: Model = None,
    no_video: NoVideo = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Drive a simulated arm from a video, and compare feedforward (A) with feedforward plus PD (B)."""
    import_extra("mujoco", "arm")
    from keepsight.arm.job import drive_arm, read_settings

    chosen = read_settings(settings).reseeded(seed, seeds)
    person: dict[str, Any] = {"track": track, "name": name, "tracks": tracks, "gallery": gallery, "model": model}
    with progress_bar() as progress:
        done = drive_arm(
            source,
            out,
            settings=chosen,
            routine=routine,
            video=not no_video,
            overwrite=overwrite,
            progress=progress,
            **person,
        )
    if json:
        print_json({"folder": done.folder, "skipped": done.skipped, **done.result})
    else:
        _print_summary(done.result, len(chosen.seeds), chosen.tolerance_deg)
    targets = done.result["targets"]
    altered = ", ".join(f"{targets[f'{kind}_share']:.1%} {kind}" for kind in ("bridged", "clipped", "slowed"))
    say(f"{done.folder}: targets were {altered}{' (done earlier, so skipped)' if done.skipped else ''}")


def _print_summary(result: dict[str, Any], seeds: int, tolerance: float) -> None:
    columns = {
        "RMS°": "{rms_deg:.2f}",
        "max°": "{max_deg:.2f}",
        f"within {tolerance:g}°": "{within_tolerance_share:.0%}",
        "unrecovered": "{unrecovered_pushes}/{pushes}",
        "timeouts": "{timed_out}",
        "diverged": "{diverged}",
    }
    if routine := result["routine"]:
        columns["steps"] = f"{{steps_completed:g}}/{routine['steps']}"
    rows = []
    for condition in result["conditions"]:
        ratio = f"{condition['rms_ratio']:.1f}" if condition["rms_ratio"] is not None else None
        for title, label, key in ((condition["condition"], "A", "feedforward"), ("", "B", "pd")):
            values = {name: float("inf") if value is None else value for name, value in condition[key].items()}
            rows.append([title, label, *(form.format(**values) for form in columns.values()), ratio if title else ""])
    print_table(
        ["condition", "", *columns, "A/B"], rows, f"A: feedforward, B: with PD. Medians and counts over {seeds} seeds."
    )
    if routine:
        print(f"The targets complete {routine['steps_completed']} of the {routine['steps']} steps for the arms.")
