"""`keepsight lab`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

from cyclopts import App, Parameter

from keepsight.cli.common import Flags, Json, print_json, print_table, say
from keepsight.lab.settings import EXPERIMENTS, UNUSED, ExperimentOptions, SceneOptions
from keepsight.runs.options import DEFAULT_OUT

app = App(name="lab", help="Experiments on synthetic scenes: why ids switch, and which setting matters.")

Out = Annotated[str, Parameter(help="The folder that gets the sequence's folder.", metavar="PATH")]


@app.command
def scene(*, options: Flags[SceneOptions] = SceneOptions(), out: Out = DEFAULT_OUT, json: Json = False) -> None:
    """Save a scene as a video and a MOTChallenge sequence."""
    from keepsight.lab.experiments import save_scene

    folder = save_scene(out, **vars(options))
    say(f"{folder}: video.mp4, gt/gt.txt and det/det.txt, ready for `keepsight track` and `keepsight eval mot`")
    if json:
        print_json({"folder": folder, "video": folder / "video.mp4"})


def _command(names: list[str]) -> Callable[..., None]:
    def run(*, options: Flags[ExperimentOptions] = ExperimentOptions(), json: Json = False) -> None:
        from keepsight.lab.experiments import run_experiment

        results, given = [], vars(replace(options, out=options.out or DEFAULT_OUT))
        for name in names:
            own = {key: value for key, value in given.items() if len(names) == 1 or key not in UNUSED[name].split()}
            results.append(result := run_experiment(name, **own))
            if not json:
                keys = [key for key in result.rows[0] if not key.endswith(("_sd", "_min", "_max"))]
                cells = [[_cell(row[key], row.get(f"{key}_sd")) for key in keys] for row in result.rows]
                title = f"{name}: mean ± standard deviation over {options.seeds} seeds"
                print_table([key.replace("_", " ") for key in keys], cells, title)
            say(f"plot: {result.plot}\n")
        if json:
            rows = [{"experiment": each.experiment, **row} for each in results for row in each.rows]
            print_json(results[0] if len(names) == 1 else {"rows": rows, "plots": [each.plot for each in results]})

    return run


def _cell(value: object, spread: float | None) -> object:
    return value if spread is None else f"{value:.2f} ± {spread:.2f}"


for _name, _summary in EXPERIMENTS.items():
    app.command(_command([_name]), name=_name, help=_summary)
app.command(
    _command(list(EXPERIMENTS)), name="all", help="Every experiment in turn, each with the settings that it uses."
)
