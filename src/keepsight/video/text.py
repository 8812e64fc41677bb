"""Text in any script as a mask to paint with."""

import functools
import unicodedata
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keepsight.errors import log
from keepsight.types import Array

Font = ImageFont.FreeTypeFont


@functools.lru_cache(2048)
def text_mask(text: str, height: int) -> Array:
    """`text` in white on black, `height` pixels high with its margins, and of even width."""
    file, text = legible(text)
    font = _font(file, round(height * 0.72))
    width = round(font.getlength(text)) + height // 2
    mask = Image.new("L", (width + width % 2, height))
    ImageDraw.Draw(mask).text((height // 4, round(height * 0.76)), text, 255, font, anchor="ls")
    return np.asarray(mask)


@functools.lru_cache(256)
def legible(text: str) -> tuple[str | None, str]:
    """The font that has most of the characters, and the text with the rest spelt in Latin letters.

    None stands for Pillow's own font, which is enough for ASCII.
    """
    text = " ".join(text.split())
    if text.isascii():
        return None, text
    from anyascii import anyascii

    file, missing = _best_font(frozenset(c for c in text if unicodedata.category(c)[0] not in "CZ"))
    spelt = "".join(anyascii(c) if c in missing else c for c in text)
    if missing:
        log.warning("no installed font can draw %r, so the video says %r; install the Noto fonts", text, spelt)
    return file, spelt


@functools.cache
def _font(file: str | None, size: int) -> Font:
    font = ImageFont.truetype(file, size) if file else ImageFont.load_default(size)
    assert isinstance(font, Font)
    return font


@functools.lru_cache(256)
def _best_font(characters: frozenset[str]) -> tuple[str | None, frozenset[str]]:
    from matplotlib import ft2font

    best, fewest = None, characters
    for file in _font_files():
        try:
            font = ft2font.FT2Font(file)
        except (RuntimeError, OSError):  # a bitmap font, or a damaged one
            continue
        missing = frozenset(c for c in characters if not font.get_char_index(ord(c)))
        if font.scalable and len(missing) < len(fewest):
            best, fewest = file, missing
        if not fewest:
            break
    return best, fewest


@functools.cache
def _font_files() -> list[str]:
    """DejaVu Sans, which comes with matplotlib, and then the system's fonts, with plain sans-serif ones first."""
    from matplotlib import font_manager

    def rank(file: str) -> tuple[bool, bool, str]:
        name = Path(file).stem.lower()
        return any(style in name for style in ("bold", "italic", "oblique", "light", "thin")), "sans" not in name, name

    # A last-resort font claims every character, and draws a box for each.
    system = [file for file in font_manager.findSystemFonts() if "lastresort" not in file.lower()]
    return [str(font_manager.findfont("DejaVu Sans")), *sorted(system, key=rank)]
