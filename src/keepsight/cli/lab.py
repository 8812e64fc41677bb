"""`keepsight lab`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from keepsight.cli.common import Json, Overwrite, print_json, print_table, say
from keepsight.lab.settings import EXPERIMENTS, LabSettings

app = App(name="lab", help="Experiments on synthetic scenes: why ids switch, and which setting matters.")

Settings = Annotated[LabSettings, Parameter(name="*", group="Scene")]
Out = Annotated[Path, Parameter(help="Plots go into the folder lab inside this one.")]
_USUAL = LabSettings()
_SPREAD = ("_sd", "_min", "_max")


@app.command
def scene(
    *,
    settings: Settings = _USUAL,
    out: Annotated[Path, Parameter(help="The folder that gets the sequence's folder.")] = Path("runs"),
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Save a scene as a video and a MOTChallenge sequence."""
    from keepsight.lab.experiments import save_scene

    folder = save_scene(out, overwrite, **asdict(settings))
    say(f"{folder}: video.mp4, gt/gt.txt and det/det.txt, ready for `keepsight track` and `keepsight eval mot`")
    if json:
        print_json({"folder": folder, "video": folder / "video.mp4"})


def _command(names: list[str]) -> Callable[..., None]:
    def run(*, settings: Settings = _USUAL, out: Out = Path("runs"), json: Json = False) -> None:
        from keepsight.lab.experiments import run_experiment

        results = []
        for name in names:
            results.append(result := run_experiment(name, out, **asdict(settings)))
            if not json:
                _show(result["rows"], f"{name}: mean ± standard deviation over {settings.seeds} seeds")
            say(f"plot: {result['plot']}\n")
        if json:
            rows = [{"experiment": each["experiment"], **row} for each in results for row in each["rows"]]
            print_json(results[0] if len(names) == 1 else {"rows": rows, "plots": [each["plot"] for each in results]})

    return run


def _show(rows: list[dict[str, Any]], title: str) -> None:
    def cell(row: dict[str, Any], key: str) -> object:
        spread = row.get(f"{key}_sd")
        return row[key] if spread is None else f"{row[key]:.2f} ± {spread:.2f}"

    keys = [key for key in rows[0] if not key.endswith(_SPREAD)]
    print_table([key.replace("_", " ") for key in keys], [[cell(row, key) for key in keys] for row in rows], title)


for _name, _summary in EXPERIMENTS.items():
    app.command(_command([_name]), name=_name, help=_summary)
app.command(_command(list(EXPERIMENTS)), name="all", help="Every experiment in turn.")
