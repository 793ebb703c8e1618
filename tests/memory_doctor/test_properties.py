"""Seeded and quick. HYPOTHESIS_PROFILE=long runs them for longer, with new examples."""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from hypothesis import example, given
from hypothesis import strategies as st

from gateway.cli.sarif import sarif_log
from gateway.cli.text_report import report_lines
from gateway.history.snapshots import take_snapshot
from memory_doctor.commands import Command
from memory_doctor.files import parsers
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.claude_code.index_load import read_index
from memory_doctor.hosts.kernle import contradictions
from memory_doctor.hosts.tyran.journal import Journal
from memory_doctor.hosts.tyran.plain_yaml import parse_plain_yaml
from memory_doctor.markdown import parse as markdown
from memory_doctor.notes.facts import gather_facts
from memory_doctor.secrets import detect
from memory_doctor.text import printable
from tests.cases.hermes import Hermes
from tests.support.claude import Claude
from tests.support.home import Home, codes, later
from tests.support.keys import KEY, vendor_keys
from tests.support.openclaw import Claw

MARKER = "zqxmarker"
PIECES = [
    *"[]()`<>#:-'\"§@\\\n\n\t\0\u202e\ufeffé語🙂", "[[", "]]", "\r\n", "    ", "---\n", "```\n", "<!--", "-->", ".md", "\n§\n",
    "name: ", "description: ", "token: ", "<<<<<<< a\n=======\n>>>>>>> b\n", "[[a]]", "[a](a.md)", "b.md", KEY, "\n" * 210,
    MARKER, f"[[{MARKER}]]", f"[{MARKER}]({MARKER}.md)", f"# {MARKER}\n", f"@./{MARKER}.md\n", f"---\nname: {MARKER}\n---\n",
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
leaves = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(max_size=5)
    | st.sampled_from(["~/a", "qmd", "${A}", "\0", "command"])
)
KEYS = "agents list entries id workspace defaults memory search memorySearch extraPaths backend qmd paths path sessions exportDir enabled command plugins slots installs load hooks internal tools deny profile $include Stop PreToolUse matcher type timeout autoMemoryDirectory env provider model store fallback bootstrapMaxChars"
trees = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
)
opened = []
sys.addaudithook(
    lambda event, details: opened[-1].append(str(details[0])) if opened and event == "open" else None
)


@contextmanager
def new_home():
    with tempfile.TemporaryDirectory(prefix="md-test-") as folder:
        yield Home(Path(folder).resolve())


@given(texts, texts)
def test_no_note_text_is_in_a_default_output_and_no_transcript_is_opened(one, other):
    with new_home() as home:
        claw, claude, hermes = Claw(home, "middle"), Claude(home), Hermes(home)
        claw.use_qmd(sessions={"enabled": True}, paths=[{"path": "../agents"}, {"path": "~/.claude"}])
        for path in (
            claw.workspace / "MEMORY.md",
            claude.memory / "MEMORY.md",
            hermes.folder / "memories/USER.md",
        ):
            home.write(path, one + MARKER)
        for path in (claw.workspace / "memory/a.md", claude.memory / "a.md", claude.project / "CLAUDE.md"):
            home.write(path, MARKER + other)
        home.write(claude.project / ".claude/settings.json", f'{{"{MARKER}": {other}')
        sessions = claw.state / "agents/main"
        for path in (
            sessions / "sessions/transcript.jsonl",
            sessions / "qmd/sessions/transcript.md",
            claude.memory / "../transcript.jsonl",
        ):
            home.write(path, MARKER)
        (claude.memory / "link.md").symlink_to("../transcript.jsonl")
        opened.append([])
        service = home.service()
        diagnoses = [service.diagnose(agent) for agent in service.agents()]
        paths = opened.pop()
    reports = [diagnosis.report() for diagnosis in diagnoses]
    output = json.dumps([[r.to_json() for r in reports], sarif_log(reports), list(report_lines(reports))])
    # A dead link's target is named where it is a plain file name, and is then no memory text.
    unlinked = re.sub(r"(link|import) to [^\"]{1,480}? (leads to no file|matches no note)", "", output)
    assert MARKER not in unlinked and KEY[12:30] not in output and "check.failed" not in output
    assert any(path.endswith("a.md") for path in paths) and not any("transcript" in path for path in paths)


edits = st.tuples(
    st.sampled_from(["write", "same size", "delete", "snapshot", "none"]),
    st.sampled_from(["MEMORY.md", "a.md", "b.md", "memory/a.md"]),
    texts,
)


@given(st.sampled_from([Claude, Claw]), st.lists(edits, max_size=6))
def test_a_cached_diagnosis_equals_a_plain_one(host, steps):
    # Every file counts as settled, so that the caches are really used, and must go by its ctime.
    with new_home() as home, mock.patch.object(Disk, "has_settled", return_value=True):
        subject, now = host(home), later(hours=1)
        if host is Claw:
            subject.index()
        service = home.service(now=now)
        agent = service.agent(subject.agent)
        for action, name, text in [("none", "", ""), *steps]:
            _edit(service, agent, action, agent.workspace / name, text)
            assert service.diagnose(agent).report() == subject.diagnose(now=now).report()


