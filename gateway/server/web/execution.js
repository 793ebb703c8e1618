// One confirmed repair and what is known of its outcome. The tab remembers it across a reload.

import { account, call, stripped } from "./rpc.js";

const INTERNAL_ERROR = -32603;
const RECORDS_PER_CALL = 200;
const storageKey = (agentId) => `memory-doctor-repair:${JSON.stringify([account()?.subject, agentId])}`;

export class Execution {
  // Until it is settled: sending, unknown (no answer), running (only its intent is recorded) or unrecorded.
  // Then: success, failure, partial-write or refused.
  state = "unknown";
  request;
  steps;
  reasons = [];
  // The gateway's word for why it refused.
  refusal;
  // The outcome of the latest rollback, if there has been one, and the paths that it left in place.
  rollback;
  stayed = [];
  // The gateway's sentences on how far the repair gets the agent. The audit log lacks them, so they start as the plan's.
  outcomes = [];
  #isForgotten = false;

  static of(agentId, plan) {
    // `crypto.randomUUID` is missing on a plain-HTTP page that is not on loopback.
    const random = Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0"));
    const request = {
      agentId,
      executionId: `dashboard-${random.join("")}`,
      proposalIds: plan.steps.map((step) => step.id),
      confirm: "EXECUTE_MEMORY_REPAIR",
      acceptedPreviewFingerprint: plan.previewFingerprint,
      acceptedAuditPlanFingerprint: plan.auditPlanFingerprint,
    };
    const steps = plan.steps.map(({ id, creates, targetPath, findingIds }) => ({ id, creates, targetPath, findingIds }));
    const outcomes = [...new Set(plan.steps.map((step) => step.outcome).filter(Boolean))];
    return Object.assign(new Execution(), { request, steps, outcomes });
  }

  static remembered(agentId) {
    const saved = sessionStorage.getItem(storageKey(agentId));
    return saved ? Object.assign(new Execution(), JSON.parse(saved)) : undefined;
  }

  get id() {
    return this.request.executionId;
  }

  get isInDoubt() {
    return ["sending", "unknown", "running"].includes(this.state);
  }

  get isSettled() {
    return !this.isInDoubt && this.state !== "unrecorded";
  }

  // Sending twice is safe: the gateway answers a known id from its record.
  async send() {
    this.#learn({ state: "unknown" }); // what a reload finds, if it comes before the answer
    this.state = "sending";
    try {
      this.#learn(fromResult(this.steps, stripped(await call("repair.execute", this.request))));
    } catch (error) {
      // An internal error may have come after the write.
      const wasRefused = !error.unanswered && error.code !== INTERNAL_ERROR;
      this.#learn(wasRefused ? { state: "refused", refusal: error.reason, reasons: [error.message] } : { state: "unknown" });
    }
  }

  // Reads the outcome, and any rollback, from the audit log. It only reads, and learns nothing if the log cannot be had.
  async lookUp() {
    if (this.state === "sending") return;
    const records = await recordsOf(this.request).catch(() => undefined);
    if (!records || this.state === "sending" || this.#isForgotten) return;
    const rollback = records.find((each) => each.action === "repair.rollback" && each.outcome !== "intent");
    // A second try can be refused while the first one still runs.
    const isNews = !this.isSettled || (this.state === "refused" && records.some((each) => each.outcome !== "denied"));
    this.#learn({ ...(isNews && fromRecords(records)), rollback: rollback?.outcome, stayed: rollback?.stayed ?? [] });
  }

  forget() {
    this.#isForgotten = true;
    sessionStorage.removeItem(storageKey(this.request.agentId));
  }

  #learn(facts) {
    sessionStorage.setItem(storageKey(this.request.agentId), JSON.stringify(Object.assign(this, facts)));
  }
}

function fromResult(steps, result) {
  const lastStatus = new Map(result.steps.filter((each) => each.stage === "write" || each.status !== "skipped").map((each) => [each.proposalId, each.status]));
  return {
    state: result.status === "idempotent" ? "success" : result.status,
    steps: steps.map((step) => ({ ...step, status: lastStatus.get(step.id) })),
    reasons: [...result.reasons, ...result.rollback.reasons],
    outcomes: result.outcomes ?? [],
  };
}

function fromRecords(records) {
  const tries = records.filter((each) => each.action === "repair.execute");
  const record = tries.find((each) => each.outcome !== "denied") ?? tries[0];
  if (!record) return { state: "unrecorded" };
  if (record.outcome === "intent") return { state: "running" };
  if (record.outcome === "denied") return { state: "refused", reasons: [`The gateway refused it (${record.reason}).`] };
  if (record.outcome === "success") return { state: "success" };
  return { state: record.outcome, reasons: [record.reason === "interrupted" ? "The gateway stopped in the middle of the repair." : "A step of the repair failed."] };
}

// Newest first. An execution's intent is its first record, so the search ends there.
async function recordsOf({ agentId, executionId }) {
  const records = [];
  let cursor;
  do {
    const page = await call("audit.list", { agentId, limit: RECORDS_PER_CALL, cursor });
    records.push(...page.items.filter((each) => each.executionId === executionId));
    cursor = page.nextCursor;
  } while (cursor && !records.some((each) => each.action === "repair.execute" && each.outcome === "intent"));
  return records;
}
