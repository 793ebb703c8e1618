import pytest

from memory_doctor.files.parsers import Malformed, parse_jsonc


def test_jsonc_has_comments_and_trailing_commas():
    text = '// a "b\n{"url": "a//b/*,]\\"", /* c */ "list": [1, // d\n],}'
    assert parse_jsonc(text) == {"url": 'a//b/*,]"', "list": [1]}


@pytest.mark.parametrize("fault", ["{a: 1}", "['a']", "[1/**/2]", "[1,,]", '["a]'])
def test_a_fault_in_jsonc_has_its_line(fault):
    with pytest.raises(Malformed) as raised:
        parse_jsonc(f"/* a\nb */\n{fault}")
    assert raised.value.line == 3
