"""Replacing and masking secrets in a file's bytes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_doctor.report.patch import unified_diff
from memory_doctor.secrets.detect import mask_secrets
from memory_doctor.secrets.known import secrets_in
from memory_doctor.secrets.replace import masked_file, without_any_secret, without_secrets
from tests.support.keys import KEY, noise, vendor_keys

MARKER = "REDACTED-Anthropic-key"
HEX, PASSWORD = noise(32, "0123456789abcdef"), noise(13) + "7"
PRIVATE = vendor_keys()["private key"]
SAVED_AS = {
    **{
        codec: lambda text, codec=codec: text.encode(codec)
        for codec in ("utf-8-sig", "utf-16", "utf-32", "gbk")
    },
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "big-endian without a mark": lambda text: text.encode("utf-16-be"),
    "damaged utf-16": lambda text: f"\ud800{text}\ud800".encode("utf-16", "surrogatepass") + b"x",
    "utf-16 after utf-8": lambda text: b"First.\n" + text.encode("utf-16"),
    "utf-8 after utf-16": lambda text: "First.\n".encode("utf-16") + text.encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_only_the_key_changes_in_any_encoding(save):
    data, secrets = save(f"中文 {KEY}\r\nEnd"), secrets_in(KEY.encode())
    assert without_secrets(data, secrets) == without_any_secret(data, {}) == save(f"中文 {MARKER}\r\nEnd")
    assert masked_file(data) == save("中文 [masked]\r\nEnd")


@given(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff"]), st.lists(st.sampled_from(b"\0\xd8\xdc\xffa \n")))
def test_bytes_without_a_secret_stay(mark, rest):
    data = mark + bytes(rest)
    assert without_any_secret(data, {}) == masked_file(data) == data


def test_what_follows_a_private_key_without_an_end_line_is_judged_by_itself():
    data = f"{PRIVATE}\npassword: {PASSWORD}\nDeploy with this.\n".encode()
    clean = b"REDACTED-private-key\npassword: REDACTED-labelled-password-or-token\nDeploy with this.\n"
    assert without_any_secret(data, {}) == clean


def test_a_private_keys_lines_are_known_without_its_first_line():
    body = PRIVATE.partition("\n")[2].encode()
    for text in (PRIVATE, PRIVATE.replace("\n", "\\n")):
        assert masked_file(body, secrets_in(text.encode())) == b"[masked]\n[masked]"


@pytest.mark.parametrize(
    "text",
    [
        f"**Forge Token:** {PASSWORD} ({HEX})",
        f"**Forge Token:** `{PASSWORD}` (`{HEX}`)",
        f"**Forge Token:** deploy-bot ({HEX})",
        f"**Forge Token:** {HEX} (32 hex digits)\nSend {HEX} along.",
        f"The password is {HEX}. Type {HEX} twice.",
        f"API key: {PASSWORD} / {HEX}",
    ],
)
def test_every_value_after_a_label_is_masked_and_replaced(text):
    patch = b"\n".join(line.text for line in unified_diff("a.md", b"", text.encode()))
    clean = without_any_secret(text.encode(), {})
    assert not [each for each in (PASSWORD, HEX) if each.encode() in patch + clean]
    assert not secrets_in(clean)


def test_a_random_word_further_along_is_only_masked():
    text = f"token: {PASSWORD} since commit {HEX}"
    assert mask_secrets(text) == "token: [masked] since commit [masked]"
    assert list(secrets_in(text.encode())) == [PASSWORD.encode()]


@pytest.mark.parametrize(
    "rest",
    [
        f"\n{HEX}",
        f" (see https://git.test/commit/{HEX})",
        f" (in notes/{HEX}.md)",
        " (rotated-2026-03-01-by-the-night-shift)",
        " / refreshIntervalInMilliseconds",
        " (or DEPLOY_TOKEN_FOR_STAGING_2)",
    ],
)
def test_other_words_after_a_value_stay(rest):
    assert mask_secrets(f"token: {PASSWORD}{rest}") == f"token: [masked]{rest}"
