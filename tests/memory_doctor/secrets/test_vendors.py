"""Every vendor's key is found, named and masked. The samples are made up at run time."""

import base64
import random
import re
import string
import uuid

import pytest

from memory_doctor.core.redaction import shown
from memory_doctor.secrets.detect import MASK, Certainty, find_credentials, mask_secrets
from memory_doctor.secrets.known import mask_everywhere
from memory_doctor.secrets.vendors import VENDORS
from tests.support.keys import ALPHANUMERIC, noise

ALPHABETS = {
    "a": ALPHANUMERIC,
    "b": ALPHANUMERIC + "+/",
    "c": string.ascii_letters,
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "u": string.ascii_uppercase + string.digits,
    "w": ALPHANUMERIC + "_-",
}
UUID = "<h8>-<h4>-<h4>-<h4>-<h12>"
# Written apart from the table: <h8> stands for eight characters of the alphabet "h".
SHAPES = {
    "Anthropic": "sk-ant-api03-<w95>", "OpenRouter": "sk-or-v1-<h64>", "Kimi": "sk-kimi-<a64>",
    "Langfuse": f"sk-lf-{UUID}", "Helicone": "sk-helicone-<l7>-<l7>-<l7>-<l7>", "OpenAI-style": "sk-proj-<w120>",
    "Google": "AIza<w35>", "Gemini": "AQ.Ab8<w47>", "Amazon Bedrock": "ABSKQmVkcm9ja0FQSUtleS<b109>=",
    "Groq": "gsk_<a52>", "xAI": "xai-<a80>", "Perplexity": "pplx-<a48>", "Hugging Face": "hf_<c34>",
    "Replicate": "r8_<a37>", "Together AI": "tgp_v1_<w43>", "Fireworks": "fw_<a24>", "Cerebras": "csk-<l48>",
    "NVIDIA": "nvapi-<w64>", "Anyscale": "esecret_<l26>", "RunPod": "rpa_<u40><l6>", "Z.ai": "<h32>.<a16>",
    "fal": f"{UUID}:<h32>", "ElevenLabs": "sk_<h48>", "Cartesia": "sk_car_<a22>", "Voyage AI": "pa-<w43>",
    "LangSmith": "lsv2_pt_<h32>_<h10>", "LlamaCloud": "llx-<a48>", "Weights & Biases": "wandb_v1_<a27>_<a49>",
    "Tavily": "tvly-dev-<a32>", "Brave": "BSA<w28>", "Firecrawl": "fc-<h32>", "Jina": "jina_<h32><w28>",
    "Apify": "apify_api_<a36>", "Browserbase": "bb_live_<w27>", "Context7": f"ctx7sk-{UUID}", "E2B": "e2b_<h40>",
    "Daytona": "dtn_<h64>", "Pinecone": "pcsk_<a6>_<a63>", "Mem0": "m0-<a40>", "Supermemory": "sm_<a22>_<c64>",
    "Supabase": "sb_secret_<w22>_<w8>", "Neon": "napi_<l64>", "PlanetScale": "pscale_tkn_<w43>",
    "Databricks": "dapi<h32>", "Astra DB": "AstraCS:<c24>:<h64>", "MongoDB Atlas": "mdb_sa_sk_<w40>",
    "Airtable": "pat<a14>.<h64>", "AWS": "AKIA<u16>", "Alibaba Cloud": "LTAI5t<a18>", "Tencent Cloud": "AKID<a32>",
    "Cloudflare": "cfut_<a40><h8>", "Vercel": "vcp_<a56>", "Netlify": "nfp_<a36>", "Render": "rnd_<a28>",
    "Fly.io": "fm2_lJPECAAAAAAA<a8><b300>", "Heroku": "HRKU-AA<w58>", "DigitalOcean": "dop_v1_<h64>",
    "Tailscale": "tskey-auth-<a12>CNTRL-<a33>", "Pulumi": "pul-<h40>", "Terraform": "<a14>.atlasv1.<a67>",
    "Vault": "hvs.CAES<w90>", "Doppler": "dp.st.prd.<a43>", "1Password": "ops_eyJ<a600>",
    "age": "AGE-SECRET-KEY-1<u58>", "Slack": "xoxb-<d12>-<d13>-<a24>", "Telegram": "7<d9>:AA<w33>",
    "Discord": "M<a25>.<w6>.<w38>", "Matrix": "syt_<a8>_<c20>_<a6>", "Meta": "EAA<a30>ZB<a170>", "Twilio": "SK<h32>",
    "SendGrid": "SG.<w22>.<w43>", "Resend": "re_<a8>_<a24>", "Mailchimp": "<h32>-us14",
    "Brevo": "xkeysib-<h64>-<a16>", "Moltbook": "moltbook_sk_<w32>", "Stripe": "sk_live_<a99>",
    "Square": "sq0csp-<w43>", "Shopify": "shpat_<h32>", "Paddle": "pdl_live_apikey_<l26>_<a22>_<a3>",
    "Polar": "polar_oat_<a43>", "Plaid": f"access-production-{UUID}", "GitHub": "ghp_<a36>", "GitLab": "glpat-<w20>",
    "npm": "npm_<a36>", "PyPI": "pypi-AgE<w170>", "RubyGems": "rubygems_<h48>", "Docker": "dckr_pat_<w27>",
    "CircleCI": "CCIPAT_<a22>_<h40>", "Buildkite": "bkua_<h40>", "SonarQube": "squ_<h40>",
    "Sourcegraph": "sgp_<h16>_<h40>", "Postman": "PMAK-<h24>-<h34>", "Sentry": "sntryu_<h64>",
    "Grafana": "glsa_<a32>_<h8>", "New Relic": "NRAK-<u27>", "PostHog": "phx_<a47>", "Notion": "ntn_<d11><a35>",
    "Linear": "lin_api_<a40>", "Atlassian": "ATATT3<w177>=<u8>", "Trello": "ATTA<h64><d8>",
    "ClickUp": "pk_<d8>_<u32>", "Figma": "figd_<w40>", "HubSpot": f"pat-na1-{UUID}", "Dropbox": "sl.u.<w400>",
    "Contentful": "CFPAT-<w43>", "Mapbox": "sk.eyJ<a70>.<w22>",
}  # fmt: skip


