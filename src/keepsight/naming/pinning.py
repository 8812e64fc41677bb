"""Finding the very frame at which a track's individual changed, by looking again between two matches."""

from collections.abc import Iterable, Sequence

import numpy as np

from keepsight.naming import crops
from keepsight.naming.hindsight import Window
from keepsight.naming.neighbours import unit
from keepsight.naming.online import Embed, glancer
from keepsight.naming.suspicion import Glance, is_jump
from keepsight.types import Array, Image
from keepsight.video.frame import Frame

_MOST_CROPS, _LEAST_STRIDE = 16, 3
_CLEARLY_NEARER = 0.6
_RUNNER_UP_SHARE = 0.6


def pin_changes(
    windows: Sequence[Window], frames: Iterable[tuple[Frame, Array]], embed: Embed
) -> dict[Window, tuple[int, int]]:
    """For each window, the old body's last frame and the new one's first, from the frames with their rows."""
    waiting = sorted(windows, key=lambda window: -window.before)
    searches: list[_Search] = []
    pinned: dict[Window, tuple[int, int]] = {}
    for frame, rows in frames:
        while waiting and waiting[-1].before <= frame.number:
            searches.append(_Search(waiting.pop()))
        glance = glancer(frame) if searches else None
        for search in searches:
            if glance and len(boxes := rows["box"][rows["id"] == search.window.track]):
                search.add(frame, boxes[0], glance(boxes[0]))
        pinned |= {each.window: each.finish(embed) for each in searches if each.window.after <= frame.number}
        searches = [each for each in searches if each.window not in pinned]
        if not searches and not waiting:
            break
    return pinned


class _Search:
    def __init__(self, window: Window) -> None:
        self.window = window
        self._stride = max(_LEAST_STRIDE, (window.after - window.before) // _MOST_CROPS)
        self._last: tuple[int, Glance] | None = None
        self._jumps: list[tuple[float, int, int]] = []
        self._crops: dict[int, Image] = {}

    def add(self, frame: Frame, box: Array, glance: Glance | None) -> None:
        if glance is None:
            return
        if self._last:
            self._jumps = sorted([*self._jumps, (glance.jump(self._last[1]), self._last[0], frame.number)])[-2:]
        self._last = frame.number, glance
        is_due = (frame.number - self.window.before) % self._stride == 0 or frame.number == self.window.after
        if is_due and (crop := crops.cut(frame.image, box)).size:
            self._crops[frame.number] = crop.copy()

    def finish(self, embed: Embed) -> tuple[int, int]:
        """A jump in the box's look that stands alone settles it. A gradual change needs the network."""
        if len(self._jumps) == 2 and is_jump(self._jumps[1][0], _RUNNER_UP_SHARE * self._jumps[0][0]):
            return self._jumps[1][1:]
        numbers = list(self._crops)
        if len(numbers) < 3 or (numbers[0], numbers[-1]) != self.window[1:]:
            return self.window[1:]
        embeddings = unit(embed(list(self._crops.values())))
        from_old, from_new = 1 - embeddings @ embeddings[0], 1 - embeddings @ embeddings[-1]
        still_old = int(np.cumprod(from_old < _CLEARLY_NEARER * from_new)[1:].sum())
        already_new = int(np.cumprod((from_new < _CLEARLY_NEARER * from_old)[::-1])[1:].sum())
        return numbers[still_old], numbers[-1 - already_new]
