import pytest

from gpulab.errors import BadFileError
from gpulab.grading.roster import Enrolled, read_roster


@pytest.fixture
def read(tmp_path):
    def saved(text):
        (tmp_path / "roster.csv").write_text(text, encoding="utf-8")
        return read_roster(tmp_path / "roster.csv")

    return saved


@pytest.mark.parametrize(
    "text",
    [
        "Student ID,Name\n1234567,Student A\n",
        "Full Name,Email,SID\nStudent A,,1234567\n",
        "NETID;first_name;last_name\n1234567;Student;A\n",
        "Last Name\tFirst Name\tUsername\tStudent ID\nA\tStudent\tsa1\t1234567\n",
        "Name,Surname,ID number\nStudent,A,1234567\n",
        "Name,First name,SID\nA,Student,1234567\n",
        "Name,Last name,SID\nStudent A,A,1234567\n",
        "Student,ID,SIS User ID,SIS Login ID\n  Points Possible,,,\nStudent A,9,1234567,sa1\n"
        '"Student, Test",10,,e3b0c4\n',
        "SID,NetID,Name\n,1234567,Student A\n",
        "OrgDefinedId,Name\n#1234567,Student A\n",
        'id,name\n"1,234,567",Student A\n1234567.0,Student  A\n01234567,student a\n',
        'id,name\n="1234567",Student A\nTotal: 1,\n',
        "```csv\nid,name\n'1234567,Student A\n```\n",
    ],
)
def test_the_usual_exports_read_the_same(read, text):
    assert read(text) == [Enrolled("1234567", "Student A", "")]


def test_aliases_and_leading_zeros_are_kept_and_names_are_optional(read):
    assert read("Alias,ID\notter,007\n,12e456\n") == [("007", "", "otter"), ("12e456", "", "")]
    assert read("NetID\nab12\ncd34\n") == [("ab12", "", ""), ("cd34", "", "")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("SID,NetID,Name\n1,a1,Student A\n", "the columns SID and NetID differ"),
        ("ID,Name\n1,Student A\n1.2E+08,Student B\n", r"row 3: .* rounded the ID to 1.2E\+08"),
        ("ID;Name\n1,23457E+11;Student A\n", "row 2: a spreadsheet has rounded"),
        ("ID,Name\nAB1,Student A\nab1,Student B\n", "rows 2 and 3: .* both have the ID ab1"),
        ("ID,Name\n1,Student A\n,Student B\n", "row 3: Student B has no ID"),
        ("Name,Email\nStudent A,\n", "no row of headings with Student ID"),
        ("ID,Name\n#N/A,Student A\n", "row 2: #N/A is a spreadsheet's error"),
        ("ID,Name\n", "lists no student"),
    ],
)
def test_what_is_ambiguous_is_named(read, text, words):
    with pytest.raises(BadFileError, match=words):
        read(text)
