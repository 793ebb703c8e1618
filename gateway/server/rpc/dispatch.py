"""Answers one request body: who is calling, what they may do, and then each call in order."""

import time
from collections.abc import Awaitable, Callable
from copy import copy
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from gateway.logs import log_event
from gateway.server.auth.principal import ADMIN, ANONYMOUS, READ, Forbidden, Principal, Unauthenticated
from gateway.server.auth.verifier import Verifier
from gateway.server.rpc import (
    descriptions,  # noqa: F401  (it registers rpc.discover)
    envelope,
)
from gateway.server.rpc.context import Closing, RequestContext, Shared, abandoned
from gateway.server.rpc.envelope import Call
from gateway.server.rpc.errors import InvalidRequest, NotStarted, TooLarge, UnknownMethod, mapped
from gateway.server.rpc.methods import DISCOVER, METHODS, Method
from gateway.server.rpc.params import Params
from gateway.server.rpc.rate_limits import OpenRequests, RateLimit
from gateway.server.rpc.refusals import log_refusal
from memory_doctor.errors import DoctorError, InvalidInput, NotFound
from memory_doctor.text import clipped, printable
from repair_executor.audit.records import LONGEST_VALUE_BYTES, Refusal

# The method's name or "unknown", the outcome, and the seconds that it took.
Observe = Callable[[str, str, float], None]
# Sends the next part of a long answer. It waits while the caller has not taken the part before.
SendPart = Callable[[bytes], Awaitable[None]]

_MOST_FAULTS_TOLD = 5
_PART_BYTES = 256 * 1024
_BATCH_ANSWER_BYTES = 32 * 1024 * 1024
_ANONYMOUS_ANSWER_BYTES = 64 * 1024


class Reply(NamedTuple):
    status: int
    body: bytes = b""


class Dispatcher:
    def __init__(self, shared: Shared, verifier: Verifier, observe: Observe) -> None:
        self._shared, self._verifier, self._observe = shared, verifier, observe
        self._rate_limit = RateLimit(shared.service.settings.limits.requests_per_second)
        self._open_requests = OpenRequests()

    async def admit(self, authorization: bytes | None) -> Principal:
        principal = await self._verifier.verify(authorization)
        self._rate_limit.spend(principal.subject, 1)
        return principal

    async def identify(self, authorization: bytes | None) -> Principal | DoctorError:
        """Say who is calling, or why the token is refused."""
        try:
            return await self._verifier.verify(authorization)
        except DoctorError as error:
            return error.with_traceback(None)

    async def answer(
        self,
        identity: Principal | DoctorError,
        body: bytes,
        send_part: SendPart,
        closing: Closing | None,
        only: str | None = None,
    ) -> Reply:
        """Answer a request. The reply's body is what has not been given to `send_part`.

        `only` is the method that the request's path names, if it names one.
        """
        try:
            calls, is_batch = envelope.parse(body, only)
        except DoctorError as error:
            calls, is_batch = [Call(fault=error)], False
        try:
            ctx = RequestContext(self._shared, self._caller(identity, calls), closing)
            caller = ctx.caller_name
            self._open_requests.add(caller, len(body))
        except DoctorError as error:
            return self.refuse(error, None if is_batch else calls[0].id)
        try:
            if is_batch:
                return await self._answer_batch(ctx, calls, send_part)
            if calls[0].fault:
                return self.refuse(calls[0].fault, calls[0].id, ctx.principal.subject)
            answer = await self._answer_call(ctx, calls[0])
            return Reply(204) if calls[0].is_notification else Reply(200, answer)
        finally:
            self._open_requests.remove(caller, len(body))

    async def answer_through(
        self,
        handler: Callable[[RequestContext], Awaitable[Reply]],
        identity: Principal | DoctorError,
        body: bytes,
        closing: Closing | None,
    ) -> Reply:
        """Admit one call of another protocol on the terms of a reading method, and have `handler` answer."""
        if isinstance(identity, DoctorError):
            return self.refuse_by_status(identity)
        ctx = RequestContext(self._shared, identity, closing)
        try:
            self._rate_limit.spend(identity.subject, 1)
            identity.require(READ)
            envelope.require_shallow(body)
            self._open_requests.add(ctx.caller_name, len(body))
        except DoctorError as error:
            return self.refuse_by_status(error, identity.subject)
        try:
            return await handler(ctx)
        finally:
            self._open_requests.remove(ctx.caller_name, len(body))

    def refuse_by_status(self, error: DoctorError, subject: str = "") -> Reply:
        """Like `refuse`, for a client that would take the 200 of JSON-RPC's errors for success."""
        reply, failed = self.refuse(error, subject=subject), 403 if isinstance(error, Forbidden) else 503
        return reply._replace(status=failed) if reply.status == 200 else reply

    def refuse(self, error: DoctorError, call_id: envelope.Id = None, subject: str = "") -> Reply:
        """Turn down a request as a whole."""
        log_refusal(error.reason, subject, cause=error.cause if isinstance(error, Unauthenticated) else None)
        self._observe("unknown", str(mapped(error).code), 0.0)
        return Reply(mapped(error).status, envelope.failure(call_id, error))

    def _caller(self, identity: Principal | DoctorError, calls: list[Call]) -> Principal:
        if isinstance(identity, DoctorError):
            if not isinstance(identity, Unauthenticated) or any(call.method != DISCOVER for call in calls):
                raise copy(identity)  # a traceback on the caller's own would keep the body in a cycle
            identity = ANONYMOUS
        self._rate_limit.spend(identity.subject, len(calls))
        return identity

    async def _answer_batch(self, ctx: RequestContext, calls: list[Call], send_part: SendPart) -> Reply:
        """Run the calls in order. Long answers go out in parts, so a caller who does not read holds few."""
        unsent, size = bytearray(), 0
        for call in calls:
            if len(unsent) >= _PART_BYTES:
                part, unsent = bytes(unsent), bytearray()
                await send_part(part)
            answer = await self._answer_call(ctx, call, _reason_to_stop(ctx, size))
            if not call.is_notification:
                unsent += b"," if size else b"["
                unsent += answer
                size += len(answer)
        return Reply(200, bytes(unsent + b"]")) if size else Reply(204)

    async def _answer_call(self, ctx: RequestContext, call: Call, error: DoctorError | None = None) -> bytes:
        """Run a call, unless it has already met with `error`."""
        began, method = time.perf_counter(), METHODS.get(call.method)
        try:
            result = b"" if error else await _run(ctx, call, method)
        except DoctorError as failed:
            error = failed
        except Exception as crashed:  # its message could hold a path or memory text
            error = DoctorError(f"The gateway failed ({type(crashed).__name__}).", reason="internal_error")
        self._observe(
            method.name if method else "unknown",
            str(mapped(error).code) if error else "ok",
            time.perf_counter() - began,
        )
        if error:
            await _record_refusal(ctx, call, method, error)
            return envelope.failure(call.id, error)
        if method and method.scope == ADMIN:
            subject = clipped(ctx.principal.subject, LONGEST_VALUE_BYTES)
            log_event(
                "admin_call",
                method=method.name,
                subject=subject,
                agentId=_agent_named(call),
                outcome="answered",
            )
        return envelope.success(call.id, result)


