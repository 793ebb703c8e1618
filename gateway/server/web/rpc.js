// The only way that the page reaches the gateway: its public JSON-RPC methods.

const TOKEN_KEY = "memory-doctor-token";
const TIMEOUT_MS = 30_000;
const UNSAFE_KEYS = new Set([
  "fix", "command", "method", "params", "request", "route", "url", "href", "endpoint", "handler", "token",
  "content", "body", "transcript", "backupPath", "auditPath", "rollbackPath",
]);

export class RpcError extends Error {
  constructor(error) {
    super(error.message);
    this.code = error.code;
    this.reason = error.data?.reason;
  }

  // True if no answer came, so that a write may or may not have happened. Any other error is the gateway's refusal.
  get unanswered() {
    return this.reason === "unreachable" || this.reason === "no-answer-in-time";
  }

  get endsSession() {
    return this.code === -32001;
  }
}

const currentToken = () => sessionStorage.getItem(TOKEN_KEY);
export const signIn = (token) => sessionStorage.setItem(TOKEN_KEY, token.trim().replace(/^Bearer\s+/i, ""));
export const signOut = () => sessionStorage.removeItem(TOKEN_KEY);

export const isTokenShaped = (token) => /^[\w.-]+$/.test(token);

// Read only to decide what to offer. The gateway decides what is allowed.
export function account() {
  const token = currentToken();
  if (!token) return null;
  try {
    if (!isTokenShaped(token)) return { malformed: true };
    const bytes = Uint8Array.from(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
    const claims = JSON.parse(new TextDecoder().decode(bytes));
    const scopes = [claims.scope ?? claims.scp ?? []].flat().join(" ").split(" ");
    return { subject: String(claims.sub), isAdmin: scopes.includes("operator.admin"), isLimited: "agents" in claims };
  } catch {
    return { malformed: true };
  }
}

let requestsUnderWay = 0;

export const isIdle = () => requestsUnderWay === 0;

async function exchange(body, token, timeoutMs) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token}` };
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeoutMs);
  requestsUnderWay += 1;
  try {
    return await (await fetch("rpc", { method: "POST", headers, body: JSON.stringify(body), signal: abort.signal })).json();
  } catch {
    throw new RpcError(
      abort.signal.aborted
        ? { message: "The gateway did not answer in time.", data: { reason: "no-answer-in-time" } }
        : { message: "The gateway does not answer.", data: { reason: "unreachable" } },
    );
  } finally {
    requestsUnderWay -= 1;
    clearTimeout(timer);
  }
}

async function post(body, { timeoutMs = TIMEOUT_MS, token = currentToken() } = {}) {
  const answer = await exchange(body, token, timeoutMs);
  if (!answer.error) return answer;
  const error = new RpcError(answer.error);
  if (error.endsSession && token === currentToken()) dispatchEvent(new CustomEvent("session-ended", { detail: error }));
  throw error;
}

const request = ([name, params = {}], id) => ({ jsonrpc: "2.0", id, method: `doctor.memory.${name}`, params });

// Gives a method's result, or throws an RpcError. `options.timeoutMs` changes how long it waits, and
// `options.token` replaces the user's.
export async function call(name, params, options) {
  return (await post(request([name, params], 0), options)).result;
}

// Each answer is a result or an RpcError, so that one failure does not hide the rest.
export async function batch(calls) {
  const answers = await post(calls.map(request));
  return answers.map((answer) => (answer.error ? new RpcError(answer.error) : answer.result));
}

export function stripped(value) {
  if (Array.isArray(value)) return value.map(stripped);
  if (value === null || typeof value !== "object") return value;
  const safe = Object.entries(value).filter(([key]) => !UNSAFE_KEYS.has(key));
  return Object.fromEntries(safe.map(([key, each]) => [key, stripped(each)]));
}
