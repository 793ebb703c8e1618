"""The formats of vendors' credentials and of signed tokens, and the search for them.

A row per vendor maps literal prefixes to the pattern that follows.
Spaces separate the prefixes that share a pattern, and "" stands for a format that has no prefix. The first
row that matches names the key, so a longer prefix stands above the shorter one that it extends.

A key must begin with 20 characters out of letters, digits and `_-.:/\\`. Only a pattern's last repetition
may be without an upper bound, which keeps the scan linear.
"""

import re
import string
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_END = r"(?![\w-])"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# After a prefix that could begin an ordinary name: a capital within a word, as random text has.
_RANDOM = r"(?=[\w-]{0,40}[A-Za-z0-9][A-Z])"

VENDORS: dict[str, dict[str, str]] = {
    # Models
    "Anthropic key": {"sk-ant-": r"[\w-]{32,}"},
    "OpenRouter key": {"sk-or-": r"[\w-]{32,}"},
    "Kimi key": {"sk-kimi-": r"[\w-]{32,}"},
    "Langfuse key": {"sk-lf-": r"[\w-]{32,}"},
    "Helicone key": {"sk-helicone-": r"[\w-]{31,}"},
    "OpenAI-style key": {"sk-": r"[a-z]{2,10}-[\w-]{32,}|[A-Za-z0-9]{32,}"},
    "Google key": {"AIza": r"[\w-]{35,}", "GOCSPX-": r"[\w-]{24,}", "ya29.": r"[\w.-]{40,}"},
    "Gemini key": {"AQ.Ab": r"[\w-]{40,}"},
    "Amazon Bedrock key": {"ABSK": r"[A-Za-z0-9+/]{100,}=*", "bedrock-api-key-": r"[A-Za-z0-9+/]{100,}=*"},
    "Groq key": {"gsk_": r"[A-Za-z0-9]{40,}"},
    "xAI key": {"xai-": r"[A-Za-z0-9]{60,}"},
    "Perplexity key": {"pplx-": r"[A-Za-z0-9]{40,}"},
    "Hugging Face token": {"hf_": r"[A-Za-z0-9]{30,}"},
    "Replicate token": {"r8_": r"[A-Za-z0-9]{37,}"},
    "Together AI key": {"tgp_v1_": r"[\w-]{40,}"},
    "Fireworks key": {"fw_": _RANDOM + r"[A-Za-z0-9]{22,}"},
    "Cerebras key": {"csk-": r"[a-z0-9]{48,}"},
    "NVIDIA key": {"nvapi-": r"[\w-]{60,}"},
    "Anyscale key": {"esecret_": r"[a-z0-9]{26,}"},
    "RunPod key": {"rpa_": r"[A-Za-z0-9]{40,}"},
    "Z.ai key": {"": r"[0-9a-f]{32}\.(?=[a-z0-9]{0,15}[A-Z])[A-Za-z0-9]{16}" + _END},
    "fal key": {"": _UUID + r":[0-9a-f]{32}" + _END},
    "ElevenLabs key": {"sk_": r"[0-9a-f]{48}"},
    "Cartesia key": {"sk_car_": r"[\w-]{20,}"},
    "Voyage AI key": {"pa-": _RANDOM + r"[\w-]{43}" + _END},
    "LangSmith key": {"lsv2_pt_ lsv2_sk_": r"[0-9a-f]{32}_[0-9a-f]{10}"},
    "LlamaCloud key": {"llx-": r"[A-Za-z0-9]{40,}"},
    "Weights & Biases key": {"wandb_v1_": r"\w{60,}"},
    # Search, scraping and sandboxes
    "Tavily key": {"tvly-": r"[\w-]{20,}"},
    "Brave key": {"BSA": r"[\w-]{22,40}" + _END},
    "Firecrawl key": {"fc-": r"[0-9a-f]{32}" + _END},
    "Jina key": {"jina_": r"[0-9a-f]{12}[\w-]{40,}|[A-Za-z0-9]{40}[\w-]*"},
    "Apify token": {"apify_api_": r"[A-Za-z0-9]{30,}"},
    "Browserbase key": {"bb_live_ bb_test_": r"[\w-]{24,}"},
    "Context7 key": {"ctx7sk-": _UUID},
    "E2B key": {"e2b_ sk_e2b_": r"[0-9a-f]{40}"},
    "Daytona key": {"dtn_": r"[0-9a-f]{64}"},
    # Memory, vector stores and databases
    "Pinecone key": {"pcsk_": r"[A-Za-z0-9]{5,8}_[A-Za-z0-9]{50,}"},
    "Mem0 key": {"m0-": _RANDOM + r"[A-Za-z0-9]{32,}"},
    "Supermemory key": {"sm_": r"[A-Za-z0-9]{20,24}_[A-Za-z0-9]{50,}"},
    "Supabase key": {"sbp_ sbp_oauth_ sbp_v0_": r"[0-9a-f]{40}", "sb_secret_": r"[\w-]{30,}"},
    "Neon key": {"napi_": r"[a-z0-9]{60,}"},
    "PlanetScale token": {"pscale_tkn_ pscale_oauth_": r"[\w-]{32,}"},
    "Databricks token": {"dapi": r"[0-9a-f]{32}(?:-\d)?" + _END},
    "Astra DB token": {"AstraCS:": r"[A-Za-z]{24}:[0-9a-f]{64}"},
    "MongoDB Atlas secret": {"mdb_sa_sk_": r"[\w-]{36,}"},
    "Airtable token": {"pat": r"[A-Za-z0-9]{14}\.[0-9a-f]{64}"},
    # Hosting and infrastructure
    "AWS access key": {"AKIA ASIA": r"[A-Z0-9]{16}(?![A-Za-z0-9])"},
    "Alibaba Cloud access key": {"LTAI": r"[A-Za-z0-9]{20}" + _END},
    "Tencent Cloud access key": {"AKID": r"[A-Za-z0-9]{32}" + _END},
    "Cloudflare token": {"cfut_ cfat_ cfk_": r"[A-Za-z0-9]{40,}"},
    "Vercel token": {"vcp_ vck_ vci_ vca_ vcr_": r"[A-Za-z0-9]{50,}", "vercel_blob_rw_": r"\w{40,}"},
    "Netlify token": {"nfp_ nfc_ nfo_ nfu_ nfb_": r"[A-Za-z0-9]{36,}"},
    "Render key": {"rnd_": _RANDOM + r"[A-Za-z0-9]{28,}"},
    "Fly.io token": {"fo1_": r"[\w-]{43,}", "fm2_": r"[A-Za-z0-9+/]{100,}=*"},
    "Heroku key": {"HRKU-": r"[\w-]{36,}"},
    "DigitalOcean token": {"dop_v1_ doo_v1_ dor_v1_": r"[0-9a-f]{64}"},
    "Tailscale key": {"tskey-": r"[a-z]{3,8}-[A-Za-z0-9]{8,24}-[A-Za-z0-9]{20,}"},
    "Pulumi token": {"pul-": r"[0-9a-f]{40}"},
    "Terraform token": {"": r"[A-Za-z0-9]{14}\.atlasv1\.[\w-]{60,}"},
    "Vault token": {"hvs. hvb.": _RANDOM + r"[\w-]{24,}"},
    "Doppler token": {"dp.pt. dp.st. dp.sa. dp.ct.": r"(?:[\w-]{2,35}\.)?[A-Za-z0-9]{40,}"},
    "1Password token": {"ops_eyJ": r"[\w+/-]{100,}=*"},
    "age key": {"AGE-SECRET-KEY-1": r"[A-Z0-9]{58}"},
    # Messaging and mail
    "Slack token": {
        "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-": r"[A-Za-z0-9-]{20,}",
        "hooks.slack.com/services/T": r"[\w/]{36,}",
    },
    "Telegram bot token": {"": r"(?:bot)?\d{8,12}:(?:AA[\w-]{30,36}|[\w-]{35})" + _END},
    "Discord token": {
        "": r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",
        "api/webhooks/": r"\d{17,20}/[\w-]{60,}",
    },
    "Matrix token": {"syt_": r"[A-Za-z0-9]{2,100}_[A-Za-z]{20}_[A-Za-z0-9]{6}"},
    "Meta token": {"EAA": r"(?=[A-Za-z0-9]{0,150}Z[A-D])[A-Za-z0-9]{150,400}+(?![\w+/=-])"},
    "Twilio key": {"SK": r"[0-9a-f]{32}" + _END},
    "SendGrid key": {"SG.": r"[\w-]{22}\.[\w-]{43}"},
    "Resend key": {"re_": _RANDOM + r"[A-Za-z0-9]{8}_[A-Za-z0-9]{24}" + _END},
    "Mailchimp key": {"": r"[0-9a-f]{32}-us\d{1,2}" + _END},
    "Brevo key": {"xkeysib- xsmtpsib-": r"[0-9a-f]{64}-[A-Za-z0-9]{16}"},
    "Moltbook key": {"moltbook_sk_": r"[\w-]{24,}"},
    # Payments and commerce
    "Stripe key": {"sk_live_ sk_test_ rk_live_ rk_test_": r"[A-Za-z0-9]{20,}", "whsec_": r"[A-Za-z0-9]{32,}"},
    "Square token": {"sq0atp- sq0csp-": r"[\w-]{22,}"},
    "Shopify token": {"shpat_ shpca_ shppa_ shpss_": r"[0-9a-f]{32}"},
    "Paddle key": {"pdl_live_apikey_ pdl_sdbx_apikey_": r"\w{50,}"},
    "Polar token": {"polar_oat_ polar_pat_": r"[\w-]{40,}"},
    "Plaid token": {"access-production- access-development-": _UUID},
    # Code, packages and monitoring
    "GitHub token": {
        "ghp_ gho_ ghu_ ghs_ ghr_": r"[A-Za-z0-9]{36,}",
        r"ghp\_ gho\_ ghu\_ ghs\_ ghr\_": r"[A-Za-z0-9]{36,}",  # Markdown editors escape the underscore
        "github_pat_": r"\w{40,}",
    },
    "GitLab token": {"glpat- gldt- glrt- glptt-": r"[\w-]{20,}"},
    "npm token": {"npm_": r"[A-Za-z0-9]{36,}"},
    "PyPI token": {"pypi-AgE": r"[\w-]{50,}"},
    "RubyGems key": {"rubygems_": r"[0-9a-f]{48}"},
    "Docker token": {"dckr_pat_ dckr_oat_": r"[\w-]{27,}"},
    "CircleCI token": {"CCIPAT_ CCIPRJ_": r"[A-Za-z0-9]{20,24}_[0-9a-f]{40}"},
    "Buildkite token": {"bkua_": r"[0-9a-f]{40}"},
    "SonarQube token": {"squ_ sqp_ sqa_": r"[0-9a-f]{40}"},
    "Sourcegraph token": {"sgp_": r"(?:[0-9a-f]{16}_|local_)?[0-9a-f]{40}"},
    "Postman key": {"PMAK-": r"[0-9a-f]{24}-[0-9a-f]{34}"},
    "Sentry token": {"sntryu_": r"[0-9a-f]{64}", "sntrys_eyJ": r"[\w+/=]{60,}"},
    "Grafana token": {"glsa_": r"[A-Za-z0-9]{32}_[0-9a-f]{8}", "glc_eyJ": r"[A-Za-z0-9+/]{32,}=*"},
    "New Relic key": {"NRAK-": r"[A-Z0-9]{27}"},
    "PostHog key": {"phx_": r"[A-Za-z0-9]{40,}"},
    # Work tools
    "Notion token": {"ntn_": r"[A-Za-z0-9]{36,}", "secret_": r"[A-Za-z0-9]{40,}"},
    "Linear key": {"lin_api_ lin_oauth_": r"[A-Za-z0-9]{40,}"},
    "Atlassian token": {"ATATT3 ATCTT3": r"[\w=-]{100,}"},
    "Trello token": {"ATTA": r"[0-9a-f]{64}[0-9A-F]{8}"},
    "ClickUp token": {"pk_": r"\d{6,10}_[A-Z0-9]{32}" + _END},
    "Figma token": {"figd_": r"[\w-]{40,}"},
    "HubSpot token": {"pat-na1- pat-na2- pat-eu1-": _UUID},
    "Dropbox token": {"sl. sl.u.": _RANDOM + r"[\w-]{130,}"},
    "Contentful token": {"CFPAT-": r"[\w-]{40,}"},
    "Mapbox token": {"sk.eyJ": r"[\w-]{20,400}+\.[\w-]{20,}"},
}


