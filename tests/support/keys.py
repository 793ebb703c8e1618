"""Credentials made up at run time, so that none is committed."""

import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits


def noise(length, alphabet=ALPHANUMERIC, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


def vendor_keys(seed=0):
    def some(length, alphabet=ALPHANUMERIC):
        return noise(length, alphabet, seed)

    return {
        "openai": "sk-" + some(48),
        "openai project": "sk-" + "proj-" + some(40) + "_" + some(60),
        "anthropic": "sk-" + "ant-api03-" + some(93),
        "openrouter": "sk-" + "or-v1-" + some(64, "0123456789abcdef"),
        "google": "AI" + "za" + some(35),
        "github": "gh" + "p_" + some(36),
        "github fine-grained": "github" + "_pat_" + some(22) + "_" + some(59),
        "aws": "AK" + "IA" + some(16, string.ascii_uppercase + "234567"),
        "slack": "xo" + "xb-" + some(12, string.digits) + "-" + some(13, string.digits) + "-" + some(24),
        "telegram": "7" + some(9, string.digits) + ":AA" + some(33),
        "discord": "M" + some(25) + "." + some(6) + "." + some(38),
        "tavily": "tv" + "ly-dev-" + some(32),
        "brave": "BS" + "A" + some(28),
        "notion": "nt" + "n_" + some(46),
        "hugging face": "h" + "f_" + some(34, string.ascii_letters),
        "stripe": "sk" + "_live_" + some(24),
        "private key": "-----BEGIN OPENSSH " + "PRIVATE KEY-----\n" + some(70) + "\n" + some(68),
        "url": "postgres://app:" + some(14) + "@db.internal/shop",
    }


KEY = vendor_keys()["anthropic"]


def holders(folder, secrets):
    """The files below a folder that have one of these texts, in UTF-8 or UTF-16, by their names."""
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return sorted(
        name
        for name, data in files.items()
        if any(each.encode() in data.replace(b"\0", b"") for each in secrets)
    )
