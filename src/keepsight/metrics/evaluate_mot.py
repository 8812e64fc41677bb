"""Score tracking results against ground truth."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.errors import InputError, unknown_choice
from keepsight.metrics.folders import MOT, sequence_folder
from keepsight.metrics.mot import MotScores, combine, score_tracks
from keepsight.metrics.options import MotOptions
from keepsight.metrics.overlaps import Trajectories
from keepsight.metrics.protocols import ALIASES, DISTRACTORS, PEDESTRIAN, guess_protocol
from keepsight.metrics.results import MotEvaluation, MotFigures, MotSequence
from keepsight.metrics.switches import CAUSES
from keepsight.options import keywords
from keepsight.tables.box_table import BoxTable, read_box_table
from keepsight.types import Array


@dataclass(frozen=True)
class Truth:
    """One sequence's ground truth, in the file's pixels."""

    rows: Trajectories
    scored: Array
    distractors: Array
    protocol: str

    def score(self, tracks: Trajectories) -> MotScores:
        return score_tracks(self.rows, tracks, scored=self.scored, distractors=self.distractors)


@keywords(MotOptions)
def evaluate_mot(truth: str | Path, results: str | Path, options: MotOptions) -> MotEvaluation:
    """HOTA, CLEAR, IDF1, id purity and the causes of switches. `truth` and `results` are files or folders."""
    protocol, classes = ALIASES.get(options.protocol.lower(), options.protocol.lower()), options.classes
    if protocol not in ("auto", *DISTRACTORS):
        raise unknown_choice("protocol", protocol, ("auto", *DISTRACTORS))
    listed = [classes] if isinstance(classes, str) else classes
    wanted = {name.strip().casefold() for part in listed for name in str(part).split(",")} - {""}
    notes: list[str] = []
    scores, sequences, true_files = [], {}, MOT.truth(Path(truth))
    for name, found in MOT.results(Path(results), true_files, options.partial).items():
        score, used = _score_pair(name, true_files[name], found, protocol, wanted, notes)
        scores.append(score)
        sequences[name] = MotSequence(**_figures(score), protocol=used, switches=list(score.switches))
    if not (combined := _figures(combine(scores))).GT_Dets:
        fix = "check --classes" if wanted else "it is empty, or its seventh column marks every row as ignored with 0"
        raise InputError(f"{truth} has no boxes to score against: {fix}")
    return MotEvaluation(combined, sequences, notes)


def truth_of(found: BoxTable, protocol: str = "auto", wanted: set[str] | None = None) -> Truth:
    """Decide which rows of a ground truth file count."""
    scored = np.ones(len(found.frames), bool) if found.scores is None else found.scores != 0
    numbers = None if found.class_names else found.class_ids
    if protocol == "auto":
        protocol = guess_protocol(numbers, scored)
    distractors = np.zeros(len(scored), bool)
    if protocol != "plain" and len(scored):
        if numbers is None:
            raise InputError(f"{found.table.path} has no class numbers, which {protocol} needs: use --protocol plain")
        distractors = np.isin(numbers, DISTRACTORS[protocol])
        scored &= numbers == PEDESTRIAN
    elif wanted and len(scored):
        if found.class_ids is None:
            raise InputError(f"{found.table.path} gives no classes: leave out --classes")
        scored &= _of_classes(found, wanted)
    return Truth(Trajectories(found.frames, found.ids, found.boxes), scored, distractors, protocol)


def _score_pair(
    name: str, true_file: Path, results: Path, protocol: str, wanted: set[str], notes: list[str]
) -> tuple[MotScores, str]:
    given = read_box_table(true_file, with_ids=True)
    truth = truth_of(given, protocol, wanted)
    file = results
    if file.is_dir():
        file = file / ("tracks.csv" if wanted or not (file / "mot.txt").is_file() else "mot.txt")
    found = read_box_table(file, with_ids=True)
    is_ours = results.is_dir() or (file.parent / "run.json").is_file() or found.table.find("observed") is not None
    # Two of the user's files are compared as they stand. A run's pixels are known, so they follow the truth's.
    shift = given.origin - found.origin if is_ours else 0
    tracks = Trajectories(found.frames, found.ids, found.boxes + shift if shift else found.boxes)
    if wanted and found.class_ids is not None and _can_select(found, wanted):
        tracks = tracks.take(_of_classes(found, wanted))

    true_start, start = (0 if 0 in frames else 1 for frames in (given.frames, found.frames))
    offsets = (
        [0] if true_start == start and not is_ours else [true_start - start] if is_ours else [true_start - start, 0]
    )
    overruns = found.frames.max(initial=0) + max(offsets) > given.frames.max(initial=0)
    last = _last_frame(true_file, given.frames, true_start) if overruns else np.inf
    # If only one file has a frame 0, the other may count from 1 or may just have nothing there: the boxes tell.
    options = []
    for offset in offsets:
        moved = tracks._replace(frames=tracks.frames + offset)
        late = moved.frames > last
        options.append((truth.score(moved.take(~late) if late.any() else moved), offset, int(late.sum())))
    score, offset, ignored = max(options, key=lambda option: option[0].counts["overlap"])
    if offset:
        first = (
            "truth counts frames from 0 and the results" if offset < 0 else "results count frames from 0 and the truth"
        )
        notes.append(f"{name}: the {first} from 1, so they were lined up")
    if ignored:
        notes.append(f"{name}: {ignored} boxes lie past seqLength, where there is no truth, and were left out")
    return score, truth.protocol


def _last_frame(truth_file: Path, frames: Array, start: int) -> float:
    """The end of the annotated sequence by its seqinfo.ini, unless there is none or the truth goes on past it."""
    from keepsight.video.sources import one_source  # loads the video libraries, which scoring seldom needs

    folder = sequence_folder(truth_file)
    if folder is None or not (folder / "seqinfo.ini").is_file():
        return np.inf
    last = (one_source(folder).length or np.inf) - 1 + start
    return last if frames.max(initial=0) <= last else np.inf


def _can_select(found: BoxTable, wanted: set[str]) -> bool:
    """Class numbers say nothing about a file that names its classes, nor names about one that numbers them."""
    return any(name.isdecimal() != bool(found.class_names) for name in wanted)


def _of_classes(found: BoxTable, wanted: set[str]) -> Array:
    named = [index for index, name in enumerate(found.class_names) if name.casefold() in wanted]
    numbered = [int(name) for name in wanted if name.isdecimal() and len(name) < 10]
    return np.isin(np.asarray(found.class_ids), named if found.class_names else numbered)


def _figures(score: MotScores) -> MotFigures:
    causes, figures = Counter(switch.cause for switch in score.switches), dict[str, Any](score.figures())
    return MotFigures(**figures, switch_causes={cause: causes[cause] for cause in CAUSES})
