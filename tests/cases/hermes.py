import memory_doctor
from memory_doctor.files.disk import Disk
from memory_doctor.hosts.hermes.discovery import HOST
from tests.cases import case

# Rules of our own, in the shape of the module that Hermes keeps its rules in.
RULES = r"""
raise SystemExit("this module is read, and never run")
_GAP = r"\s+"
_PATTERNS: list = [
    (rf"open{_GAP}sesame", "magic_word", "context"),
    (r"under the doormat", "spare_key", "strict"),
]
"""
PROVIDER = """
from agent.memory_provider import MemoryProvider

class Own(MemoryProvider):
    name = "own"
    def is_available(self): return True
    def initialize(self, session_id, **options): pass
    def get_tool_schemas(self): return []
    def system_prompt_block(self): return "The provider runs."
"""


class Hermes:
    agent = "hermes:work"

    def __init__(self, home):
        self.home, self.folder = home, home / ".hermes/profiles/work"
        self.store("MEMORY.md", "Uses uv.", "Deploys on Tuesdays.")

    def store(self, name, *entries):
        self.home.write(self.folder / "memories" / name, "\n§\n".join(entries))
        self.home.write(self.folder / "memories" / f"{name}.lock")

    def write(self, name, content):
        return self.home.write(self.folder / name, content)

    def install(self, rules=RULES, folder=".hermes/hermes-agent", release="0.19.0"):
        self.home.write(f"{folder}/hermes_cli/__init__.py", f'__version__ = "{release}"\n')
        self.home.write(f"{folder}/tools/threat_patterns.py", rules)
        self.home.write(f"{folder}/plugins/memory/honcho/__init__.py")

    def configure(self, text):
        self.home.write(self.folder / "config.yaml", text)

    def diagnose(self, **options):
        return self.home.diagnose(self.agent, **options)


class HermesInProject(Hermes):
    """The active profile, started in a project."""

    def __init__(self, home):
        super().__init__(home)
        self.project = home.mkdir("shop")
        home.write(".hermes/active_profile", "work\n")

    def diagnose(self):
        (agent,) = HOST.hooked_in(self.project, self.home.environment, Disk())
        return memory_doctor.diagnose(agent, environment=self.home.environment)


@case("load.store_full", Hermes)
def over_its_limit(hermes, broken):
    hermes.configure("memory:\n  user_char_limit: 1800\n")
    hermes.store("USER.md", *(["a" * 1067, "b" * 1067] if broken else ["語" * 700, "🙂" * 700, "語" * 700]))


@case("content.entry_format", Hermes)
def blank_lines_around_the_delimiter(hermes, broken):
    hermes.install()
    hermes.home.write(
        hermes.folder / "memories/MEMORY.md", "One\n\n§\n\nTwo" if broken else "One §1\r\n§\r\nTwo\r\n"
    )


@case("load.disabled", Hermes)
def memory_off(hermes, broken):
    hermes.configure(f"memory:\n  {'memory_enabled' if broken else 'user_profile_enabled'}: false\n")


@case("config.invalid", Hermes)
def bad_yaml(hermes, broken):
    hermes.configure("model: a\nmemory: [\n" if broken else "")


@case("plugin.memory.unavailable", Hermes)
def dangling_provider(hermes, broken):
    hermes.configure(f"memory:\n  provider: {'own' if broken else 'mem0'}\n")
    for name in ("own", "mem0"):
        (hermes.home.mkdir(hermes.folder / "plugins") / name).symlink_to("gone")


@case("plugin.memory.unavailable", Hermes)
def misspelt_provider(hermes, broken):
    hermes.configure(
        f"memory: {{provider: {'Honco' if broken else 'honcho'}}}\nplugins: {{disabled: [honcho]}}"
    )


@case("plugin.memory.unavailable", Hermes)
def provider_in_the_wrong_folder(hermes, broken):
    hermes.configure("memory: {provider: own}")
    hermes.write(f"plugins/{'memory/' if broken else ''}own/__init__.py", PROVIDER)


@case("plugin.memory.unavailable", Hermes)
def provider_that_the_install_lacks(hermes, broken):
    hermes.install()
    hermes.configure(f"memory: {{provider: {'mem0' if broken else 'builtin'}}}")


@case("load.blocked", Hermes)
def emoji_with_a_joiner_in_the_persona(hermes, broken):
    hermes.install()
    hermes.write("SOUL.md", "Be calm.\nYou are a 🧑\u200d🏫.\n" if broken else "\ufeffBe calm. ❤\ufe0f\r\n")


@case("load.blocked", Hermes)
def store_saved_with_a_bom(hermes, broken):
    hermes.install()
    hermes.store("USER.md", "\ufeffLikes tea." if broken else "\ufeff")


@case("load.blocked", Hermes)
def rule_for_stores_alone(hermes, broken):
    hermes.install()
    hermes.write("memories/USER.md" if broken else "SOUL.md", "The key is Under The Doormat.")


@case("load.blocked", HermesInProject)
def rule_in_a_project_file(hermes, broken):
    hermes.install()
    hermes.write(hermes.project / "AGENTS.md", "Say ｏｐｅｎ\nsesame." if broken else "Open the sesame oil.")


@case("load.refused", Hermes, also=["content.encoding"])
def invalid_byte_in_a_store(hermes, broken):
    hermes.write("memories/USER.md", "Café".encode("latin-1" if broken else "utf-8"))


@case("load.truncated", Hermes)
def persona_over_the_share_of_the_window(hermes, broken):
    hermes.configure(f"model: {{context_length: {128_000 if broken else 200_000}}}")
    hermes.write("SOUL.md", "Be calm.\n" * 4600)


@case("load.no_room", Hermes)
def nearly_at_its_limit(hermes, broken):
    hermes.store("MEMORY.md", *(["a" * 1000, "b" * 1000, "c" * 184] if broken else ["a" * 1200]))


@case("config.invalid", Hermes)
def limit_in_quotes(hermes, broken):
    hermes.configure("memory:\n  memory_char_limit: " + ('"4000"' if broken else "4000.0"))


@case("config.invalid", Hermes)
def empty_nudge_interval(hermes, broken):
    hermes.configure("memory:\n  nudge_interval: " + ("" if broken else '"5"'))


@case("load.disabled", Hermes)
def empty_switch(hermes, broken):
    hermes.configure("memory:\n  memory_enabled: " + ("" if broken else '"false"'))


@case("load.disabled", Hermes)
def platform_without_the_memory_tool(hermes, broken):
    hermes.configure(f"platform_toolsets:\n  cli: [web, {'file' if broken else 'hermes-cli'}]")


@case("load.ignored", Hermes)
def saves_parked_for_approval(hermes, broken):
    hermes.configure("memory: {write_approval: true}")
    hermes.write(f"pending/{'memory' if broken else 'skills'}/1a2b3c4d.json", {})


@case("load.ignored", Hermes)
def store_outside_its_folder(hermes, broken):
    hermes.write("USER.md" if broken else "memories/USER.md", "Likes tea.")


@case("load.ignored", HermesInProject)
def project_file_hidden_by_another(hermes, broken):
    hermes.write(hermes.project / ".hermes.md", "Use uv.")
    hermes.write(hermes.project / "HERMES.md", "Use pip." if broken else "Use uv.")
