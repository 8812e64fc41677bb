"""How well a gallery tells its own individuals apart, by leaving out one photo at a time."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from keepsight.naming.matching.matcher import Matcher
from keepsight.naming.matching.neighbours import Entry
from keepsight.naming.tracks.fusion import CANDIDATE, RELEASE

_BATCH = 256


def audit(matcher: Matcher, entries: Sequence[Entry], kinds: Mapping[str, Hashable]) -> dict[str, Any]:
    """Leave-one-out results: shares from 0 to 100, the pairs that get confused, and photos that look mislabelled.

    An individual's only photo cannot be tested, but it still shows whom that individual resembles.
    """
    own = [entry for entry in entries if entry.name is not None and not entry.negative]
    counts = Counter(entry.name for entry in own)
    outcomes: dict[str, Counter[str]] = {name: Counter() for name in matcher.names}
    pairs: Counter[tuple[str, ...]] = Counter()
    suspects = []
    for batch in (own[start : start + _BATCH] for start in range(0, len(own), _BATCH)):
        embeddings = np.array([entry.views[0] for entry in batch])
        left_out = [entry.photo for entry in batch]
        for entry, scores in zip(
            batch, matcher.scores(embeddings, [kinds[str(e.name)] for e in batch], left_out), strict=True
        ):
            name, best = str(entry.name), matcher.nearest(scores)
            is_named, is_own = best.similarity >= CANDIDATE, best.name == name
            if not is_own and best.similarity >= (RELEASE if counts[name] == 1 else 0.1):
                pairs[tuple(sorted((name, str(best.name))))] += 1
            if counts[name] == 1:
                continue
            outcomes[name]["unknown" if not is_named else "right" if is_own else "wrong"] += 1
            outcomes[name]["nearest"] += is_own
            if (not is_own and best.similarity >= RELEASE) or (counts[name] > 3 and best.similarity < 0.03):
                like = best.name if best.similarity >= RELEASE else None
                suspects.append({"photo": entry.photo, "name": name, "looks_like": like, "score": best.similarity})
    return {
        **_shares(sum(outcomes.values(), Counter())),
        "individuals": [{"name": name, "photos": counts[name], **_shares(each)} for name, each in outcomes.items()],
        "confusable": [{"names": list(pair), "photos": count} for pair, count in pairs.most_common()],
        "mislabelled": suspects,
    }


def _shares(outcomes: Counter[str]) -> dict[str, float | None]:
    tested = outcomes["right"] + outcomes["wrong"] + outcomes["unknown"]
    keys = {"accuracy": "nearest", "right": "right", "wrong": "wrong", "unknown": "unknown"}
    return {"tested": tested} | {
        key: round(100 * outcomes[of] / tested, 1) if tested else None for key, of in keys.items()
    }
