"""However a table of boxes is saved, it gives the clean boxes or an InputError."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from keepsight.errors import InputError
from keepsight.tables.box_table import BoxReader

TITLES = ["frame", "track_id", "left", "top", "width", "height", "score", "class"]
SPELLINGS = [str, str.upper, str.title, lambda title: title.replace("_", "-")]

numbers = st.integers(200, 200_000).map(lambda hundredths: hundredths / 100)
boxes = st.tuples(numbers, numbers, numbers, numbers, st.integers(1, 999).map(lambda n: n / 1000), st.integers(0, 9))
tables = st.lists(boxes, min_size=1, max_size=12).map(
    lambda rows: [(1 + index // 2, 1 + index % 2, *row) for index, row in enumerate(rows)]
)


@st.composite
def saved(draw, rows):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    separator, number = pick(",", ";", "\t", " ", "|", ", "), pick("{}", "{:.3f}", "{:.8e}", "{:,}")
    decimal, quote = pick(".", ".", ","), pick("{}", "{}", '"{}"')
    header = pick("none", "names", "comment", "numbers")
    order = draw(st.permutations(range(8))) if header in ("names", "comment") else range(8)
    cells = [[number.format(row[column]).replace(".", decimal) for column in order] for row in rows]
    if any(separator.strip() in cell for row in cells for cell in row if separator.strip()):
        quote = '"{}"'
    if header != "none":
        spell = pick(*SPELLINGS)
        cells.insert(0, [str(column) if header == "numbers" else spell(TITLES[column]) for column in order])
        if header != "comment" and draw(st.booleans()):  # with the rows' numbers, as pandas writes them
            cells = [[str(index - 1) if index else "", *row] for index, row in enumerate(cells)]
    end = pick("", "", separator)
    lines = [separator.join(map(quote.format, row)) + end for row in cells]
    lines[0] = "# " * (header == "comment") + lines[0]
    lines.insert(draw(st.integers(1, len(lines))), pick("", "", "# a remark", separator * 7))
    lines = [*pick([], [], ["Camera 2"], ["# made on 4.1.2020", ""]), *lines]
    return (pick("\n", "\r\n", "\r").join(lines) + pick("", "\n")).encode(pick("utf-8", "utf-8-sig", "utf-16"))


def read(data, characters=-1):
    blocks = [block for block in BoxReader(with_ids=True).blocks(data, characters) if len(block.frames)]
    assert blocks and all(block.scores is not None and block.class_ids is not None for block in blocks)
    return np.vstack([np.column_stack([b.frames, b.ids, b.boxes, b.scores, b.class_ids]) for b in blocks])


def expected(rows):
    table = np.array(rows)
    table[:, 4:6] += table[:, 2:4]
    return table


@settings(max_examples=400)
@given(tables, st.data())
def test_any_way_of_saving_gives_the_clean_boxes_or_an_error(rows, data):
    try:
        found = read(data.draw(saved(rows)))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        np.testing.assert_allclose(found, expected(rows))


@given(tables, st.sampled_from(",;\t| "), st.sampled_from(["\n", "\r\n"]), st.sampled_from([-1, 1, 64]))
def test_the_usual_ways_are_never_refused(rows, separator, newline, characters):
    rows = rows + [(frame, 1, *rows[0][2:]) for frame in range(10, 120)]
    text = newline.join(separator.join(map(str, row)) for row in [TITLES, *rows])
    np.testing.assert_allclose(read(text.encode(), characters), expected(rows))


@given(st.integers(0, 2**32), st.integers(1, 4), st.booleans())
def test_corners_of_moving_objects_never_pass_for_sizes(seed, count, whole):
    rng = np.random.default_rng(seed)
    steps = rng.uniform(1, 6, (count, 2)) * rng.choice([-1, 1], (count, 2))
    near = rng.uniform(200, 900, (count, 2)) + np.arange(30)[:, None, None] * steps
    edges = np.concatenate([near, near + rng.uniform(20, 80, (count, 2))], axis=2) + rng.normal(0, 1, (30, count, 4))
    rows = [(f + 1, i, *edges[f, i].round(0 if whole else 2), 0.9, 0) for f in range(30) for i in range(count)]
    try:
        read("\n".join(",".join(map(str, row)) for row in rows).encode())
    except InputError as error:
        assert "right and bottom edges" in str(error)
    else:
        raise AssertionError("corners were read as sizes")
