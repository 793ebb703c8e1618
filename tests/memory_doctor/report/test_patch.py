import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_doctor.changes.edits import edits_between
from memory_doctor.report.patch import unified_diff
from memory_doctor.secrets.replace import masked_file
from tests.support.keys import vendor_keys

LINES = [b"a\n", b"b\n", b"\n", b"c\r\n", b"-- d\n", b"\xff\x1b\n", b"e\rf", *(b"%d\n" % n for n in range(9))]
texts = st.lists(st.sampled_from(LINES), min_size=1, max_size=40).map(b"".join)


def patch_of(old, new, name="note.md"):
    return b"".join(line.text + b"\n" for line in unified_diff(name, old, new))


@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "-p1", "--binary", "--fuzz=0"]])
@given(st.none() | texts, st.none() | texts, st.sampled_from(["a.md", "a b.md", "笔记.md", 'a"\n\x1b.md']))
def test_other_tools_apply_a_patch(tmp_path_factory, tool, old, new, name):
    note = tmp_path_factory.mktemp("patch") / name
    if old is not None:
        note.write_bytes(old)
    if old != new:
        subprocess.run(tool, input=patch_of(old, new, name), cwd=note.parent, check=True, capture_output=True)
    assert (note.read_bytes() if note.exists() else None) == new


@pytest.mark.parametrize("line", [lambda n: b"%d" % n, lambda n: b"same", lambda n: b"%d" % (n % 7)])
def test_edits_of_a_long_text_are_correct_and_few_where_its_lines_differ(line):
    old = [line(n) for n in range(50_000)]
    new = [b"changed" if n % 50 == 9 else each for n, each in enumerate(old)]
    edits, rebuilt = edits_between(old, new), list(old)
    for edit in reversed(edits):
        rebuilt[edit.old.start : edit.old.stop] = new[edit.new.start : edit.new.stop]
    assert rebuilt == new
    assert len(set(old)) < len(old) or sum(len(edit.old) for edit in edits) == 1000


@pytest.mark.parametrize("kind", ["anthropic", "private key", "url"])
def test_a_change_inside_a_key_shows_and_neither_key_does(kind):
    old, new = (vendor_keys(seed)[kind] for seed in (1, 2))
    patch = patch_of(f"# Keys\n{old}".encode(), f"# Keys\n{new}".encode()).decode()
    assert "[masked]" in patch and "\n-" in patch and patch.count("\n+") > 1
    assert not any(line[-28:-18] in patch for key in (old, new) for line in key.splitlines()[-2:])


def test_a_private_key_stays_masked_where_only_one_side_has_its_heading():
    heading, body = vendor_keys()["private key"].encode().split(b"\n", 1)
    whole = heading + b"\n" + body
    assert body[:20] not in patch_of(body, whole) + patch_of(whole, body)


def test_a_utf_16_file_is_masked_in_its_own_encoding():
    text = f"Key: {vendor_keys()['github']}\r\n"
    assert masked_file(text.encode("utf-16")).decode("utf-16") == "Key: [masked]\r\n"
    assert masked_file(b"\xff\xfea\0b") == b"\xff\xfea\0b"


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (b"\0\1", b"Binary"),
        ("é".encode("utf-16"), b"UTF-16"),
        (b"\n" * 500_001, b"500,000 lines"),
        (b"", b"empty"),
    ],
    ids=["binary", "utf-16", "long", "empty"],
)
def test_what_has_no_lines_to_compare_gets_one_line(new, words):
    (line,) = unified_diff("note.md", None, new)
    assert words in line.text
