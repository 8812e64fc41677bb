"""How well a gallery tells its own individuals apart, by leaving out one photo at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from keepsight.naming.matching.matcher import Matcher
from keepsight.naming.matching.neighbours import Entry
from keepsight.naming.tracks.fusion import CANDIDATE, RELEASE
from keepsight.records import Record


class Accuracy(Record):
    """Percentages of the photos tested: those whose nearest individual is their own, and how they were named."""

    tested: int
    accuracy: float | None
    right: float | None
    wrong: float | None
    unknown: float | None


class IndividualAccuracy(Accuracy):
    name: str
    photos: int


class ConfusablePair(Record):
    names: list[str]
    photos: int


class MislabelledPhoto(Record):
    photo: int
    name: str
    looks_like: str | None
    score: float
    source: str


class GalleryCheck(Accuracy):
    individuals: list[IndividualAccuracy]
    confusable: list[ConfusablePair]
    mislabelled: list[MislabelledPhoto]


def audit(matcher: Matcher, entries: Sequence[Entry], sources: Mapping[int, str]) -> GalleryCheck:
    """An individual's only photo cannot be tested, but it still shows whom that individual resembles."""
    own = [entry for entry in entries if entry.name is not None and not entry.negative]
    counts = Counter(entry.name for entry in own)
    outcomes: dict[str, Counter[str]] = {name: Counter() for name in matcher.names}
    pairs: Counter[tuple[str, ...]] = Counter()
    suspects = []
    embeddings, kinds = np.array([entry.views[0] for entry in own]), [matcher.kinds[str(entry.name)] for entry in own]
    for entry, scores in zip(own, matcher.scores(embeddings, kinds, [entry.photo for entry in own]), strict=True):
        name, (best, score) = str(entry.name), matcher.nearest(scores)
        if best != name and score >= (RELEASE if counts[name] == 1 else 0.1):
            pairs[tuple(sorted((name, str(best))))] += 1
        if counts[name] == 1:
            continue
        outcomes[name]["unknown" if score < CANDIDATE else "right" if best == name else "wrong"] += 1
        outcomes[name]["nearest"] += best == name
        if (best != name and score >= RELEASE) or (counts[name] > 3 and score < 0.03):
            like = best if score >= RELEASE else None
            suspects.append(MislabelledPhoto(entry.photo, name, like, score, sources[entry.photo]))
    individuals = [IndividualAccuracy(**_shares(own), name=name, photos=counts[name]) for name, own in outcomes.items()]
    confusable = [ConfusablePair(list(pair), count) for pair, count in pairs.most_common()]
    overall = _shares(sum(outcomes.values(), Counter()))
    return GalleryCheck(**overall, individuals=individuals, confusable=confusable, mislabelled=suspects)


def _shares(outcomes: Counter[str]) -> Accuracy:
    tested = outcomes["right"] + outcomes["wrong"] + outcomes["unknown"]
    counts = (outcomes[key] for key in ("nearest", "right", "wrong", "unknown"))
    return Accuracy(tested, *(round(100 * count / tested, 1) if tested else None for count in counts))
