"""Judges sightings against what has been usual for this target."""

from keepsight.following.model import Sighting

LOST = 0.45
"""Below this quality the target is lost."""
FOUND = 0.6
"""A lost target is back where it is expected at this quality."""
FOUND_ELSEWHERE = 0.7
SURE = 0.8
"""Learning slows below this quality, so that a creeping occlusion is not learned."""

_RATE = 0.04
_COLOUR = 0.5
_PATIENCE, _LEAST = 0.99, 0.7


class Judge:
    """Quality is 1 for a usual sighting. It multiplies the response's peak and the colours' likeness."""

    def __init__(self, first: Sighting) -> None:
        """``first`` is the target in the frame that it was learned from, which matches better than any later one."""
        self.peak, self.likeness = max(0.75 * first.peak, 1e-6), 0.8
        self.strictness = 1.0
        self.confidence = 1.0
        self._familiarity = 1.0

    def quality(self, sighting: Sighting) -> float:
        colour = min((sighting.likeness + 0.05) / (self.likeness + 0.05), 1.1)
        return max(sighting.peak, 0) / self.peak * colour**_COLOUR / self.strictness

    def trust(self, quality: float) -> float:
        """The share of the usual rates at which to learn from a sighting."""
        return min(max((quality - LOST) / (SURE - LOST), 0.1), 1)

    def held(self, sighting: Sighting, quality: float) -> None:
        """Take note of a sighting that was accepted."""
        self.peak += _RATE * (max(sighting.peak, 1e-6) - self.peak)
        self.likeness += _RATE * (sighting.likeness - self.likeness)
        self.strictness += 0.2 * (1 - self.strictness)
        self._familiarity += 0.2 * ((sighting.likeness + sighting.first_likeness) / 2 - self._familiarity)
        self.confidence = min(quality, 1) * self._familiarity**0.5

    def lost(self, quality: float) -> None:
        """Take note of a frame without the target, which will look less and less as it did."""
        self.strictness = max(self.strictness * _PATIENCE, _LEAST)
        self.confidence = min(quality, 1) * self._familiarity**0.5 / 2
