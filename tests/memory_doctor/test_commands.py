import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_doctor.commands import PROGRAM, Command

WORDS = st.one_of(st.text(), st.text("'\"$\\x0a \n#é"), st.binary().map(os.fsdecode))


@given(st.lists(WORDS, min_size=1, max_size=5))
def test_a_printed_command_reads_back_as_its_arguments(words):
    command = Command.of(*words)
    assert Command.parse(str(command)) == command


@pytest.mark.parametrize("line", ["", "a  b", "a; b", "a $(b)", "a 'b", 'a "b"', "a $'\\n'", "a\n"])
def test_a_line_that_we_would_not_print_is_not_read(line):
    assert Command.parse(line) is None


@pytest.mark.parametrize("name", ["repair", "finding", "any-other"])
def test_our_commands_take_the_runs_flags(name):
    assert str(Command.of(PROGRAM, name).with_run_flags("--path", "a b")) == f"{PROGRAM} {name} --path 'a b'"


@pytest.mark.parametrize(
    "words", [(PROGRAM, "explain", "a.b"), ("openclaw", "memory"), (f"{PROGRAM} repair",)]
)
def test_explain_and_other_programs_do_not(words):
    assert Command(words).with_run_flags("--path", "a").words == words
