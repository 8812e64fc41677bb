"""Finding the very frame at which a track's individual changed, by looking again between two matches."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache

from keepsight.naming import crops
from keepsight.naming.tracks.changes import Signature, is_jump, signatures
from keepsight.naming.tracks.hindsight import Window
from keepsight.naming.tracks.online import Embed
from keepsight.types import Array, Image, unit
from keepsight.video.frame import Frame

_MOST_CROPS, _LEAST_STRIDE = 8, 5
_CLEARLY_NEARER = 0.6


def locate_changes(
    windows: Sequence[Window], frames: Iterable[tuple[Frame, Array]], embed: Embed
) -> dict[Window, tuple[int, int]]:
    """For each window, the old body's last frame and the new one's first, from the frames with their rows."""
    waiting = sorted(windows, key=lambda window: -window.before)
    searches: list[_Search] = []
    located: dict[Window, tuple[int, int]] = {}
    for frame, rows in frames:
        while waiting and waiting[-1].before <= frame.number:
            searches.append(_Search(waiting.pop()))
        for search in searches:
            if len(boxes := rows["box"][rows["id"] == search.window.track]):
                search.add(frame, boxes[0], next(signatures(frame, boxes)))
        located |= {each.window: each.finish(embed) for each in searches if each.window.after <= frame.number}
        searches = [each for each in searches if each.window not in located]
        if not searches and not waiting:
            break
    return located


class _Search:
    def __init__(self, window: Window) -> None:
        self.window = window
        self._stride = max(_LEAST_STRIDE, (window.after - window.before) // _MOST_CROPS)
        self._last: tuple[int, Signature] | None = None
        self._jumps: list[tuple[float, int, int]] = []
        self._crops: dict[int, Image] = {}

    def add(self, frame: Frame, box: Array, signature: Signature | None) -> None:
        if signature is None:
            return
        if self._last:
            self._jumps = sorted([*self._jumps, (signature.jump(self._last[1]), self._last[0], frame.number)])[-2:]
        self._last = frame.number, signature
        is_due = (frame.number - self.window.before) % self._stride == 0 or frame.number == self.window.after
        if is_due and (crop := crops.cut(frame.image, box)).size:
            self._crops[frame.number] = crop.copy()

    def finish(self, embed: Embed) -> tuple[int, int]:
        """A jump in the box's look that stands alone settles it. A gradual change needs the network."""
        if len(self._jumps) == 2 and is_jump(self._jumps[1][0], self._jumps[0][0]):
            return self._jumps[1][1:]
        numbers = list(self._crops)
        if len(numbers) < 4 or (numbers[0], numbers[-1]) != self.window[1:]:
            return self.window[1:]
        look = cache(lambda number: unit(embed([self._crops[number]]))[0])

        def is_nearer(number: int, to: int, than: int) -> bool:
            return bool(1 - look(number) @ look(to) < _CLEARLY_NEARER * (1 - look(number) @ look(than)))

        old, new, last = numbers[0], numbers[-1], len(numbers) - 1
        leaves = bisect_left(numbers, True, 1, last, key=lambda number: not is_nearer(number, old, new))
        arrives = bisect_left(numbers, True, leaves, last, key=lambda number: is_nearer(number, new, old))
        return numbers[leaves - 1], numbers[arrives]
