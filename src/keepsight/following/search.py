"""Where to look for a lost target: a few places and sizes on each frame, which in time cover all of them."""

import math

import numpy as np

Guess = tuple[np.ndarray, np.ndarray]
"""A centre and a size."""

_SPREAD = 1.1673039783 ** -np.arange(1.0, 5.0)
"""Multiples of these fill the unit cube evenly (Roberts' R4 sequence)."""
_WHOLE_FRAME_AFTER = 8
_STRETCHES = np.array([(1.25, 1.25), (0.8, 0.8), (1.2, 0.85), (0.85, 1.2)])
_MOST_CHANGE = 2.2


class Search:
    """One search, from the frame on which the target was lost."""

    def __init__(self, last_seen: np.ndarray, size: np.ndarray) -> None:
        self.last_seen, self.size = last_seen, size
        self.frames = 0
        self.lead: Guess | None = None
        """The last frame's best match, if it was worth another look."""

    def guesses(self, expected: np.ndarray, frame_size: np.ndarray) -> list[Guess]:
        """The next frame's guesses, in widening rings and later anywhere.

        One ring is around where the target's motion leads. The other is around where it was in the picture, since a
        camera that follows it keeps it there.
        """
        self.frames += 1
        guesses = [self._near(centre, 2 * self.frames + i) for i, centre in enumerate((expected, self.last_seen))]
        if self.frames > _WHOLE_FRAME_AFTER:
            x, y, _, change = self.frames * _SPREAD % 1
            guesses.append((frame_size * (x, y), self._varied(change)))
        return [(np.clip(centre, 0, frame_size), size) for centre, size in guesses]

    def follow_ups(self) -> list[Guess]:
        """The lead again, as it was and at another size or shape."""
        if self.lead is None:
            return []
        centre, size = self.lead
        stretched = size * _STRETCHES[self.frames % len(_STRETCHES)]
        return [self.lead, (centre, np.clip(stretched, self.size / _MOST_CHANGE, self.size * _MOST_CHANGE))]

    def _near(self, centre: np.ndarray, index: int) -> Guess:
        share, turn, change, _ = index * _SPREAD % 1
        reach = min(1.5 + self.frames / 4, 8)
        radius, angle = math.sqrt(self.size.prod()) * (0.5 + share * reach), 2 * math.pi * turn
        return centre + radius * np.array([math.cos(angle), math.sin(angle)]), self._varied(change)

    def _varied(self, change: float) -> np.ndarray:
        """A size that may be further from the last one the longer the target has been away."""
        return self.size * math.exp((2 * change - 1) * min(self.frames / 25, 0.5))
