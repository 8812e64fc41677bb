"""keepsight eval mot"""

from pathlib import Path

import keepsight as ks
from keepsight.cli.common import Flags, Json, print_json, print_table, say
from keepsight.metrics.options import MotOptions
from keepsight.metrics.results import MotSequence

_SHARES = ("HOTA", "DetA", "AssA", "LocA", "IDF1", "Purity", "MOTA", "MOTP")
_COUNTS = ("FP", "FN", "IDSW", "Frag", "MT", "ML")
_FRAMES_SHOWN = 8


def run(
    truth: Path,
    results: Path,
    /,
    *,
    options: Flags[MotOptions] = MotOptions(),
    switches: bool = False,
    json: Json = False,
) -> None:
    """Score tracks against ground truth: HOTA, CLEAR, IDF1, and why ids switched.

    Parameters
    ----------
    truth
        A ground truth file, a MOTChallenge sequence, or a folder of either. The flags for reading speak of it.
    results
        A result file, a run folder, or a folder of either, named as the sequences are.
    switches
        List every switch.
    """
    scores = ks.evaluate_mot(truth, results, **vars(options))
    for note in scores.notes:
        say(note)
    if json:
        return print_json(scores)
    sequences = scores.sequences
    rows = [*sequences.items(), *([("combined", scores.combined)] if len(sequences) > 1 else [])]
    protocols = ", ".join(sorted({each.protocol for each in sequences.values()}))
    for names, title in ((_SHARES, f"Shares in % (protocol: {protocols})"), (_COUNTS, "\nCounts")):
        print_table(("sequence", *names), [(name, *(each[key] for key in names)) for name, each in rows], title)
    if switches and not scores.combined.IDSW:
        print("\nNo id switched.")
    elif switches:
        listed = [(name, *switch.values()) for name, each in sequences.items() for switch in each.switches]
        print_table(
            ("sequence", "frame", "true id", "old id", "new id", "cause", "frames missed"), listed, "\nSwitches"
        )
    elif scores.combined.IDSW:
        _summarise_switches(sequences)


def _summarise_switches(sequences: dict[str, MotSequence]) -> None:
    from keepsight.metrics.switches import CAUSES

    rows = []
    for name, each in sequences.items():
        for cause, count in each.switch_causes.items():
            frames = [*dict.fromkeys(str(switch.frame) for switch in each.switches if switch.cause == cause)]
            if count:
                shown = " ".join(frames[:_FRAMES_SHOWN]) + " ..." * (len(frames) > _FRAMES_SHOWN)
                rows.append((name, CAUSES[cause], count, f"at {shown}"))
    print_table(("sequence", "cause", "switches", "frames"), rows, "\nWhy ids switched (--switches lists them all)")