_SIGNED_TOKEN = {"signed token": {"eyJ": r"[\w-]{10,2000}+\.eyJ[\w-]{10,8000}+\.[\w-]{20,}"}}
# Where a word starts, also after an escape in pasted JSON or in a URL.
_START = r"(?=[A-Za-z0-9])(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
# Every key begins in a long run of these. Prose has few such runs, and nothing else is searched.
_KEY_BYTES = (string.ascii_letters + string.digits + "_-.:/\\").encode()
_RUNS = bytes(ord("x") if byte in _KEY_BYTES else ord(" ") for byte in range(256))
_TELLING_PREFIX = 4
_SHORTEST_KEY = b"x" * 20
# Words and numbers with signs between them, as in most paths and names. Sixteen capitals can be an AWS key.
WORDS = re.compile(rb"(?:(?:[A-Z]?[a-z]{1,20}+|[A-Z]{1,15}+|\d{1,20}+)(?:[-_./:]+|\Z))++\Z")


class _Format(NamedTuple):
    kind: str
    prefix: bytes
    pattern: str


_FORMATS = [
    _Format(kind, prefix.encode(), f"{re.escape(prefix)}({rest})")
    for kind, row in (VENDORS | _SIGNED_TOKEN).items()
    for prefixes, rest in row.items()
    for prefix in prefixes.split(" ")
]


