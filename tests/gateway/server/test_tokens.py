import asyncio
import base64
import json
import stat
import threading
import time
from contextlib import suppress

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hypothesis import given
from hypothesis import strategies as st
from jose import jwk, jws, jwt

from gateway.server.auth import jwks, verifier
from gateway.server.auth.local import LocalTokens
from gateway.server.auth.principal import Unauthenticated
from gateway.settings import AuthSettings
from tests.support.gateway import Gateway, reason, receiver, request

ISSUER = "https://issuer.invalid"


def claims(**changes):
    good = {
        "sub": "a",
        "aud": "memory-doctor",
        "exp": time.time() + 600,
        "jti": "0" * 32,
        "scope": "operator.read",
    }
    return {name: value for name, value in (good | changes).items() if value is not ...}


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Signer:
    def __init__(self, kid, algorithm):
        private = (
            rsa.generate_private_key(65537, 2048)
            if algorithm == "RS256"
            else ec.generate_private_key(ec.SECP256R1())
        )
        self.key = jwk.construct(
            private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()), algorithm
        )
        self.kid, self.algorithm = kid, algorithm
        self.public = self.key.public_key().to_dict() | {"kid": kid}

    def token(self, kid=None, **changes):
        return jwt.encode(
            claims(**{"iss": ISSUER} | changes), self.key, self.algorithm, {"kid": kid or self.kid}
        )


@pytest.mark.parametrize(
    "changes",
    [
        *({name: ...} for name in ("sub", "aud", "exp", "jti")),
        *({"exp": value} for value in (1, None, "99999999999", float("inf"), True)),
        *({"agents": value} for value in ("main", None, [1], {})),
        {"aud": "another"},
        {"sub": ""},
        {"iat": 2**40},
        {"nbf": 2**40},
        {"scope": 5},
        {"jti": "../token-key.json"},
        {"padding": "x" * 8192},
    ],
    ids=lambda changes: str(changes)[:30],
)
def test_a_well_signed_token_with_a_bad_claim_is_refused(shared, changes):
    secret = LocalTokens(shared.home.state).secret()
    assert shared.call("agents", jwt.encode(claims(), secret))
    assert reason(shared.ask("agents", jwt.encode(claims(**changes), secret)))[0] == -32001


def test_forged_tokens_are_refused(shared):
    secret, body = LocalTokens(shared.home.state).secret(), encoded(json.dumps(claims()).encode())
    forged = [
        jwt.encode(claims(), "another key"),
        jwt.encode(claims(), secret, "HS512"),
        jwt.encode(claims(), secret, headers={"crit": ["x"]}),
        jws.sign(b"[]", secret),
        encoded(b'{"alg": "none"}') + f".{body}.",
        encoded(b'{"alg": []}') + f".{body}.x",
        encoded(b"[" * 3000) + f".{body}.x",
        shared.read + "!!!!",
    ]
    assert {shared.post(request("agents"), token).status_code for token in forged} == {401}


@given(parts=st.lists(st.binary(min_size=1).map(encoded), min_size=1, max_size=4), at=st.integers(0, 2))
def test_no_other_token_gets_in(shared, parts, at):
    real = shared.read.split(".")
    assert shared.post(request("agents"), ".".join([*real[:at], *parts, *real[at + 1 :]])).status_code == 401


def test_scp_and_an_empty_list_of_agents(shared):
    secret = LocalTokens(shared.home.state).secret()
    assert "items" in shared.call("audit.list", jwt.encode(claims(scope=..., scp=["operator.admin"]), secret))
    nothing = jwt.encode(claims(agents=[]), secret)
    assert (shared.call("agents", nothing)["agents"], reason(shared.ask("status", nothing))[0]) == (
        [],
        -32003,
    )


def test_issue_list_and_revoke_on_a_running_gateway(shared):
    home = shared.home
    token = home.run(
        "token", "issue", "--scope", "operator.read", "--agent", "work", "--subject", "poller"
    ).stdout.removesuffix("\n")
    issued = jwt.get_unverified_claims(token)
    assert (issued["agents"], issued["exp"] - issued["iat"]) == (["hermes:work"], 86400)
    assert shared.call("status", token)
    assert home.run("token", "revoke", issued["jti"]).returncode == 0
    assert reason(shared.ask("status", token)) == (-32001, "revoked_token")
    listed = home.run("token", "list").stdout
    assert "revoked" in next(line for line in listed.splitlines() if "poller" in line) and token not in listed
    assert home.run("token", "revoke", "f" * 32).returncode == 2
    assert [stat.S_IMODE(path.stat().st_mode) for path in (home.state, home.state / "token-key.json")] == [
        0o700,
        0o600,
    ]


def test_oidc_keys_are_chosen_by_kid_with_one_algorithm_each(home):
    curve, large = Signer("e", "ES256"), Signer("r", "RS256")
    with receiver(
        lambda path, body: (200, {"keys": [{"kty": "oct"}, curve.public, large.public]})
    ) as provider:
        home.configure(f'[auth]\njwks_url = "{provider.url}/keys"\nissuer = "{ISSUER}"\n')
        with Gateway(home) as gateway:
            assert all(
                "result" in gateway.ask("agents", token)
                for token in (curve.token(), large.token(), gateway.read)
            )
            bad = [
                curve.token(kid="r"),
                large.token(iss="another"),
                large.token(iss=...),
                large.token(aud="another"),
            ]
            bad += [jwt.encode(claims(iss=ISSUER), large.public["n"], headers={"kid": "r"})]
            bad += [large.token(kid=f"unknown-{number}") for number in range(30)]
            assert {reason(gateway.ask("agents", token))[0] for token in bad} == {-32001}
    assert len(provider.requests) <= 3


