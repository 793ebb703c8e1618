from hypothesis import given, settings
from hypothesis import strategies as st

from memory_doctor.markdown import parse

PIECES = ["[[a]]", "[[a]]", "\n", "\n\n", "`", "```", "~~~", "    ", "\t", "<!--", "-->", "- ", "> ", "text "]


@settings(max_examples=10 * settings().max_examples)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_wikilinks_are_those_that_the_parser_finds_outside_code(pieces):
    data = "".join(pieces).encode()
    code = parse.parsed_literals(data)
    written = [at for at in range(len(data)) if data.startswith(b"[[a]]", at)]
    assert [link.start for link in parse.wikilinks(data)] == [at for at in written if at not in code]