def vendor_matches(data: bytes, *, in_words: bool = False) -> Iterator[tuple[str, re.Match[bytes]]]:
    """Each match with the name of its kind, in order and without overlaps. Group 1 follows the prefix.

    With `in_words`, a prefix that is long enough to be telling counts in the middle of a word too.
    """
    runs, position = data.translate(_RUNS), 0
    while (position := runs.find(_SHORTEST_KEY, position)) >= 0:
        end = runs.find(b" ", position)
        end = len(data) if end < 0 else end
        if WORDS.match(data, position, end):
            position = end
        while opening := _openings(in_words).search(data, position, end):
            position = opening.start() + 1
            for kind, pattern in _patterns_opening_with(data[opening.start() : position]):
                if match := pattern.match(data, opening.start()):
                    yield kind, match
                    position = match.end()
                    break
        position = max(position, end)


@cache
def _openings(in_words: bool) -> re.Pattern[bytes]:
    """Matches where a key could begin. Prefixes are grouped by their first letter, so that few are tried."""
    tails: dict[bytes, list[bytes]] = {}
    for each in _FORMATS:
        if each.prefix:
            tails.setdefault(each.prefix[:1], []).append(re.escape(each.prefix[1:]))
    prefixed = [b"%b(?:%b)" % (first, b"|".join(rest)) for first, rest in tails.items()]
    bare = [each.pattern.encode() for each in _FORMATS if not each.prefix]
    telling = [
        re.escape(each.prefix) for each in _FORMATS if in_words and len(each.prefix) >= _TELLING_PREFIX
    ]
    return re.compile(b"|".join([b"%b(?:%b)" % (_START.encode(), b"|".join([*prefixed, *bare])), *telling]))


@cache
def _patterns_opening_with(first: bytes) -> list[tuple[str, re.Pattern[bytes]]]:
    """The kinds and patterns of the keys that can begin with this byte.

    They are compiled on demand, since most runs of the doctor need none of them.
    """
    fitting = (each for each in _FORMATS if each.prefix[:1] in (first, b""))
    return [(each.kind, re.compile(each.pattern.encode())) for each in fitting]
