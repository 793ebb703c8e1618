"""Answers one request body: who is calling, what they may do, and then each call in order."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from gateway.auth.principal import ADMIN, ANONYMOUS, Forbidden, Principal, Unauthenticated
from gateway.auth.verifier import Verifier
from gateway.logs import log_event
from gateway.rpc import descriptions, envelope  # noqa: F401  (descriptions registers rpc.discover)
from gateway.rpc.context import Context, Shared
from gateway.rpc.envelope import Call
from gateway.rpc.errors import InvalidRequest, UnknownMethod, mapped
from gateway.rpc.methods import DISCOVER, METHODS, Method
from gateway.rpc.params import Params
from gateway.rpc.rate_limit import RateLimit
from memory_doctor.errors import Busy, DoctorError, InvalidInput, NotFound, StateError
from memory_doctor.text import printable

# The method's name or "unknown", the outcome, and the seconds that it took.
Observe = Callable[[str, str, float], None]

_WORKERS = 64
_MOST_FAULTS_TOLD = 5


class Reply(NamedTuple):
    status: int
    body: bytes = b""


class Dispatcher:
    def __init__(self, shared: Shared, verifier: Verifier, observe: Observe) -> None:
        self._shared, self._verifier, self._observe = shared, verifier, observe
        self._rate_limit = RateLimit(shared.service.settings.limits.requests_per_second)
        # Two pools, so that repairs waiting for a lock cannot starve readers, nor slow scans a repair.
        self._readers = ThreadPoolExecutor(_WORKERS, "read")
        self._admins = ThreadPoolExecutor(_WORKERS, "admin")

    async def admit(self, authorization: bytes | None, calls: int = 1) -> Principal:
        principal = await self._verifier.verify(authorization)
        self._rate_limit.spend(principal.subject, calls)
        return principal

    async def answer(self, authorization: bytes | None, body: bytes) -> Reply:
        try:
            calls, is_batch = envelope.parse(body)
        except DoctorError as error:
            calls, is_batch = [Call(fault=error)], False
        try:
            principal = await self._caller(authorization, calls)
        except DoctorError as error:
            return self.refuse(error, None if is_batch else calls[0].id)
        if calls[0].fault and not is_batch:
            return self.refuse(calls[0].fault, calls[0].id, principal.subject)
        context = Context(self._shared, principal)
        answers = [(call, await self._answer_call(context, call)) for call in calls]
        wanted = [answer for call, answer in answers if not call.is_notification]
        if not wanted:
            return Reply(204)
        return Reply(200, b"[%s]" % b",".join(wanted) if is_batch else wanted[0])

    def refuse(self, error: DoctorError, call_id: envelope.Id = None, subject: str | None = None) -> Reply:
        """Turn down a request as a whole."""
        log_event("refused", reason=error.reason, subject=subject)
        self._observe("unknown", str(mapped(error).code), 0.0)
        return Reply(mapped(error).status, envelope.failure(call_id, error))

    def close(self) -> None:
        """Stop the workers, after waiting for the repairs that are running."""
        self._readers.shutdown(wait=False, cancel_futures=True)
        self._admins.shutdown(wait=True, cancel_futures=True)

    async def _caller(self, authorization: bytes | None, calls: list[Call]) -> Principal:
        try:
            return await self.admit(authorization, len(calls))
        except Unauthenticated:
            if any(call.method != DISCOVER for call in calls):
                raise
        self._rate_limit.spend(ANONYMOUS.subject, len(calls))
        return ANONYMOUS

    async def _answer_call(self, context: Context, call: Call) -> bytes:
        began, method = time.perf_counter(), METHODS.get(call.method)
        error: DoctorError | None = None
        try:
            result = await self._run(context, call, method)
        except DoctorError as failed:
            error = failed
        except Exception as crashed:  # its message could hold a path or memory text
            error = DoctorError(f"The gateway failed ({type(crashed).__name__}).", reason="internal_error")
        self._observe(
            method.name if method else "unknown",
            str(mapped(error).code) if error else "ok",
            time.perf_counter() - began,
        )
        if error or (method and method.scope == ADMIN):
            await self._record(context, call, method, error)
        return envelope.failure(call.id, error) if error else envelope.success(call.id, result)

    async def _run(self, context: Context, call: Call, method: Method | None) -> bytes:
        if call.fault:
            raise call.fault
        if method is None:
            raise UnknownMethod(
                f"There is no method '{printable(call.method[:80])}'. rpc.discover lists them."
            )
        if method.scope:
            context.principal.require(method.scope)
        if method.scope == ADMIN and call.is_notification:
            raise InvalidRequest("An admin method is not run as a notification.", reason="admin_notification")
        params = _validated(method, call.params)
        if method.is_async:
            return _encoded(await method.handler(context, params))
        workers = self._admins if method.scope == ADMIN else self._readers
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(workers, lambda: _encoded(method.handler(context, params)))

    async def _record(
        self, context: Context, call: Call, method: Method | None, error: DoctorError | None
    ) -> None:
        is_admin = method is not None and method.scope == ADMIN
        named = call.params.get("agentId") if isinstance(call.params, dict) else None
        agent_id = named[:300] if isinstance(named, str) else None
        log_event(
            "admin_call" if is_admin else "refused",
            method=method.name if method else None,
            subject=context.principal.subject,
            agentId=agent_id,
            outcome="refused" if error else "answered",
            reason=error.reason if error else None,
        )
        # The executor audits the denials that it makes itself.
        if is_admin and isinstance(error, Forbidden | InvalidInput | NotFound | InvalidRequest):
            action, audit_denial = call.method.removeprefix("doctor.memory."), context.service.audit_denial
            with suppress(StateError, Busy):
                await asyncio.get_running_loop().run_in_executor(
                    self._admins, audit_denial, context.actor, action, agent_id, error.reason
                )


def _validated(method: Method, params: Any) -> Params:
    if not isinstance(params, dict):
        raise InvalidInput("Give the params by name, as an object.")
    try:
        return method.params.model_validate(params)
    except ValidationError as error:
        faults = error.errors(include_input=False, include_url=False)[:_MOST_FAULTS_TOLD]
        told = (f"{'.'.join(map(str, fault['loc']))[:80] or 'params'}: {fault['msg']}" for fault in faults)
        raise InvalidInput(printable("; ".join(told) + ".")) from None


def _encoded(result: BaseModel) -> bytes:
    return result.__pydantic_serializer__.to_json(result, exclude_none=True)