def _reason_to_stop(ctx: RequestContext, answered_bytes: int) -> DoctorError | None:
    """Say why the rest of a batch is not run, if it is not."""
    if ctx.closing and ctx.closing.done():
        return abandoned()
    limit = _ANONYMOUS_ANSWER_BYTES if ctx.principal is ANONYMOUS else _BATCH_ANSWER_BYTES
    if answered_bytes < limit:
        return None
    message = f"Not run: the batch's answers have reached {limit // 1024:,} KiB. Send this call again."
    return TooLarge(message, reason="answer_too_large")


async def _run(ctx: RequestContext, call: Call, method: Method | None) -> bytes:
    if call.fault:
        raise call.fault
    if method is None:
        raise UnknownMethod(f"There is no method '{printable(call.method[:80])}'. rpc.discover lists them.")
    if method.scope:
        ctx.principal.require(method.scope)
    if method.scope == ADMIN and call.is_notification:
        raise InvalidRequest("An admin method is not run as a notification.", reason="admin_notification")
    params = _validated(method, call.params)
    if method.is_async:
        return _encoded(await method.handler(ctx, params))
    return await ctx.caller.read(lambda: _encoded(method.handler(ctx, params)))


async def _record_refusal(ctx: RequestContext, call: Call, method: Method | None, error: DoctorError) -> None:
    is_admin = method is not None and method.scope == ADMIN
    subject, agent_id = ctx.principal.subject, _agent_named(call)
    log_refusal(
        error.reason,
        subject,
        event="admin_call" if is_admin else "refused",
        method=method.name if method else None,
        outcome="refused",
        agent_id=agent_id,
    )
    # The executor audits the denials that it makes itself.
    if is_admin and isinstance(error, Forbidden | InvalidInput | NotFound | InvalidRequest | NotStarted):
        refusal = Refusal(call.method.removeprefix("doctor.memory."), error.reason, agent_id)
        await ctx.shared.denials.record(subject, refusal)


def _agent_named(call: Call) -> str | None:
    named = call.params.get("agentId") if isinstance(call.params, dict) else None
    return clipped(named, LONGEST_VALUE_BYTES) if isinstance(named, str) else None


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
