"""How steady each track's name was."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from keepsight.types import Array


def name_stability(chunks: Iterable[Array], names: Sequence[str]) -> list[tuple[int, str, float, int]]:
    """For each track that ever had a name: its id, its dominant name, that name's share of its frames, and its changes.

    Gaining or losing a name counts as a change.
    """
    frames: dict[int, Counter[int]] = defaultdict(Counter)
    changes: Counter[int] = Counter()
    last: dict[int, int] = {}
    for rows in chunks:
        ordered = rows[np.argsort(rows["id"], kind="stable")]
        starts = np.flatnonzero(np.diff(ordered["id"], prepend=-1) | np.diff(ordered["name"], prepend=-2))
        runs = (ordered["id"][starts], ordered["name"][starts], np.diff(starts, append=len(rows)))
        for track, name, length in zip(*(column.tolist() for column in runs), strict=True):
            frames[track][name] += length
            changes[track] += last.get(track, name) != name
            last[track] = name
    result = []
    for track, counts in sorted(frames.items()):
        if max(counts) >= 0:
            name, count = next(item for item in counts.most_common() if item[0] >= 0)
            share = round(count / counts.total(), 3)
            result.append((track, names[name], share, changes[track]))
    return result
