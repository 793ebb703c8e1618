import random

import json5
import pytest

from memory_doctor.files.parsers import Malformed, parse_json5, parse_jsonc


def test_jsonc_has_comments_and_trailing_commas():
    text = '// a "b\n{"url": "a//b/*,]\\"", /* c */ "list": [1, // d\n],}'
    assert parse_jsonc(text) == {"url": 'a//b/*,]"', "list": [1]}


@pytest.mark.parametrize("fault", ["{a: 1}", "['a']", "[1/**/2]", "[1,,]", '["a]'])
def test_a_fault_in_jsonc_has_its_line(fault):
    with pytest.raises(Malformed) as raised:
        parse_jsonc(f"/* a\nb */\n{fault}")
    assert raised.value.line == 3


JSON5_PIECES = [
    *"{}[]:, \n\"'\\/.+-01eFxuvné\t\x01\xa0\ufeff\u2028",
    *[
        "\r\n",
        "$_",
        "0x",
        "00e9",
        "//",
        "/*",
        "*/",
        "null",
        "true",
        "NaN",
        "Infinity",
        "'b'",
        "{a:1}",
        "[1,2,]",
    ],
]


def test_json5_is_read_as_the_reference_library_reads_it():
    def outcome(parse, text):
        try:
            return repr(parse(text))
        except (Malformed, ValueError):
            return "refused"

    chance = random.Random(5)
    for _ in range(2000):
        frame = chance.choice(["%s", "[%s]", "{%s:1}", "{a:%s}", '"%s"', "'%s'"])
        text = frame % "".join(chance.choices(JSON5_PIECES, k=chance.randint(0, 4)))
        assert outcome(parse_json5, text) == outcome(json5.loads, text), text


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("{\n// one\n/* two\nthree */ a: 'b\\\nc',\nd: oops}", 6),
        ("{a: 1\nb: 2,\nc: @}", 2),
        ("{\na: 1, /* never closed\n}", 2),
        ("{\na: 1,\n\n", 2),
        ("[\n" * 101 + "]" * 101, 101),
    ],
)
def test_a_fault_in_json5_is_given_with_its_line(text, line):
    with pytest.raises(Malformed) as raised:
        parse_json5(text)
    assert raised.value.line == line
