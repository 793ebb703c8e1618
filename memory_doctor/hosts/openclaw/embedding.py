"""Compares the embedding provider and model of the config with those that built the index."""

from memory_doctor.core.problem import Problem
from memory_doctor.core.redaction import shown_setting
from memory_doctor.core.steps import Checking
from memory_doctor.files.parsers import dig
from memory_doctor.files.places import Place
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import as_written, text_of
from memory_doctor.hosts.openclaw.detection import last_version
from memory_doctor.hosts.openclaw.index_file import SPLITTING, Index
from memory_doctor.hosts.openclaw.releases import FASED, FIRST_TO_PAUSE

# Any other name is the user's own, and the index records the adapter behind it instead.
_PROVIDERS = frozenset(
    {"none", "local", "openai", "openai-compatible", "gemini", "voyage", "mistral", "ollama", "lmstudio"}
    | {"bedrock", "deepinfra", "github-copilot"}
)


def examine_embedding(
    setup: AgentConfig, place: Place, index: Index
) -> Checking[tuple[str | None, str | None]]:
    """Report a missing or changed provider. Returns the provider and model that the inventory shows."""
    model = text_of(setup.search.get("model"))
    provider, shown_model = as_written(setup.provider) or index.provider, as_written(model) or index.model
    if (setup.provider or index.provider) == "none":
        yield Problem(codes.SEMANTIC_NOT_CONFIGURED, "Search matches keywords only.")
    if index.hashes and index.built and _differs(setup, model, index):
        built = f"{_shown(index.provider)} ({_shown(index.model)})"
        named = f"{_shown(provider)} ({_shown(as_written(model)) or 'its default model'})"
        message = f"The index was built with {built}, and the config names {named}."
        yield Problem(codes.EMBEDDING_MISMATCH, message, place.path, fix=setup.rebuild_command)
    elif cause := _why_paused(setup, index):
        message = f"Search by meaning is paused: {cause}."
        yield Problem(codes.EMBEDDING_PAUSED, message, place.path, fix=setup.rebuild_command)
    return _shown(provider), _shown(shown_model)


def _why_paused(setup: AgentConfig, index: Index) -> str | None:
    version = last_version(setup.config)
    rebuilds_unasked = setup.install.product is FASED or () < version < FIRST_TO_PAUSE
    if (
        rebuilds_unasked
        or not (index.hashes and index.chunks)
        or (setup.provider or index.provider) == "none"
    ):
        return None
    if not index.built:
        return "the index holds text, but no record of the model that built it"
    for name, recorded in index.splitting:
        if dig(setup.search, *SPLITTING[name]) not in (None, recorded):
            return f"{'.'.join(SPLITTING[name])} has changed since the index was built"
    return None


def _differs(setup: AgentConfig, model: str | None, index: Index) -> bool:
    provider = setup.provider
    if index.provider not in (provider, "none") and index.provider == setup.search.get("fallback"):
        return False
    if provider in _PROVIDERS and provider != index.provider:
        return True
    comparable = model and index.model and "${" not in model and index.provider not in ("none", "local")
    return bool(comparable) and _bare_model(model or "") != _bare_model(index.model or "")


def _bare_model(name: str) -> str:
    return name.rpartition("/")[2].removesuffix(":latest")


def _shown(value: str | None) -> str | None:
    return shown_setting(value) if value else None
