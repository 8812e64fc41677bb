"""Compare `keepsight eval mot` with TrackEval: the same figures, and the time with loading included.

    python benchmarks/evaluator.py DATA [--results FOLDER] [--sets mot17-val mot20]

DATA holds one folder of MOTChallenge sequences per set. Results are made with our tracker, once, in FOLDER.
"""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RENAMED = {"TP": "CLR_TP", "FP": "CLR_FP", "FN": "CLR_FN"}
COUNTS = ("TP", "FP", "FN", "IDSW", "Frag", "MT", "PT", "ML", "IDTP", "IDFP", "IDFN")
COUNTS += ("Dets", "GT_Dets", "IDs", "GT_IDs")
SHARES = ("HOTA", "DetA", "AssA", "DetRe", "DetPr", "AssRe", "AssPr", "LocA", "MOTA", "MOTP", "IDF1", "IDP", "IDR")


def trackeval_figures(truth, results, benchmark):
    """TrackEval's figures under our names, for each sequence and "combined". It writes no files or plots."""
    import numpy as np

    with contextlib.redirect_stdout(io.StringIO()):
        import trackeval

        dataset = trackeval.datasets.MotChallenge2DBox(
            {
                "GT_FOLDER": str(truth),
                "TRACKERS_FOLDER": str(results.parent),
                "TRACKERS_TO_EVAL": [results.name],
                "TRACKER_SUB_FOLDER": "",
                "SKIP_SPLIT_FOL": True,
                "BENCHMARK": benchmark,
                "SEQ_INFO": {file.stem: None for file in results.glob("*.txt")},
            }
        )
        off = ("PRINT_RESULTS", "TIME_PROGRESS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES")
        evaluator = trackeval.Evaluator({**dict.fromkeys(off, False), "LOG_ON_ERROR": None})
        metrics = [trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(), trackeval.metrics.Identity()]
        output = evaluator.evaluate([dataset], metrics)[0]["MotChallenge2DBox"][results.name]
    figures = {}
    for name, each in output.items():
        fields = {key: value for metric in each["pedestrian"].values() for key, value in metric.items()}
        figures[name.replace("COMBINED_SEQ", "combined")] = {
            **{key: int(fields[RENAMED.get(key, key)]) for key in COUNTS},
            **{key: 100 * float(np.mean(fields[key])) for key in SHARES},
        }
    return figures


def differences(ours, theirs):
    """The greatest difference in any count, and in any share."""
    ours = {"combined": ours["combined"], **ours["sequences"]}
    return [
        max(abs(ours[name][key] - theirs[name][key]) for name in theirs for key in keys) for keys in (COUNTS, SHARES)
    ]


def make_results(sequences, folder):
    import numpy as np

    from keepsight.detection.stored import StoredDetections
    from keepsight.tables.tracks import mot_lines
    from keepsight.tracking.online.tracker import Tracker
    from keepsight.types import make_rows
    from keepsight.video.sources import find_sources

    folder.mkdir(parents=True)
    for source in find_sources([sequences]):
        tracker, found = Tracker(fps=source.fps), StoredDetections(source.detections)
        rows = [make_rows(tracker.update(found.at(frame)), frame, 0) for frame in range(1, source.length + 1)]
        (folder / f"{source.name}.txt").write_text(mot_lines(np.concatenate(rows)))


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def compare(truth, results, commands):
    from keepsight.metrics.evaluate_mot import evaluate_mot

    ours = evaluate_mot(truth, results)
    benchmark = "MOT15" if next(iter(ours["sequences"].values()))["protocol"] == "plain" else "MOT17"
    our_time = min(timed(evaluate_mot, truth, results)[0] for _ in range(3))
    their_time, theirs = timed(trackeval_figures, truth, results, benchmark)
    counts, shares = differences(ours, theirs)
    line = f"{truth.name:12}{counts:7}{shares:9.0e}{their_time:11.2f}{our_time:7.3f}{their_time / our_time:6.1f}x"
    if commands:
        script = (
            f"from evaluator import *; trackeval_figures(Path({str(truth)!r}), Path({str(results)!r}), {benchmark!r})"
        )
        options = {"check": True, "capture_output": True, "cwd": Path(__file__).parent}
        theirs = timed(subprocess.run, [sys.executable, "-c", script], **options)[0]
        command = [Path(sys.executable).with_name("keepsight"), "eval", "mot", truth, results, "--json"]
        ours = timed(subprocess.run, command, **options)[0]
        line += f"   as commands:{theirs:6.2f}{ours:6.2f}{theirs / ours:6.1f}x"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--results", type=Path)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--commands", action="store_true", help="also time each as a new process")
    options = parser.parse_args()
    import trackeval  # noqa: F401  (so that its import is not timed)

    sets = options.sets or sorted({file.parents[2].name for file in options.data.glob("*/*/det/det.txt")})
    print(f"{'':12}{'greatest difference':>16}{'seconds':>12}\n{'set':12} counts   shares  TrackEval   ours  ratio")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sets:
            results = (options.results or Path(scratch)).resolve() / name
            if not results.exists():
                make_results(options.data / name, results)
            compare(options.data.resolve() / name, results, options.commands)


if __name__ == "__main__":
    main()
