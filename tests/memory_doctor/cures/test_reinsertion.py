"""Where lost lines go, and what comes back with them."""

import pytest

from memory_doctor.changes.lines import losable_lines
from memory_doctor.cures.losses.reinsertion import reinsert
from memory_doctor.hosts.hermes.cures import reinsert_entries

NOTE = """---
name: plans
---

# Plans

Some words to begin with.

## Garden

- Beds
  - Dig the north bed
  - Sow the beans
- Mend the gate

### Notes

| Plant | Month |
|---|---|
| Leek | April |
| Kale | June |

## Server

```sh
if true; then
# Not a heading
  restart nginx

fi
```

---

### Notes

Backups run nightly.
They go to the attic.

## Empty
"""


def woven(old, new, reinserter=reinsert):
    """Every line with "lost" in it counts as lost."""
    lost = {line.key for line in losable_lines(old.encode()) if "lost" in line.text}
    return "\n".join(reinserter(old.splitlines(), new.splitlines(), lost))


def test_any_stretch_of_lines_that_was_cut_out_comes_back_in_its_place():
    lines, losable = NOTE.splitlines(), losable_lines(NOTE.encode())
    for start in (0, *range(3, len(lines))):
        for end in range(max(start + 1, 3), len(lines) + 1):
            if lost := {line.key for line in losable if start < line.number <= end}:
                cured = reinsert(lines, lines[:start] + lines[end:], lost)
                assert list(filter(None, cured)) == list(filter(None, lines)), (start, end)
                assert abs(len(cured) - len(lines)) <= 1, "one blank line may differ"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param(
            "# A\n\n- one\n\n## Moved\n\n- elsewhere\n\n## B\n\n- lost",
            "# A\n\n- one",
            "# A\n\n- one\n\n## B\n\n- lost",
            id="a section that moved stays away",
        ),
        pytest.param(
            "## A\n- one\n\n## B\n- lost",
            "## A\n- one\n- new",
            "## A\n- one\n- new\n\n## B\n- lost",
            id="a new line keeps its heading",
        ),
        pytest.param(
            "## 2026-03-01\n### Notes\n- lost",
            "## 2026-03-02\n### Notes\n- new",
            "## 2026-03-01\n### Notes\n- lost\n\n## 2026-03-02\n### Notes\n- new",
            id="another day is not the same heading",
        ),
        pytest.param(
            "## Old name\n- lost\n- kept",
            "## Better\n- kept",
            "## Better\n- lost\n- kept",
            id="renamed heading",
        ),
        pytest.param(
            "## A\n- one\n- lost\n\n## B\n- two",
            "## B\n- two\n\n## A\n- one",
            "## B\n- two\n\n## A\n- one\n- lost",
            id="reordered sections",
        ),
        pytest.param(
            "## A\n- one\n- two\n- lost\n\n## B\n- three",
            "## A\n- one\n\n## B\n- three\n- two",
            "## A\n- one\n- lost\n\n## B\n- three\n- two",
            id="its neighbour moved to another section",
        ),
        pytest.param(
            "- The garden has 3 open jobs\n  - lost\n- end",
            "- The garden has 4 open jobs now\n- end",
            "- The garden has 4 open jobs now\n  - lost\n- end",
            id="reworded parent",
        ),
        pytest.param(
            "- first\n- Parent\n  - elsewhere\n  - lost",
            "- first\n  - new child",
            "- first\n  - new child\n- Parent\n  - lost",
            id="list parent",
        ),
        pytest.param(
            "Intro\n\n| K | V |\n|---|---|\n| a | elsewhere |\n| b | lost |",
            "Intro",
            "Intro\n\n| K | V |\n|---|---|\n| b | lost |",
            id="table head",
        ),
        pytest.param(
            "Intro\n\n```sh\nlost\nelsewhere\n```\n\nEnd",
            "Intro\n\n```py\nnew\n```\n\nEnd",
            "Intro\n\n```sh\nlost\n```\n\n```py\nnew\n```\n\nEnd",
            id="fences",
        ),
        pytest.param(
            "---\nname: old\n---\n\nlost",
            "---\nname: new\n---\n\nnew",
            "---\nname: new\n---\n\nlost\nnew",
            id="new frontmatter stands",
        ),
        pytest.param(
            "---\nname: old\n---\n\n- lost",
            "# Title\n\n- new",
            "---\nname: old\n---\n\n# Title\n\n- lost\n- new",
            id="frontmatter returns",
        ),
    ],
)
def test_lost_lines_bring_what_they_need_and_no_more(old, new, expected):
    assert woven(old, new) == expected


def test_entries_return_whole_and_lines_to_their_entries():
    old = "lost first\n§\nkept\nlost inside\n§\nelsewhere\n§\nlost one\n\nlost two\n§\nlast"
    expected = "lost first\n§\nkept\nlost inside\n§\nlost one\n\nlost two\n§\nlast\n§\nnew"
    assert woven(old, "kept\n§\nlast\n§\nnew", reinsert_entries) == expected
