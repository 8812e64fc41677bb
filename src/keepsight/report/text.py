"""Text in any script as a mask to paint with."""

import functools
import unicodedata

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keepsight.types import Array

Font = ImageFont.FreeTypeFont


@functools.lru_cache(2048)
def text_mask(text: str, height: int) -> Array:
    """`text` in white on black, `height` pixels high with its margins, and of even width."""
    font = _font(_font_file(frozenset(text)), round(height * 0.72))
    width = round(font.getlength(text)) + height // 2
    mask = Image.new("L", (width + width % 2, height))
    ImageDraw.Draw(mask).text((height // 4, round(height * 0.76)), text, 255, font, anchor="ls")
    return np.asarray(mask)


@functools.cache
def _font(file: str | None, size: int) -> Font:
    font = ImageFont.truetype(file, size) if file else ImageFont.load_default(size)
    assert isinstance(font, Font)
    return font


@functools.lru_cache(256)
def _font_file(characters: frozenset[str]) -> str | None:
    """The font that has most of the characters; None stands for Pillow's own, which is enough for ASCII."""
    wanted = [ord(c) for c in characters if unicodedata.category(c)[0] not in "CZ"]
    if all(code < 128 for code in wanted):
        return None
    from matplotlib import font_manager, ft2font

    def rank(entry: font_manager.FontEntry) -> tuple[bool, ...]:
        return entry.style != "normal", entry.weight not in (400, "normal"), "Sans" not in entry.name

    best, most = None, 0
    for entry in sorted(font_manager.fontManager.ttflist, key=rank):
        if "Last Resort" in entry.name:  # claims every character, and draws a box for each
            continue
        font = ft2font.FT2Font(entry.fname)
        if font.scalable and (count := sum(bool(font.get_char_index(code)) for code in wanted)) > most:
            best, most = entry.fname, count
        if most == len(wanted):
            break
    return best
