"""Verifies candidates against what has been usual for this target."""

from keepsight.following.filters.model import Candidate

_LOST, _FOUND, _SURE = 0.5, 0.62, 0.75
"""Qualities: a held target is lost below the first; a lost one is back from the second; the third is learned fully."""
_ELSEWHERE_AT_ONCE, _ELSEWHERE_AT_LAST, _EASING = 0.92, 0.63, 0.01
"""A match further away may be a look-alike, so the bar starts high and falls each frame, while the search goes on."""
_FAINT = 0.42
_RATE = 0.04
_PEAK, _COLOUR = 0.6, 0.7
"""The powers of the two parts of quality."""
_PATIENCE, _LEAST = 0.99, 0.7
"""The longer a target is away, the less it looks as it did: the thresholds fall by this factor, down to this share."""
_MARGIN = 0.25


class Verifier:
    """Quality is 1 for a usual candidate. It multiplies the response's peak and the colours' similarity."""

    def __init__(self, first: Candidate) -> None:
        """``first`` is the target in the frame that it was learned from, which matches better than any later one."""
        self.confidence = 1.0
        self._peak, self._similarity = max(0.75 * first.peak, 1e-6), 0.8
        self._strictness, self._frames, self._is_held = 1.0, 0, True
        self._familiarity = 1.0
        """How much of the first frame's colours the box has lately had. It falls in a slow drift."""
        self._continuity = 1.0
        """Falls while the target is away, since what is found afterwards may be a look-alike."""

    def quality(self, candidate: Candidate) -> float:
        colour = min((candidate.similarity + 0.05) / (self._similarity + 0.05), 1.1)
        return (max(candidate.peak, 0) / self._peak) ** _PEAK * colour**_COLOUR

    def accepts(self, candidate: Candidate) -> bool:
        """Whether the best match where the target is expected is the target."""
        return self.quality(candidate) >= (_LOST if self._is_held else _FOUND) * self._strictness

    def accepts_elsewhere(self, candidate: Candidate, nearest: Candidate, frames: int) -> bool:
        """Whether a match from further away is the target, after a search of so many ``frames``."""
        needed = max(_ELSEWHERE_AT_ONCE - _EASING * frames, _ELSEWHERE_AT_LAST)
        return self.quality(candidate) >= needed and self.prefers(candidate, nearest)

    def prefers(self, candidate: Candidate, nearest: Candidate) -> bool:
        """Whether a match from further away is a better guess than the ``nearest`` one."""
        return self.quality(candidate) >= max(self.quality(nearest) + _MARGIN, _LOST)

    def is_plausible(self, candidate: Candidate) -> bool:
        return self.quality(candidate) > _FAINT * self._strictness

    def trust(self, candidate: Candidate) -> float:
        """The share of the usual rates at which to learn: low for a poor match, which may be half hidden."""
        return min(max((self.quality(candidate) / self._strictness - _LOST) / (_SURE - _LOST), 0.1), 1)

    def held(self, candidate: Candidate) -> None:
        """Take note of a candidate that was accepted."""
        self._familiarity += 0.08 * (candidate.first_similarity - self._familiarity)
        self._continuity += 0.003 * (1 - self._continuity)
        self.confidence = self._confidence(candidate)
        self._is_held, self._frames = True, self._frames + 1
        rate = max(_RATE, 1 / (self._frames + 2))
        self._peak += rate * (max(candidate.peak, 1e-6) - self._peak)
        self._similarity += rate * (candidate.similarity - self._similarity)
        self._strictness += 0.1 * (1 - self._strictness)

    def lost(self, nearest: Candidate) -> None:
        """Take note of a frame without the target."""
        self._continuity += 0.025 * (0.3 - self._continuity)
        self.confidence = self._confidence(nearest) / 2
        self._is_held, self._strictness = False, max(self._strictness * _PATIENCE, _LEAST)

    def _confidence(self, candidate: Candidate) -> float:
        return (min(self.quality(candidate), 1) * min(0.1 + self._familiarity, 1)) ** 0.5 * self._continuity