ADMIN = ["operator.admin"]


@pytest.mark.parametrize(
    ("path", "more", "scopes"),
    [
        (None, {"roles": ADMIN}, ["operator.read"]),
        ("roles", {"roles": ADMIN}, ADMIN),
        ("roles", {"roles": "other operator.admin"}, ["other", *ADMIN]),
        ("roles", {}, []),
        ("roles", {"roles": {"operator.admin": False}}, None),
        ("realm_access.roles", {"realm_access": {"roles": ADMIN}}, ADMIN),
        ("realm_access.roles", {"realm_access": "roles"}, []),
        ("resource_access.my.app.roles", {"resource_access": {"my": {}, "my.app": {"roles": ADMIN}}}, ADMIN),
        ("https://example.com/roles", {"https://example.com/roles": ADMIN}, ADMIN),
    ],
)
def test_scope_claim_says_where_the_providers_scopes_are(home, path, more, scopes):
    signer, local = Signer("e", "ES256"), LocalTokens(home.state).issue(["operator.read"], "a", 60, None)
    with receiver(lambda path, body: (200, {"keys": [signer.public]})) as provider:
        settings = AuthSettings(jwks_url=provider.url, issuer=ISSUER, scope_claim=path)
        checker = verifier.Verifier(home.state, settings)

        def granted(token):
            with suppress(Unauthenticated):
                return sorted(asyncio.run(checker.verify(f"Bearer {token}".encode())).scopes)

        assert granted(signer.token(**more)) == (scopes and sorted(scopes))
        assert granted(local) == ["operator.read"]


def test_oidc_keys_are_kept_through_an_outage_and_follow_a_rotation(home, monkeypatch):
    monkeypatch.setattr(jwks, "_FRESH_SECONDS", 0)
    monkeypatch.setattr(jwks, "_SECONDS_BETWEEN_FETCHES", 0)
    old, new = Signer("old", "ES256"), Signer("new", "ES256")
    answer = [200, {"keys": [old.public]}]
    with receiver(lambda path, body: answer) as provider:
        checker = verifier.Verifier(home.state, AuthSettings(jwks_url=provider.url, issuer=ISSUER))

        def subject(signer):
            return asyncio.run(checker.verify(f"Bearer {signer.token()}".encode())).subject

        assert subject(old) == "a"
        answer[:] = 503, {}
        assert subject(old) == "a"
        answer[:] = 200, {"keys": [new.public]}
        assert subject(new) == "a"
        with pytest.raises(Unauthenticated):
            subject(old)


def test_unknown_kids_that_wait_for_a_fetch_delay_no_valid_token(home, monkeypatch):
    monkeypatch.setattr(jwks, "_SECONDS_BETWEEN_FETCHES", 0)
    signer, answering = Signer("e", "ES256"), threading.Event()

    async def crowd(checker):
        def verify(**changes):
            return asyncio.create_task(checker.verify(f"Bearer {signer.token(**changes)}".encode()))

        answering.set()
        await asyncio.gather(verify(sub="first"), verify(sub="second"))
        answering.clear()
        strangers = [verify(kid=f"unknown-{number}") for number in range(40)]
        assert (await verify(sub="third")).subject == "third"
        assert not any(each.done() for each in strangers)
        answering.set()
        return await asyncio.gather(*strangers, return_exceptions=True)

    with receiver(lambda path, body: (answering.wait(10) and 200, {"keys": [signer.public]})) as provider:
        checker = verifier.Verifier(home.state, AuthSettings(jwks_url=provider.url, issuer=ISSUER))
        assert set(map(type, asyncio.run(crowd(checker)))) == {Unauthenticated}
    assert len(provider.requests) == 2


def test_a_providers_clock_may_differ_by_a_minute_and_the_log_says_why_a_token_is_refused(home):
    signer, now = Signer("e", "ES256"), int(time.time())
    refused = {
        "Its `nbf` is in the future": signer.token(nbf=now + 600),
        "Bad claim: iat": signer.token(iat=now + 600),
        "Its `aud` is not this gateway's audience": signer.token(aud="SECRET-WORD"),
        "Its `iss` is not the issuer in [auth]": signer.token(iss="SECRET-WORD"),
        "It lacks `exp`, `aud` or `sub`": signer.token(sub=...),
        "The provider has no key with its `kid`": signer.token(kid="SECRET-WORD"),
        "Its signature does not match the key": Signer("e", "ES256").token(),
    }
    with receiver(lambda path, body: (200, {"keys": [signer.public]})) as provider:
        home.configure(f'[auth]\njwks_url = "{provider.url}/keys"\nissuer = "{ISSUER}"\n')
        with Gateway(home) as gateway:
            for skewed in (signer.token(nbf=now + 45, iat=now + 45), signer.token(exp=now - 5)):
                assert "result" in gateway.ask("agents", skewed)
            assert reason(gateway.ask("agents", signer.token(exp=now - 90))) == (-32001, "expired_token")
            answers = {gateway.ask("agents", token)["error"]["message"] for token in refused.values()}
    assert [each["cause"] for each in gateway.events if "cause" in each] == list(refused)
    assert "SECRET-WORD" not in gateway.log and len(answers) == 2
