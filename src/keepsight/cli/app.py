"""The `keepsight` command. A command's module is imported only when it is run."""

import gc
import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

import keepsight
from keepsight.cli.common import say
from keepsight.errors import KeepsightError, describe

app = App(
    name="keepsight",
    help="Keep sight of who is who in a video, and check what they do.",
    version=keepsight.__version__,
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
)
evaluate = App(name="eval", help="Score tracks, followed boxes or routine checks against the truth.")

for parent, name, target, summary in (
    (app, "track", "track:run", "Find objects in videos and give each a stable id."),
    (app, "gallery", "gallery:app", "Enrol individuals from photos, so that tracks get their names."),
    (app, "follow", "follow:run", "Follow one target of any kind, from a box on the first frame."),
    (app, "summary", "summary:run", "Time in view, distance, speed, zones and line crossings of a run."),
    (app, "export", "export:run", "Convert a run's tracks for CVAT or COCO-video."),
    (app, "pose", "pose:run", "Write a person's joints on each frame to a pose file."),
    (app, "motion", "motion:app", "Learn a routine from one person, and check that another performed it."),
    (app, "arm", "arm:run", "Drive a simulated arm from a video, with and without feedback."),
    (app, "flow", "flow:run", "Draw a video's optical flow."),
    (app, "lab", "lab:app", "Experiments on synthetic scenes: why ids switch, and which setting matters."),
    (evaluate, "mot", "eval_mot:run", "HOTA, CLEAR and identity scores of many-object tracks."),
    (evaluate, "follow", "eval_follow:run", "Precision and success of a followed target."),
    (evaluate, "motion", "eval_motion:run", "The routine checker's verdicts against labels."),
):
    parent.command(f"keepsight.cli.{target}", name=name, help=summary)
app.command(evaluate)


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake costs one line and status 2."""
    log = logging.getLogger("keepsight")
    log.handlers[:] = [_Say()]
    log.setLevel(logging.DEBUG if os.environ.get("KEEPSIGHT_DEBUG") else logging.INFO)
    tokens = sys.argv[1:] if arguments is None else [str(argument) for argument in arguments]
    try:
        status = app(tokens, print_error=False, exit_on_error=False, result_action="return_value")
    except CycloptsError as error:
        return _refuse(f"{describe(error)} See --help.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        return 141
    except (KeepsightError, OSError) as error:
        return _refuse(describe(error))
    except KeyboardInterrupt as stop:
        say(str(stop) or "interrupted")
        return 130
    return status if isinstance(status, int) else 0


def console() -> int:
    """`main` as a whole process. Imports make most of its objects and none of its garbage, so it collects rarely."""
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()  # spares the last collection, at exit
    return status


def _refuse(message: str) -> int:
    from keepsight.video.address import without_secrets

    say(f"error: {without_secrets(message, message=True)}")
    return 2
