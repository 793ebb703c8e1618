"""Tidying loses no line, and deleting loses exactly the deleted ones."""

import random
import textwrap

import pytest

from memory_doctor.changes.lost_lines import Rewrite, not_added

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def lost(old, new, *elsewhere):
    rewrite = Rewrite(old, new)
    rewrites = [rewrite, *(Rewrite(b"", text) for text in elsewhere)]
    _, nowhere = not_added(rewrite.lost, rewrites)
    return [line.number for line in rewrite.lost if line.key in nowhere]


def word(chance, cjk):
    if cjk:
        return "".join(chr(0x4E00 + chance.randrange(800)) for _ in range(2))
    return chance.choice(["the", "of", "and", *("".join(chance.choices(SYLLABLES, k=3)) for _ in range(6))])


def tidied(chance, entry, cjk):
    words = list(entry)
    if chance.random() < 0.3:
        words[chance.randrange(len(words))] = word(chance, cjk)
    return words


@pytest.mark.parametrize("cjk", [False, True])
@pytest.mark.parametrize("seed", range(60))
def test_only_deleted_lines_are_lost_whatever_tidying_goes_with_it(seed, cjk):
    chance, space = random.Random(seed), "" if cjk else " "
    entries = [[word(chance, cjk) for _ in range(chance.randint(10, 20))] for _ in range(30)]
    old = [f"- [ ] {space.join(entry)} (2026-01-{n + 1:02})" for n, entry in enumerate(entries)]
    deleted = set(chance.sample(range(30), chance.choice([0, 0, 1, 5, 20])))
    here, there = [], []
    for n in chance.sample(range(30), 30):
        moves = chance.random() < 0.3
        date = f"2026-01-{n + 1:02}" if moves or chance.random() < 0.5 else "2027-02-28"
        line = (
            f"{chance.choice(['*', '- [x]', f'{n}.'])} {space.join(tidied(chance, entries[n], cjk))} ({date})"
        )
        if n not in deleted:
            width = chance.choice([30, 500])
            (there if moves else here).extend(textwrap.wrap(line, width, break_on_hyphens=False))
    here.append(space.join(word(chance, cjk) for _ in range(12)))
    encoding, end = chance.choice(["utf-8", "utf-8-sig", "utf-16"]), chance.choice(["\n", "\r\n"])
    before = "\n".join(old + old[:5]).encode()
    found = lost(before, end.join(here).encode(encoding), "\n".join(there).encode())
    assert found == sorted(n + 1 for n in deleted)


def test_one_new_entry_does_not_stand_for_many_that_resemble_it():
    old = "".join(f"- Decision {n} still stands.\n" for n in range(20)).encode()
    assert len(lost(old, b"- Decision 99 still stands.\n")) == 19
    assert len(lost(old, b"", b"- Decision 99 still stands.\n")) == 20


@pytest.mark.parametrize(
    ("text", "encoding"), [("déjà vu\nthé\n", "latin-1"), ("用户喜欢喝茶\n周二发布\n", "gbk")]
)
def test_a_legacy_encoding_loses_nothing_either_way(text, encoding):
    assert lost(text.encode(encoding), text.encode()) == lost(text.encode(), text.encode(encoding)) == []


def test_binary_data_is_compared_like_any_text():
    data = random.Random(1).randbytes(20_000)
    assert lost(data, data + b"more") == [] and lost(data, b"")
