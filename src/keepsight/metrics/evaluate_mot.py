"""Score tracking results against ground truth."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.errors import InputError, unknown_choice
from keepsight.metrics.folders import MOT, sequence_folder
from keepsight.metrics.misalignment import misalignment
from keepsight.metrics.mot import MotScores, combine
from keepsight.metrics.options import MotOptions
from keepsight.metrics.overlaps import Trajectories
from keepsight.metrics.protocols import ALIASES, PROTOCOLS, UNPOWERED, of_classes, truth_of
from keepsight.metrics.results import MotEvaluation, MotFigures, MotSequence
from keepsight.metrics.switches import CAUSES
from keepsight.options import keywords
from keepsight.tables.box_table import MOT_COLUMNS, BoxReader, BoxTable
from keepsight.tables.framing import Size, are_fractions, frame_scale, refuse_fractions
from keepsight.tables.reading import listed
from keepsight.types import Array


@keywords(MotOptions)
def evaluate_mot(truth: str | Path, results: str | Path, options: MotOptions) -> MotEvaluation:
    """HOTA, CLEAR, IDF1, id purity and the causes of switches. `truth` and `results` are files or folders."""
    protocol = ALIASES.get(options.protocol.lower(), options.protocol.lower())
    if protocol not in PROTOCOLS:
        raise unknown_choice("protocol", protocol, PROTOCOLS)
    scorer = _Scorer(options, protocol, {name.casefold() for name in listed(options.classes)} - {""})
    scores, sequences, true_files = [], {}, MOT.truth(Path(truth))
    for name, found in MOT.results(Path(results), true_files, options.partial).items():
        score, used = scorer.score(name, true_files[name], found)
        scores.append(score)
        sequences[name] = MotSequence(**_figures(score), protocol=used, switches=list(score.switches))
    if not (combined := _figures(combine(scores))).GT_Dets:
        empty = "it is empty, or its seventh column marks every row as ignored with 0"
        raise InputError(f"{truth} has no boxes to score against: {'check --classes' if scorer.wanted else empty}")
    if unmet := ", ".join(sorted(scorer.wanted - scorer.met)):
        scorer.notes.append(f"no box that counts has the class {unmet}")
    return MotEvaluation(combined, sequences, scorer.notes)


@dataclass
class _Scorer:
    """Brings each sequence's two files to the same frames, pixels and classes, and notes what that took."""

    options: MotOptions
    protocol: str
    wanted: set[str]
    met: set[str] = field(default_factory=set)
    """The wanted classes that some box had."""
    notes: list[str] = field(default_factory=list)

    def score(self, name: str, true_file: Path, results: Path) -> tuple[MotScores, str]:
        """The scores, and the protocol that gave them."""
        options, file = self.options, results
        if results.is_dir():
            file /= "tracks.csv" if self.wanted or not (results / "mot.txt").is_file() else "mot.txt"
        size, is_ours = _frame_size(file.parent), results.is_dir() or (file.parent / "run.json").is_file()
        given = self._read(true_file, BoxReader(options, self.wanted, options.image_size or size, True, truth=True))
        found = self._read(file, BoxReader(None, self.wanted, size, True), is_ours)
        is_ours |= "observed" in found.table.header
        scale = np.ones(4)
        if are_fractions(found.boxes) != are_fractions(given.boxes) or size or options.image_size:
            refuse_fractions(file, found.boxes)
            scale = frame_scale(true_file, given.boxes, options.image_size, size) if len(found.boxes) else scale
        # Two of the user's files are compared as they stand. A run's pixels are known, so they follow the truth's.
        is_moved = is_ours or options.first_pixel is not None
        boxes = (found.boxes - found.origin) / scale + given.origin if is_moved else found.boxes
        truth, tracks = truth_of(given, self.protocol, self.wanted), Trajectories(found.frames, found.ids, boxes)
        if self.protocol == "auto" and truth.protocol == "mot17" and np.any(given.class_ids == UNPOWERED):
            self.notes.append(f"{name}: scored as MOT17; for MOT20, which forgives class 6, add --protocol mot20")
        if self.wanted and len(given.frames):
            self.met |= {each for each in self.wanted if (of_classes(given, [each]) & truth.scored).any()}
            self.met |= {"person", "pedestrian"} if truth.distractors is not None else set()
        if self.wanted and len(found.frames):
            tracks = tracks.take(self._selected(name, found))

        true_start, start = (0 if each.first_frame == 0 else 1 for each in (given, found))
        offsets = [true_start - start]
        if true_start != start and not is_ours and (start or options.first_frame is None):
            offsets.append(0)  # the file with no frame 0 may count from 1, or just have nothing there: the boxes tell
        overruns = found.frames.max(initial=0) + max(offsets) > given.frames.max(initial=0)
        last = _last_frame(true_file, given.frames, true_start) if overruns else np.inf
        tried = []
        for offset in offsets:
            moved = tracks._replace(frames=tracks.frames + offset)
            moved = moved.take(moved.frames <= last) if overruns else moved
            tried.append((truth.score(moved), offset, moved))
        score, offset, moved = max(tried, key=lambda each: each[0].counts["overlap"])
        if offset:
            first, second = ("truth counts", "results") if offset < 0 else ("results count", "truth")
            self.notes.append(f"{name}: the {first} frames from 0 and the {second} from 1, so they were lined up")
        if late := len(tracks.frames) - len(moved.frames):
            self.notes.append(f"{name}: {late} boxes lie past seqLength, where there is no truth, and were left out")
        if note := misalignment(truth, moved, score, true_start, given.origin if is_moved else found.origin):
            self.notes.append(f"{name}: {note}")
        return score, truth.protocol

    def _read(self, path: Path, reader: BoxReader, is_ours: bool = False) -> BoxTable:
        if is_ours and path.name == "mot.txt":
            reader.columns = dict(MOT_COLUMNS)
        found = next(reader.blocks(path))
        self.notes += reader.assumed
        return found

    def _selected(self, name: str, found: BoxTable) -> Array:
        """Which results are of the wanted classes. Numbers say nothing of a file that has names, nor the reverse."""
        if found.class_ids is not None and any(each.isdecimal() != bool(found.class_names) for each in self.wanted):
            self.met |= {each for each in self.wanted if of_classes(found, [each]).any()}
            return of_classes(found, self.wanted)
        if found.class_ids is not None and np.ptp(found.class_ids):
            kind, example = ("names", found.class_names[0]) if found.class_names else ("numbers", found.class_ids.max())
            both = f"--classes {min(self.wanted)},{example}"
            raise InputError(
                f"{found.table.path} has class {kind}: check --classes, and give those too, such as {both}"
            )
        self.notes.append(f"{name}: the results do not tell classes apart, so all of them were scored")
        return np.ones(len(found.frames), bool)


def _frame_size(folder: Path) -> Size | None:
    """That of the run in a folder. `read_run` would load Pydantic, which takes longer than most scoring."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        result = json.loads((folder / "run.json").read_bytes())["result"]
        return int(result["width"]), int(result["height"])
    return None


def _last_frame(truth_file: Path, frames: Array, start: int) -> float:
    """The end of the annotated sequence by its seqinfo.ini, unless there is none or the truth goes on past it."""
    from keepsight.video.sources import one_source  # loads the video libraries, which scoring seldom needs

    folder = sequence_folder(truth_file)
    if folder is None or not (folder / "seqinfo.ini").is_file():
        return np.inf
    last = (one_source(folder).length or np.inf) - 1 + start
    return last if frames.max(initial=0) <= last else np.inf


def _figures(score: MotScores) -> MotFigures:
    causes, figures = Counter(switch.cause for switch in score.switches), dict[str, Any](score.figures())
    return MotFigures(**figures, switch_causes={cause: causes[cause] for cause in CAUSES})
