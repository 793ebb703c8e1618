from gateway import hook
from memory_doctor.files.parsers import parse_json
from memory_doctor.hosts.claude_code.watch import PLUGIN
from memory_doctor.hosts.codex.trust import hooks_in
from memory_doctor.watch.plan import hooks_file
from tests.cases import case
from tests.cases.codex import MEMORIES_ON, Codex
from tests.support.claude import Claude

CODE = "hooks.watch_broken"
MOVED = "/moved/bin/python -c 'from gateway.hook.main import main; main()'"


class WatchedProject(Claude):
    """The files that Claude Code has after `setup`."""

    def __init__(self, home):
        super().__init__(home)
        market, copy = home.state / "setup/claude-code", home / ".claude/plugins/cache/memory-doctor"
        self.hook_files = [market / "memory-doctor/hooks/hooks.json", copy / "hooks/hooks.json"]
        record = {"scope": "user", "installPath": str(copy)}
        home.write(".claude/plugins/installed_plugins.json", {"plugins": {PLUGIN: [record]}})
        home.write(
            ".claude/plugins/known_marketplaces.json", {"memory-doctor": {"installLocation": str(market)}}
        )
        self.register(hook.command("claude-code"))
        self.user_settings()

    def register(self, line):
        for file in self.hook_files:
            self.home.write(file, hooks_file(str(line)))

    def user_settings(self, enabled=True, **more):
        self.home.write(".claude/settings.json", {"enabledPlugins": {PLUGIN: enabled}, **more})


class WatchedClaude(WatchedProject):
    def __init__(self, home):
        super().__init__(home)
        self.agent = "claude-code:user"


class WatchedCodex(Codex):
    def __init__(self, home):
        super().__init__(home)
        self.register(hook.command("codex"))
        self.approve()

    def register(self, line):
        self.file = self.write("hooks.json", hooks_file(str(line)))

    def approve(self, settings=MEMORIES_ON, more=""):
        hooks = hooks_in(self.file, parse_json(self.file.read_text())["hooks"])
        states = (f'[hooks.state."{each.key}"]\ntrusted_hash = "{each.hash}"\n{more}' for each in hooks)
        self.configure(settings + "".join(states))


@case(CODE, WatchedClaude)
def program_moved(claude, broken):
    claude.register(MOVED if broken else hook.command("claude-code", claude.home / "no-state-yet"))


@case(CODE, WatchedClaude)
def plugin_disabled(claude, broken):
    claude.user_settings(enabled=not broken)


@case(CODE, WatchedClaude)
def plugin_folder_gone(claude, broken):
    if broken:
        claude.hook_files[0].unlink()


@case(CODE, WatchedClaude, also=["config.ignored"])
def settings_voided(claude, broken):
    claude.user_settings(cleanupPeriodDays="30" if broken else 30)


@case(CODE, WatchedProject)
def project_disables_all_hooks(claude, broken):
    claude.settings(disableAllHooks=broken)


@case(CODE, WatchedCodex)
def approval_is_stale(codex, broken):
    codex.register(hook.command("codex", codex.home.state))
    if not broken:
        codex.approve()


@case(CODE, WatchedCodex)
def switched_off_in_codex(codex, broken):
    codex.approve(more=f"enabled = {str(not broken).lower()}\n")


@case(CODE, WatchedCodex)
def codex_has_no_hooks(codex, broken):
    codex.approve(f"{MEMORIES_ON}hooks = {str(not broken).lower()}\n")
