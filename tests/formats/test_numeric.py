import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keepsight.errors import InputError
from keepsight.formats.numeric import parse_numbers
from keepsight.formats.table import Table


@pytest.mark.parametrize("spelling", ["{!r}", "{:.2f}", "{:.18e}", "{:.0f}", "{:.14f}"])
def test_numbers_equal_pythons_to_the_last_bit(spelling):
    rng = np.random.default_rng(0)
    values = rng.choice([-1, 1], 20_000) * 10 ** rng.uniform(-3, 6, 20_000)
    cells = [spelling.format(value) for value in [*values.tolist(), *values.astype(np.float32).tolist()]]
    assert parse_numbers("\n".join(cells), ",", 1)[0].tolist() == [float(cell) for cell in cells]


def outcome(text, compiled):
    try:
        table = Table("t.csv", text, (), compiled)
        return table.width, str(table.numbers([0, 1], missing=True).tolist()), table.lines
    except InputError as error:
        return str(error)


cells = st.sampled_from(
    ["1", "-2.5", "3e+2", "1e-400", " 4 ", "", "x", "1 2", "5.", "-", "1e+", "nan", "9" * 25, "1,5"]
)


@settings(max_examples=500)
@given(st.lists(st.lists(cells, min_size=2, max_size=3), max_size=3), st.sampled_from([",", ";", "\t", " "]))
def test_the_compiled_reader_agrees_with_the_general_one(rows, separator):
    text = "\n".join(separator.join(row) for row in [["1", "2"], *rows])
    assert outcome(text, True) == outcome(text, False)