def _edit(service, agent, action, path, text):
    before = path.stat() if path.is_file() else None
    if action == "snapshot":
        take_snapshot(service, agent)
    elif action == "delete":
        path.unlink(missing_ok=True)
    elif action != "none":
        path.parent.mkdir(exist_ok=True)
        keeps_size = action == "same size" and before
        while True:  # until the file system's clock has moved on
            path.write_bytes(
                text.encode().ljust(before.st_size)[: before.st_size] if keeps_size else text.encode()
            )
            if keeps_size:
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            if not before or path.stat().st_ctime_ns != before.st_ctime_ns:
                break


def test_an_edit_within_one_tick_of_the_clock_is_not_missed(home):
    claw = Claw(home)
    service = home.service()
    for number in range(100):
        claw.write("MEMORY.md", KEY if number % 2 else "x" * len(KEY))
        assert ("content.secret" in codes(service.diagnose(service.agent()))) == bool(number % 2)


@given(texts)
def test_the_fast_paths_agree_with_the_parser(text):
    data = text.encode()
    assert markdown.literals(data).spans == markdown.parsed_literals(data).spans
    plain = markdown.plain_destinations(data)
    assert plain is None or plain >= {link.target for link in markdown.links(data)}


# Seed 0 gives the key that `texts` can hold too, also in the middle of a word, where none is looked for.
@given(texts, st.sampled_from(sorted(vendor_keys())), st.integers(1, 1000), texts)
@example("", "aws", 158, "")  # a key without a digit
def test_a_key_is_masked_wherever_it_stands_and_lines_stay(before, vendor, seed, after):
    key = vendor_keys(seed)[vendor]
    text = f"{before} {key} {after}"
    masked = detect.mask_secrets(text)
    assert key not in masked and masked.count("\n") == text.count("\n")


@given(texts.map(str.encode) | st.binary())
def test_any_bytes_are_a_note(data):
    assert len(gather_facts(data).sha256) == 64
    load = read_index(Path("MEMORY.md"), data.decode(errors="replace")).load
    assert load.loaded <= min(load.size, load.limit)
    assert (load.lost_lines is None) == (load.loaded == load.size)


@given(
    st.sampled_from([parsers.parse_json, parsers.parse_json5, parsers.parse_yaml, parse_plain_yaml]),
    texts | st.text(),
)
def test_a_parser_fails_only_as_malformed_and_quotes_nothing(parse, text):
    try:
        parse(text)
    except parsers.Malformed as error:
        assert MARKER not in str(error)


@given(
    st.sampled_from(["early", "current"]), st.dictionaries(st.sampled_from(KEYS.split()), trees, max_size=5)
)
def test_a_config_of_any_shape_fails_no_check(release, config):
    with new_home() as home:
        Claw(home, release).configure(**config)
        Claude(home).settings(**config)
        Hermes(home).configure(json.dumps(config))
        service = home.service()
        assert not any("check.failed" in codes(service.diagnose(agent)) for agent in service.agents())


event_values = (
    leaves
    | st.sampled_from(
        ["spawn", "report", "gate", "lease.acquired", "lease.released", "progress", "2026-03-01T00:00:00Z"]
    )
    | trees
)
events = st.dictionaries(
    st.sampled_from(["ts", "ev", "init", "actor", "data"]),
    event_values
    | st.dictionaries(st.sampled_from(["agent", "state", "resource", "holder", "id", "until"]), event_values),
)


@given(st.lists(events.map(json.dumps) | texts.map(lambda text: text.replace("\n", "")), max_size=8))
def test_every_journal_line_is_an_event_or_a_fault(lines):
    journal = Journal(io.BytesIO("".join(f"{line}\n" for line in lines).encode()))
    assert journal.events + journal.fault_counts["journal-invalid"] + journal.fault_counts[
        "check-failed"
    ] >= len(lines)


@given(
    st.lists(
        st.lists(st.sampled_from(["never", "always", "the", *"bcdefghjklmn"]), max_size=14).map(" ".join),
        max_size=12,
    ),
    st.sampled_from([1, 2000]),
)
def test_contradictions_equal_those_of_comparing_every_pair(statements, most_pairs):
    words = [set(statement.split()) for statement in statements]
    expected = set()
    for second, b in enumerate(words):
        for first, a in enumerate(words[:second]):
            own_a, own_b = (each - {"never", "always", "the"} for each in (a, b))
            opposed = ("never" in a and "always" in b) or ("always" in a and "never" in b)
            if opposed and own_a and own_b and len(own_a & own_b) / min(len(own_a), len(own_b)) >= 0.3:
                expected.add((first, second))
    with mock.patch.multiple(contradictions, _BLOCK=5, MOST_PAIRS=most_pairs):
        found = {pair[:2] for pair in contradictions.find_contradictions(statements)}
    assert found == expected if most_pairs > 1 else found <= expected
    assert {each for pair in found for each in pair} == {each for pair in expected for each in pair}


@given(st.binary(min_size=1, max_size=30).filter(lambda name: b"\0" not in name))
def test_any_name_is_safe_to_print_and_survives_a_shell(raw):
    name = os.fsdecode(raw)
    command = str(Command.of("printf", "%s", name))
    assert not re.search("[\x00-\x1f\x7f\u202e]", printable(name) + command)
    assert subprocess.run(["bash", "-c", command], capture_output=True).stdout == raw
    with new_home() as home, suppress(OSError):
        claw = Claw(home)
        claw.write(f"memory/{name.replace('/', '_')}.md", KEY)
        assert "content.secret" in claw.diagnose().report().model_dump_json()
