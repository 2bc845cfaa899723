import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepglass.tools.builtin.files.diff import unified_diff


def patched(before, diff):
    old, new, position = before.splitlines(), [], 0
    for line in diff.split("\n")[2:]:
        if hunk := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(hunk[1]) - (hunk[2] != "0")
            new, position = new + old[position:start], start
            continue
        if line[0] in " -":
            assert old[position] == line[1:]
            position += 1
        if line[0] in " +":
            new.append(line[1:])
    return "".join(f"{line}\n" for line in new + old[position:])


texts = st.lists(st.sampled_from([f"{c}\n" for c in "abcdefg"]), max_size=40).map("".join)


@given(texts, texts)
def test_applying_the_diff_gives_the_new_text(before, after):
    assert patched(before, unified_diff(before, after, "f")) == after


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("a\n", "a", ["-a", "+a", "\\ No newline at end of file"]),
        ("a\r\n", "a\n", ["-a⟦CR⟧", "+a"]),
        ("a\r\nb\r\n", "a\r\nc\r\n", [" a", "-b", "+c"]),
        ("a", "a\r", ["-a", "\\ No newline at end of file", "+a⟦CR⟧"]),
    ],
)
def test_no_change_of_line_ends_is_hidden(before, after, shown):
    assert unified_diff(before, after, "f").split("\n")[3:][: len(shown)] == shown


@pytest.mark.parametrize("period", [1, 7, 50_000])
def test_two_far_apart_changes_in_a_long_file_give_a_short_diff(period):
    lines = [f"{number % period}\n" for number in range(50_000)]
    after = "".join([*lines[:10], "x\n", *lines[10:-10], "y\n", *lines[-10:]])
    diff = unified_diff("".join(lines), after, "f")
    assert [line for line in diff.split("\n")[2:] if line[0] in "+-"] == ["+x", "+y"]
