"""Judges sightings against what has been usual for this target."""

from keepsight.following.filters.model import Sighting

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


class Judge:
    """Quality is 1 for a usual sighting. It multiplies the response's peak and the colours' likeness."""

    def __init__(self, first: Sighting) -> None:
        """``first`` is the target in the frame that it was learned from, which matches better than any later one."""
        self.confidence = 1.0
        self._peak, self._likeness = max(0.75 * first.peak, 1e-6), 0.8
        self._strictness, self._frames, self._is_held = 1.0, 0, True
        self._familiarity = 1.0
        """How much of the first frame's colours the box has lately had. It falls in a slow drift."""
        self._continuity = 1.0
        """Falls while the target is away, since what is found afterwards may be a look-alike."""

    def quality(self, sighting: Sighting) -> float:
        colour = min((sighting.likeness + 0.05) / (self._likeness + 0.05), 1.1)
        return (max(sighting.peak, 0) / self._peak) ** _PEAK * colour**_COLOUR

    def accepts(self, sighting: Sighting) -> bool:
        """Whether the best match where the target is expected is the target."""
        return self.quality(sighting) >= (_LOST if self._is_held else _FOUND) * self._strictness

    def accepts_elsewhere(self, sighting: Sighting, nearest: Sighting, frames: int) -> bool:
        """Whether a match from further away is the target, after a search of so many ``frames``."""
        needed = max(_ELSEWHERE_AT_ONCE - _EASING * frames, _ELSEWHERE_AT_LAST)
        return self.quality(sighting) >= needed and self.prefers(sighting, nearest)

    def prefers(self, sighting: Sighting, nearest: Sighting) -> bool:
        """Whether a match from further away is a better guess than the ``nearest`` one."""
        return self.quality(sighting) >= max(self.quality(nearest) + _MARGIN, _LOST)

    def is_plausible(self, sighting: Sighting) -> bool:
        return self.quality(sighting) > _FAINT * self._strictness

    def trust(self, sighting: Sighting) -> float:
        """The share of the usual rates at which to learn: low for a poor match, which may be half hidden."""
        return min(max((self.quality(sighting) / self._strictness - _LOST) / (_SURE - _LOST), 0.1), 1)

    def held(self, sighting: Sighting) -> None:
        """Take note of a sighting that was accepted."""
        self._familiarity += 0.08 * (sighting.first_likeness - self._familiarity)
        self._continuity += 0.003 * (1 - self._continuity)
        self.confidence = self._confidence(sighting)
        self._is_held, self._frames = True, self._frames + 1
        rate = max(_RATE, 1 / (self._frames + 2))
        self._peak += rate * (max(sighting.peak, 1e-6) - self._peak)
        self._likeness += rate * (sighting.likeness - self._likeness)
        self._strictness += 0.1 * (1 - self._strictness)

    def lost(self, nearest: Sighting) -> None:
        """Take note of a frame without the target."""
        self._continuity += 0.025 * (0.3 - self._continuity)
        self.confidence = self._confidence(nearest) / 2
        self._is_held, self._strictness = False, max(self._strictness * _PATIENCE, _LEAST)

    def _confidence(self, sighting: Sighting) -> float:
        return (min(self.quality(sighting), 1) * min(0.1 + self._familiarity, 1)) ** 0.5 * self._continuity