def sample(kind, seed):
    shape = SHAPES[re.sub(r" (access key|bot token|key|token|secret)$", "", kind)]
    return re.sub(r"<(\w)(\d+)>", lambda m: noise(int(m[2]), ALPHABETS[m[1]], (seed, m.start())), shape)


def reported(text):
    return [
        (c.kind, c.certainty) for c in find_credentials(text.encode()) if c.certainty > Certainty.POSSIBLE
    ]


@pytest.mark.parametrize("kind", VENDORS)
def test_a_key_is_found_named_and_masked(kind):
    for seed, text in enumerate(
        ["{}", "Use {} for now.", "密钥是{}。", '{{"log": "one\\n{}"}}', "| `{}` |\r\n"]
    ):
        note = text.format(sample(kind, seed))
        assert reported(note) == [(kind, Certainty.CERTAIN)]
        assert mask_secrets(note) == text.format(MASK)


def test_placeholders_and_names_that_begin_as_a_key_does_are_quiet():
    prefixes = [prefix for row in VENDORS.values() for group in row for prefix in group.split()]
    tails = [
        *("x" * length for length in (20, 32, 40, 43, 64, 160)),
        "your_api_key_goes_here_0000000000000000000000",
        "...",
        "abc123def456ghi789jkl012mno345pqr678stu901vwx234",
    ]
    names = [
        "notes-on-the-migration-of-the-billing-service-2026-01-05.md",
        "retry_when_the_server_is_busy" * 2,
    ]
    texts = [p + tail for p in prefixes for tail in (tails if p[-1].isalnum() else tails + names)]
    assert list(filter(reported, texts)) == []


def test_hashes_ids_and_encoded_files_are_quiet():
    chance = random.Random(0)
    for _ in range(300):
        digest, name = chance.randbytes(32).hex(), uuid.UUID(bytes=chance.randbytes(16))
        blob = base64.b64encode(chance.randbytes(1500)).decode()
        text = (
            f"Commit {digest[:40]} of {name}, sha256:{digest}, in cache/key-{digest[:32]}.json and "
            f"fw_{digest[:32]}.bin; see https://a.test/{name}/{digest[:32]}.png. data:image/png;base64,{blob}"
        )
        assert reported(text) == []


def test_a_private_key_after_a_run_of_headers_is_found():
    header = "Comment: -----BEGIN " + "PRIVATE KEY-----\n"
    assert reported(header * 50 + noise(64)) == [("private key", Certainty.CERTAIN)]


@pytest.mark.parametrize(
    "label", ["API_KEY=", "**Passphrase**: ", "the token is ", "Bearer ", "**パスワード**\uff1a"]
)
@pytest.mark.parametrize("before", ["", "é: " * 1500])
def test_a_key_without_a_prefix_is_suspected_by_its_label(label, before):
    assert reported(before + label + noise(32)) == [("labelled password or token", Certainty.SUSPECTED)]


@pytest.mark.parametrize("kind", ["Anthropic key", "Google key", "GitHub token"])
def test_a_key_that_is_joined_to_a_word_is_masked_in_a_files_name(kind):
    key = sample(kind, 0)
    assert shown(f"memory/new{key}.md") == f"memory/new{MASK}.md"
    assert mask_everywhere(f"Use{key} now.".encode()) == f"Use{MASK} now.".encode()
    plain = "memory/task-ant-colony-simulation-notes-for-the-second-review.md"
    assert shown(plain) == plain
