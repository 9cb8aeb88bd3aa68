"""Committing, checking out and comparing folders."""

import pickle
from pathlib import Path

import pytest

import graven
from graven import data


def write(folder, **files):
    Path(folder).mkdir(exist_ok=True)
    for name, text in files.items():
        Path(folder, f"{name}.csv").write_text(text)
    return Path(folder)


def paths(changes):
    return [change.path for change in changes]


def test_a_commit_comes_back_and_the_command_line_knows_its_folder(anywhere, cli):
    first = data.commit("reviews", write("work", a="id,x\n1,2\n"), message="<b>first</b>")
    assert (first.changed, first.files, first.bytes, first.branch) == (True, 1, 9, "main")
    again = data.commit("reviews", "work")
    assert (again.changed, again.commit, again.bytes_added) == (False, first.commit, 0)
    assert data.checkout("reviews", "copy").added == ["a.csv"]
    assert Path("copy/a.csv").read_text() == "id,x\n1,2\n"
    assert not data.status("copy")

    write("copy", a="id,x\n1,33\n", b="y\n1\n")
    status = data.status("copy")
    assert (paths(status.added), paths(status.modified), status.commit) == (["b.csv"], ["a.csv"], first.commit)
    assert cli("data", "status", "copy")["modified"] == [{"path": "a.csv"}]
    assert paths(data.status(write("other", c="1"), since=first).removed) == ["a.csv"]

    log = pickle.loads(pickle.dumps(data.log("reviews")))
    assert [commit.commit for commit in log] == [first.commit]
    assert "&lt;b&gt;first" in log._repr_html_() and "&lt;b&gt;first" in first._repr_html_()


def test_a_diff_has_the_rows_of_tables(anywhere, cli):
    old = data.commit("reviews", write("work", a="id,x\n1,2\n2,5\n"))
    new = data.commit("reviews", write("work", a="id,x\n1,30\n2,5\n3,7\n", b="y\n1\n"))
    diff = data.diff(old, new, key="id")
    assert diff.modified[0].table["rows"] == {"added": 1, "removed": 0, "changed": 1, "same": 1}
    assert diff.modified[0].table == cli("data", "diff", old.version, "reviews", "--key", "id")["modified"][0]["table"]
    assert "rows changed" in repr(diff) and "<td>b.csv</td>" in diff._repr_html_()
    assert not data.diff(old, new, paths=Path("b.csv")).modified
    assert not data.diff(new, "reviews")


def test_no_edit_is_lost_unless_forced(anywhere):
    data.commit("reviews", write("work", a="1"))
    data.checkout("reviews", "mine")
    data.commit("reviews", write("work", theirs="2"))
    assert data.commit("reviews", write("mine", ours="3")).kept == ["theirs.csv"]

    write("mine", a="edited")
    with pytest.raises(graven.ConflictError, match=r"a\.csv"):
        data.checkout("reviews", "mine")
    assert Path("mine/a.csv").read_text() == "edited"
    assert data.checkout("reviews", "mine", force=True).modified == ["a.csv"]


def test_branches_are_merged_or_discarded(anywhere):
    data.commit("reviews", write("work", a="1"))
    data.commit("reviews", write("work", b="2"), branch="good")
    assert data.merge("reviews@good").files == 2
    data.commit("reviews", write("work", c="3"), branch="bad")
    data.discard("reviews@bad")
    assert [commit.files for commit in data.log("reviews")] == [2, 1]
    assert data.log("reviews", all=True)[0].temporary == "discarded"
    with pytest.raises(graven.InvalidInputError, match="REPO@BRANCH"):
        data.discard("reviews")
    with pytest.raises(graven.NotFoundError, match="reviews"):
        data.checkout("reveiws", "copy")
    assert not Path("copy").exists()
