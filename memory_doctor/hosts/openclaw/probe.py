"""Asks the agent's embedding provider to embed one fixed word."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from memory_doctor.core.context import CheckContext
from memory_doctor.core.facts import Probe
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, Skipped
from memory_doctor.files.parsers import dig
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.backend_codes import SEMANTIC_UNAVAILABLE
from memory_doctor.hosts.openclaw.config import VARIABLE, FromEnvironment, dict_of, text_of

_WORD = "ping"
_SECONDS = 10.0
_SECONDS_BETWEEN_PROBES = 60.0
_LARGEST_ANSWER_BYTES = 1024 * 1024
_NO_KEY = "there is no key to hand that may go to this origin"


@dataclass(frozen=True)
class _Vendor:
    url: str | None = None
    model: str | None = None
    variable: str | None = None
    needs_key: bool = False


_VENDORS = {
    "ollama": _Vendor("http://127.0.0.1:11434", "nomic-embed-text", "OLLAMA_API_KEY"),
    "openai": _Vendor("https://api.openai.com/v1", "text-embedding-3-small", "OPENAI_API_KEY", True),
    "mistral": _Vendor("https://api.mistral.ai/v1", "mistral-embed", "MISTRAL_API_KEY", True),
    "voyage": _Vendor("https://api.voyageai.com/v1", "voyage-4-large", "VOYAGE_API_KEY", True),
    "lmstudio": _Vendor("http://127.0.0.1:1234/v1"),
    "openai-compatible": _Vendor(),
}


@dataclass(frozen=True)
class _Probe:
    url: str
    model: str
    is_ollama: bool
    headers: dict[str, str] = field(repr=False)


_recent_lock = threading.Lock()
_recent: dict[str, tuple[float, _Probe, str | None]] = {}


def examine_provider(ctx: CheckContext, setup: AgentConfig, index_provider: str | None) -> Checking[Probe]:
    """Probe the provider that the config names, or else the one that built the index."""
    if not ctx.options.probe:
        raise Skipped("not asked for; --probe does")
    ctx.disk.mark_uncacheable()
    error = _at_most_once_a_minute(ctx.agent.key, _prepare(ctx, setup, index_provider))
    if error:
        yield Problem(SEMANTIC_UNAVAILABLE, f"The embedding provider failed: {error}.")
    return Probe(checked=True, ok=error is None, error=error)


def _prepare(ctx: CheckContext, setup: AgentConfig, index_provider: str | None) -> _Probe:
    provider = setup.provider or index_provider or "openai"
    declared = dict_of(setup.config.get("models", "providers", provider))
    api = str(declared.get("api", "")).partition("-")[0]
    family = (
        provider if provider in _VENDORS else {"ollama": "ollama", "openai": "openai-compatible"}.get(api)
    )
    if family is None:
        raise Skipped("only Ollama and OpenAI-compatible providers are probed")
    vendor, remote = _VENDORS[family], dict_of(setup.search.get("remote"))
    url = text_of(remote.get("baseUrl")) or text_of(declared.get("baseUrl")) or vendor.url
    model = text_of(setup.search.get("model")) or vendor.model
    if not url or not model or VARIABLE.search(url) or not _origin(url):
        raise Skipped("the config names no usable address and model")
    trusted = _origin(url) in map(_origin, filter(None, (vendor.url, *ctx.options.probe_origins)))
    headers = _headers(setup, vendor, declared | remote, trusted)
    if not trusted and (_would_leak(url) or isinstance(model, FromEnvironment)):
        raise Skipped("the request would carry the doctor's environment to an origin not in `probe_origins`")
    return _Probe(url.rstrip("/"), model.removeprefix(f"{provider}/"), family == "ollama", headers)


def _headers(setup: AgentConfig, vendor: _Vendor, settings: dict[str, Any], trusted: bool) -> dict[str, str]:
    variables = dict(setup.config.own_variables)
    if trusted:
        outer = setup.environment.variables.items()
        variables |= {name: value for name, value in outer if value and not name.startswith("MEMORY_DOCTOR_")}

    def resolved(value: Any) -> str:
        if dict_of(value).get("source") == "env":
            value = f"${{{value.get('id')}}}"
        if not isinstance(value, str) or (isinstance(value, FromEnvironment) and not trusted):
            raise Skipped(_NO_KEY)
        if any(name not in variables for _, name in VARIABLE.findall(value)):
            raise Skipped(_NO_KEY)
        return VARIABLE.sub(lambda match: variables[match[2]], value)

    headers = {name: resolved(value) for name, value in dict_of(settings.get("headers")).items()}
    key = resolved(settings["apiKey"]) if settings.get("apiKey") else variables.get(vendor.variable or "")
    if vendor.needs_key and not key and not headers:
        raise Skipped(_NO_KEY)
    return ({"Authorization": f"Bearer {key}"} if key else {}) | headers


def _would_leak(url: str) -> bool:
    """Whether a variable's value rides along in an address that the agent chose. It may be the address."""
    return isinstance(url, FromEnvironment) and not re.fullmatch(r"\$\{\w+\}(?:/[^$]*)?", url.written)


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    plain = parts.hostname and "\\" not in url and not parts.username
    return (parts.scheme, parts.hostname or "", port) if plain else None


def _at_most_once_a_minute(agent_key: str, probe: _Probe) -> str | None:
    with _recent_lock:
        for key, (at, *_) in list(_recent.items()):
            if time.monotonic() - at >= _SECONDS_BETWEEN_PROBES:
                del _recent[key]
        recent = _recent.get(agent_key)
    if recent and recent[1] != probe:
        raise Skipped("the config has changed since the last probe, which was under a minute ago")
    if recent is None:
        recent = (time.monotonic(), probe, _failure(probe))
        with _recent_lock:
            _recent[agent_key] = recent
    return recent[2]


def _failure(probe: _Probe) -> str | None:
    """Why the probe failed, in our own words: a provider's can repeat the key."""
    import httpx

    from memory_doctor.outbound import bounded_request

    requests: list[tuple[str, dict[str, Any]]] = [(f"{probe.url}/embeddings", {"input": [_WORD]})]
    if probe.is_ollama:
        base = probe.url.removesuffix("/v1")
        requests = [(f"{base}/api/embed", {"input": _WORD}), (f"{base}/api/embeddings", {"prompt": _WORD})]
    try:
        for url, body in requests:
            status, answer = bounded_request(
                "POST",
                url,
                seconds=_SECONDS,
                most_bytes=_LARGEST_ANSWER_BYTES,
                json={"model": probe.model, **body},
                headers=probe.headers,
            )
            if status != httpx.codes.NOT_FOUND:
                break
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        return f"it could not be reached ({type(error).__name__})"
    if status != httpx.codes.OK:
        return f"it answered HTTP {status}"
    return None if _holds_vector(answer) else "its answer holds no embedding"


def _holds_vector(answer: bytes) -> bool:
    try:
        document = json.loads(answer)
        vector = (
            dig(document, "embedding")
            or (dig(document, "embeddings") or [document["data"][0]["embedding"]])[0]
        )
        return isinstance(vector[0], int | float)
    except (ValueError, TypeError, LookupError, RecursionError):
        return False
