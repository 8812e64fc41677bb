import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from keepsight.errors import InputError
from keepsight.tables.table import read_table, write_table

VALUES = [[1, -2.5, 30], [2, 0.25, 1400]]


@pytest.fixture
def read(tmp_path):
    def read(text, known=(), encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv", known)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1,-2.5,30\n2,0.25,1400",
        "1, -2.5, 30\r\n2, 0.25, 1400\r\n",
        "1;-2,5;30\r2;0,25;1400\r",
        "1\t-2.5\t30\n\n2\t0.25\t1400\n  \n",
        "  1   -2.5 30\n2 0.25\t1400 \n",
        "1 -2,5 30\n2 0,25 1400\n",
        "1,\t-2.5,\t30\n2,\t0.25,\t1400\n",
        '\ufeff"1","-2,5","30"\n"2","0,25","1400"\n',
        "1,-2.5,30,\n2,0.25,1400,\n,,,\n",
        "sep=|\n1|\u22122.5|3e1\n2.0|.25|1400\n",
        "Camera 2 report,,\n,,\n# made: today\n1,-2.5,30\n# a note\n2,0.25,1400\n",
    ],
)
def test_numbers_without_a_header(read, text):
    table = read(text, known=["frame"])
    assert (table.header, table.width) == ((), 3)
    assert table.numbers([0, 1, 2]).tolist() == VALUES


@pytest.mark.parametrize(
    "head",
    [
        "time,left_x,y",
        "TIME , Left X ,Y",
        "Report,,\n\ntime,leftX,y",
        "# time,left-x,y",
        "Details,Values,\ntime,left_x,y\ns,px,px",
    ],
)
def test_header_in_any_spelling(read, head):
    table = read(head + "\n1,-2.5,30\n2,0.25,1400\n", known=["time", "left_x"])
    assert table.header == ("time", "left_x", "y")
    assert table.numbers(["time", "left_x", "y"]).tolist() == VALUES


def test_utf16_from_a_spreadsheet(read):
    assert read("a\tb\tc\n1\t-2.5\t30\n2\t0.25\t1400\n", encoding="utf-16").numbers("abc").tolist() == VALUES


def test_text_table(read):
    table = read('My labels\nFile;Label\nclip 1 2.mp4;"a;\nb"\nx.mp4;\n', known=["file", "label"])
    assert table.texts("file") == ["clip 1 2.mp4", "x.mp4"]
    assert table.texts("label") == ["a;\nb", ""]
    assert list(table.lines) == [3, 5]


def test_missing_values_only_on_request(read):
    table = read("NaN,NaN,NaN\n1,,n/a\n1,2,3\n")
    assert np.isnan(table.numbers([0, 1, 2], missing=True)).sum(axis=1).tolist() == [3, 2, 0]
    with pytest.raises(InputError, match="line 1: column 1 holds 'NaN'"):
        table.numbers([0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3,x\n", "line 4: column 'b' holds 'x'"),
        ("1,2\n3\n", "line 2: column 2 is empty"),
        ("1,2\n3,inf\n", "line 2: .* finite"),
        ("a,b\n1,2\n3,4,5\n", "line 3: 3 values where the header has 2"),
        ("1;1,234\n2;5\n", "line 1: .*thousands"),
        ('a,b\n1,"2\n3,4\n', "quote on line 2"),
        ("1,2\0\n", "not a text file"),
    ],
)
def test_errors_name_the_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers([0, 1])


def test_other_refusals(read, tmp_path):
    with pytest.raises(InputError, match=r"line 2: .*whole number"):
        read("1,1\n1.5,1\n").integers(0)
    with pytest.raises(InputError, match="needs a column named 'z', but its columns are a, b"):
        read("a,b\n1,2\n").require("z")
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(tmp_path / "t.csv", max_bytes=4)
    with pytest.raises(InputError, match="cannot read"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="UTF-8"):
        read("name,x\nZoë,1\n", encoding="cp1252")


def test_empty_files(read):
    assert read("").numbers([0, 1]).shape == (0, 2)
    assert read("a,b\n", known=["a"]).numbers(["b"]).shape == (0, 1)


def test_formulas_are_written_as_text(tmp_path):
    write_table(tmp_path / "t.csv", ["name", "x"], [["=1+1", -1.5], ["@home", None]])
    assert (tmp_path / "t.csv").read_text() == "name,x\n'=1+1,-1.5\n'@home,\n"


names = st.text("ab '\",;=-@#\né猫", max_size=8).map(str.strip)


@settings(max_examples=200, deadline=None, derandomize=True)
@example([(",\n;", 0.0)])
@example([(",\n,", 0.0)])
@given(st.lists(st.tuples(names, st.floats(allow_nan=False, allow_infinity=False)), max_size=5))
def test_what_is_written_reads_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    write_table(path, ["name", "x"], rows)
    table = read_table(path, ["name", "x"])
    assert list(zip(table.texts("name"), table.numbers(["x"])[:, 0], strict=True)) == rows


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text('12.,;\t "\n#-ex', max_size=30))
def test_any_text_gives_numbers_or_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text)
    try:
        table = read_table(path, ["x"])
        assert table.numbers([0]).shape == (len(table), 1)
    except InputError as error:
        assert str(path) in str(error)
