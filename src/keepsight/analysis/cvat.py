"""Tracks as "CVAT for video 1.1" XML, for correcting them in CVAT."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

from keepsight.analysis.recorded import Recorded
from keepsight.types import Array, class_name

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NAME_ATTRIBUTE = (
    "<attributes><attribute><name>name</name><mutable>False</mutable><input_type>text</input_type>"
    "<default_value></default_value><values></values></attribute></attributes>"
)


def cvat_lines(recorded: Recorded) -> Iterator[str]:
    """The document in pieces. CVAT counts frames from 0; a track has its last class and name throughout."""
    tracks, name, frames, size = recorded.tracks, recorded.name, recorded.frames, recorded.size
    class_ids = dict.fromkeys(tracks.rows["class_id"].tolist())
    labels = {index: _NOT_XML.sub("", class_name(tracks.classes, index)) for index in class_ids}
    yield '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n  <meta>\n    <task>\n'
    yield f"      <name>{_text(name)}</name>\n      <size>{frames}</size>\n      <mode>interpolation</mode>\n"
    yield f"      <start_frame>0</start_frame>\n      <stop_frame>{max(0, frames - 1)}</stop_frame>\n      <labels>\n"
    for label in labels.values():
        yield f"        <label><name>{escape(label)}</name>{_NAME_ATTRIBUTE * bool(tracks.names)}</label>\n"
    yield "      </labels>\n"
    if size:
        yield f"      <original_size><width>{size[0]}</width><height>{size[1]}</height></original_size>\n"
    yield "    </task>\n  </meta>\n"
    for rows in recorded.each_track():
        names = rows["name"][rows["name"] >= 0]
        inside = f'<attribute name="name">{_text(tracks.names[names[-1]])}</attribute>' if len(names) else ""
        yield f'  <track id="{rows["id"][0]}" label={quoteattr(labels[rows["class_id"][-1]])} source="auto">\n'
        yield from _boxes(rows, frames, inside)
        yield "  </track>\n"
    yield "</annotations>\n"


def _boxes(rows: Array, frames: int, inside: str) -> Iterator[str]:
    """CVAT carries a box on until one marked as outside, so each stretch of a track ends with such a box."""
    numbers = rows["frame"].tolist()
    columns = (numbers, [*numbers[1:], frames + 1], rows["box"].tolist(), rows["observed"].tolist())
    for frame, following, (x1, y1, x2, y2), observed in zip(*columns, strict=True):
        rest = f'occluded="{int(not observed)}" xtl="{x1:.2f}" ytl="{y1:.2f}" xbr="{x2:.2f}" ybr="{y2:.2f}" z_order="0"'
        yield f'    <box frame="{frame - 1}" keyframe="1" outside="0" {rest}>{inside}</box>\n'
        if following > frame + 1:
            yield f'    <box frame="{frame}" keyframe="1" outside="1" {rest}>{inside}</box>\n'


def _text(text: str) -> str:
    return escape(_NOT_XML.sub("", text))
