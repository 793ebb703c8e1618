"""Stored sketches are compared with new ones, so their bytes must stay as they are."""

from hypothesis import given
from hypothesis import strategies as st

from memory_doctor.changes.sketch import sketch_of
from memory_doctor.notes.facts import gather_facts
from tests.support.keys import KEY

LINES = ["---", "name: a", "# Title", "1. [x] Deploys wait for 2 reviews on Fridays.", "", f"Use {KEY} here."]


@given(
    st.lists(st.sampled_from(LINES), max_size=8),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_knowing_a_notes_facts_changes_no_sketch(lines, ending, encoding):
    data = ending.join(lines).encode(encoding)
    assert sketch_of(data, gather_facts(data)) == sketch_of(data)


def test_a_line_with_a_key_is_left_out():
    data = "\n".join(LINES[2:]).encode()
    assert sketch_of(data, gather_facts(data)) == sketch_of("\n".join(LINES[2:-1]).encode())
