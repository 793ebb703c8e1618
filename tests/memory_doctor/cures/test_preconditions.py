"""What `fix` leaves alone."""

import pytest

from tests.support.claude import Claude
from tests.support.home import only
from tests.support.keys import KEY

STEPS = (
    "pg_dump --format=custom --no-owner --file=/var/backups/before-release.dump --dbname=service=$TARGET\n"
    "psql --single-transaction --set=ON_ERROR_STOP=1 --file=migrations/latest.sql --dbname=service=$TARGET\n"
)
SCRIPT = f"TARGET=staging\n\n{STEPS}\nTARGET=production\n\n{STEPS}\necho done\n"


@pytest.fixture
def claude(home):
    return Claude(home)


def imported(claude, name, text):
    claude.home.write(claude.project / "CLAUDE.md", f"Releases follow @{name}\n")
    return claude.home.write(claude.project / name, text)


def test_an_imported_script_keeps_its_repeated_steps(home, claude):
    script = imported(claude, "scripts/release.sh", SCRIPT)
    assert only(claude.diagnose(), "content.duplicate").cure is None
    home.run("fix", "--yes")
    result = home.run("fix", "content.duplicate", "--yes")
    assert script.read_text() == SCRIPT
    assert result.returncode == 1 and "unless the repeat is meant" in result.stdout


@pytest.mark.parametrize("name", ["docs/runbook.md", "docs/deploy-log.md", "README.md"])
def test_a_runbook_keeps_a_step_that_is_due_again_after_another(home, claude, name):
    runbook = imported(claude, name, SCRIPT)
    home.run("fix", "content.duplicate", "--yes")
    assert runbook.read_text() == SCRIPT


@pytest.mark.parametrize(("name", "copies"), [("rules.md", 1), ("deploy-log.md", 2), ("README.md", 2)])
def test_a_doubled_import_is_halved_when_named_unless_it_is_a_log_or_the_projects(home, claude, name, copies):
    file = imported(claude, name, f"{STEPS}\n\n{STEPS}\n")
    home.run("fix", "--yes")
    assert file.read_text().count(STEPS) == 2
    home.run("fix", "content.duplicate", "--yes")
    assert file.read_text().count(STEPS) == copies


@pytest.mark.parametrize(
    ("name", "mode", "cause"),
    [
        ("scripts/release.sh", 0o644, "is not Markdown"),
        ("README.md", 0o644, "belongs to the project"),
        ("rules.md", 0o444, "is read-only"),
    ],
)
def test_a_key_leaves_the_notes_and_a_file_that_may_not_change_is_named(home, claude, name, mode, cause):
    script = imported(claude, name, f"export TOKEN={KEY}\n")
    script.chmod(mode)
    note = claude.write("deploys.md", f"Deploys use {KEY} on Tuesdays.\n")
    result = home.run("fix", "content.secret", "--yes")
    assert KEY in script.read_text() and KEY not in note.read_text()
    assert result.returncode == 1 and f"{name} {cause}" in " ".join(result.stdout.split())


def test_lost_lines_are_not_woven_into_a_manifest(home, claude):
    rows = ",\n".join(f'  "a-dependency-with-a-long-name-{n}": "1.{n}.0"' for n in range(30))
    manifest = imported(claude, "package.json", f"{{\n{rows}\n}}\n")
    home.run("snapshot")
    manifest.write_text('{\n  "name": "shop"\n}\n')
    result = home.run("fix", "history.shrunk", "--yes")
    assert manifest.read_text() == '{\n  "name": "shop"\n}\n'
    assert "Nothing was changed" in result.stdout and "0 info" in result.stdout
