"""The OpenAPI and OpenRPC documents, made from the table of methods, and the method that serves one."""

from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from gateway.server.rpc.context import RequestContext
from gateway.server.rpc.envelope import LARGEST_BATCH
from gateway.server.rpc.errors import ERRORS, RpcError
from gateway.server.rpc.methods import DISCOVER, METHODS, Method
from gateway.server.rpc.methods import method as register
from gateway.server.rpc.params import OpenRpcDocument, Params
from memory_doctor import __version__

Json = dict[str, Any]

_INFO = {
    "title": "Memory Doctor",
    "version": __version__,
    "description": "Diagnoses the long-term memory of AI agents, and runs audited, create-only repairs.",
}
_ID = {"type": ["string", "number", "null"]}


class _AbsentNotNull(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if (key, value) != ("default", None)}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@register(DISCOVER, None, "The OpenRPC document.")
def _discover(ctx: RequestContext, params: Params) -> OpenRpcDocument:
    return OpenRpcDocument(openrpc_document())


@cache
def openrpc_document() -> Json:
    schemas = _model_schemas()
    errors = {entry.code: entry.meaning for entry in ERRORS.values()}
    return {
        "openrpc": "1.3.2",
        "info": _INFO,
        "servers": [{"name": "gateway", "url": "http://127.0.0.1:8787/rpc"}],
        "methods": [_openrpc_method(method, schemas[method.params.__name__]) for method in METHODS.values()],
        "components": {
            "schemas": schemas,
            "errors": {
                f"Error{-code}": {"code": code, "message": meaning} for code, meaning in errors.items()
            },
        },
    }


@cache
def openapi_document() -> Json:
    schemas = _model_schemas() | {
        "ErrorResponse": _message({"id": _ID, "error": _ref("RpcError")}, "id", "error")
    }
    for method in METHODS.values():
        schemas |= _variants(method, needs_params=bool(schemas[method.params.__name__].get("required")))
    schemas["Request"] = {"oneOf": [_ref(f"{_title(method)}Request") for method in METHODS.values()]}
    responses = [_ref(f"{_title(method)}Response") for method in METHODS.values()]
    schemas["Response"] = {"anyOf": [*responses, _ref("ErrorResponse")]}
    return {
        "openapi": "3.1.0",
        "info": _INFO,
        "paths": _paths(),
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
        },
    }


def _model_schemas() -> Json:
    models: dict[type[BaseModel], None] = dict.fromkeys(
        [RpcError, *(m for method in METHODS.values() for m in (method.params, method.result))]
    )
    _, top = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/components/schemas/{model}",
        schema_generator=_AbsentNotNull,
    )
    return dict(top["$defs"])


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _title(method: Method) -> str:
    return "".join(word.capitalize() for word in method.name.removeprefix("doctor.memory.").split("."))


def _openrpc_method(method: Method, params: Json) -> Json:
    return {
        "name": method.name,
        "summary": method.summary,
        "x-scope": method.scope or "none",
        "paramStructure": "by-name",
        "params": [
            {"name": name, "required": name in params.get("required", ()), "schema": schema}
            for name, schema in params["properties"].items()
        ],
        "result": {"name": "result", "schema": _ref(method.result.__name__)},
    }


def _message(members: Json, *required: str) -> Json:
    return {
        "type": "object",
        "properties": {"jsonrpc": {"const": "2.0"}, **members},
        "required": ["jsonrpc", *required],
        "additionalProperties": False,
    }


def _variants(method: Method, *, needs_params: bool) -> Json:
    members = {"id": _ID, "method": {"const": method.name}, "params": _ref(method.params.__name__)}
    request = _message(members, "method", *(["params"] if needs_params else []))
    response = _message({"id": _ID, "result": _ref(method.result.__name__)}, "id", "result")
    about = {"description": method.summary, "x-scope": method.scope or "none"}
    return {f"{_title(method)}Request": request | about, f"{_title(method)}Response": response | about}


def _json(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _one_or_batch(name: str) -> Json:
    return {
        "oneOf": [
            _ref(name),
            {"type": "array", "items": _ref(name), "minItems": 1, "maxItems": LARGEST_BATCH},
        ]
    }


def _paths() -> Json:
    refusals = {
        str(e.status): _json(e.meaning, _ref("ErrorResponse")) for e in ERRORS.values() if e.status != 200
    }
    rpc = {
        "operationId": "rpc",
        "summary": "JSON-RPC 2.0. Each request variant states its scope in `x-scope`.",
        "description": "Some methods' results look alike, such as empty lists, so only the `id` tells which "
        "variant an answer is. For a typed result, use the method's own operation.",
        "security": [{"token": []}, {}],
        "requestBody": _json("One call, or a batch.", _one_or_batch("Request")) | {"required": True},
        "responses": {
            "200": _json("A result or an error for each call that has an id.", _one_or_batch("Response")),
            "204": {"description": "The request held only notifications."},
            **refusals,
        },
    }
    metrics = {
        "operationId": "metrics",
        "summary": "Prometheus metrics of the agents that the token may see.",
        "security": [{"token": ["operator.read"]}],
        "responses": {
            "200": {"description": "The metrics.", "content": {"text/plain": {"schema": {"type": "string"}}}},
            "403": _json("The scope is too low.", _ref("ErrorResponse")),
            **{status: refusals[status] for status in ("401", "429")},
        },
    }
    alive = {"type": "object", "properties": {"ok": {"const": True}}, "required": ["ok"]}
    health = {"operationId": "health", "responses": {"200": _json("The gateway is up.", alive)}}
    return {
        "/rpc": {"post": rpc},
        **{f"/rpc/{method.name}": {"post": _operation(method, refusals)} for method in METHODS.values()},
        "/metrics": {"get": metrics},
        "/healthz": {"get": health},
    }


def _operation(method: Method, refusals: Json) -> Json:
    """The method at a path of its own, where its response is the only one besides an error."""
    title = _title(method)
    answer = {"oneOf": [_ref(f"{title}Response"), _ref("ErrorResponse")]}
    return {
        "operationId": title[0].lower() + title[1:],
        "summary": method.summary,
        "security": [{"token": [method.scope]} if method.scope else {}],
        "requestBody": _json("One call of this method.", _ref(f"{title}Request")) | {"required": True},
        "responses": {
            "200": _json("The result, or an error.", answer),
            "204": {"description": "The call was a notification."},
            **refusals,
        },
    }
