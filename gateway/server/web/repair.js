// The Memory Repair Preview card: choose, see the plan, confirm, and see what happened.

import { keepInView } from "./attention.js";
import { card, h, muted, notice, update } from "./dom.js";
import { Execution } from "./execution.js";
import { withoutPaths } from "./format.js";
import { pathLabels } from "./labels.js";
import { outcomeNotice } from "./outcome.js";
import { choicesForm, planForm, withParents } from "./proposals.js";
import { account, call, stripped } from "./rpc.js";

const STALE = new Set(["stale_preview", "stale_audit_plan", "unknown_proposal", "unsupported_proposal", "source_unavailable"]);
const STALE_NOTICE = "The preview was stale, so nothing was created. It has been reloaded, with the ticks that still apply.";
const LOOKUP_MS = 3000;

// `agent` has `agentId`, and may have the `workspace` and the other `paths` of the page, for the labels.
export const repairCard = (agent, refreshPage) => new RepairCard(agent, refreshPage);

class RepairCard {
  #agent;
  #refreshPage;
  #isAdmin = account().isAdmin;
  #body = h("div", { class: "stack repair", tabindex: "-1" }, muted("Loading…"));
  #preview;
  #ticked = new Set();
  // The plan on show. It is executed as it stands, whatever has been ticked or loaded since.
  #plan;
  #execution;
  #message;
  #loadError;
  #busy = false;
  #latestLoad = 0;
  #lookupTimer;

  constructor(agent, refreshPage) {
    [this.#agent, this.#refreshPage] = [agent, refreshPage];
    this.#execution = this.#isAdmin ? Execution.remembered(agent.agentId) : undefined;
    this.element = card("Memory Repair Preview", this.#body);
  }

  async refresh() {
    if (this.#busy) return;
    await Promise.all([this.#loadPreview(), this.#lookUp()]);
    this.#draw();
  }

  async #loadPreview() {
    const load = (this.#latestLoad += 1);
    try {
      const preview = stripped(await call("repair.preview", { agentId: this.#agent.agentId }));
      if (load === this.#latestLoad) this.#accept(preview);
    } catch (error) {
      if (load === this.#latestLoad) this.#loadError = error;
    }
  }

  #accept(preview) {
    [this.#preview, this.#loadError] = [preview, undefined];
    const offered = new Set(preview.proposals.filter((each) => each.supported).map((each) => each.id));
    this.#ticked = new Set([...this.#ticked].filter((id) => offered.has(id)));
    if (this.#plan && this.#plan.previewFingerprint !== preview.previewFingerprint) this.#sayStale();
  }

  // Asks what became of the last execution, and keeps asking until that is known.
  async #lookUp() {
    const execution = this.#execution;
    if (!execution) return;
    const wasSettled = execution.isSettled;
    await execution.lookUp();
    if (execution.isSettled && !wasSettled) {
      this.#draw();
      this.#reloadAll();
    }
    this.#scheduleLookUp();
  }

  #scheduleLookUp() {
    clearTimeout(this.#lookupTimer);
    if (!this.#execution || this.#execution.isSettled) return;
    this.#lookupTimer = setTimeout(async () => {
      if (!this.element.isConnected) return;
      if (document.hidden || this.#busy) return this.#scheduleLookUp();
      await this.#lookUp();
      this.#draw();
    }, LOOKUP_MS);
  }

  // The page says by itself when it cannot load, and that must not take the place of a result.
  async #reloadAll() {
    await Promise.allSettled([this.#loadPreview().then(() => this.#draw()), this.#refreshPage()]);
  }

  async #review() {
    const proposalIds = [...withParents(this.#preview.proposals, this.#ticked)];
    const shown = this.#preview.previewFingerprint;
    const preview = stripped(await call("repair.preview", { agentId: this.#agent.agentId, proposalIds }));
    if (preview.previewFingerprint !== shown) return this.#recoverFromStale();
    const steps = preview.proposals.filter((each) => proposalIds.includes(each.id));
    this.#plan = { steps, previewFingerprint: shown, auditPlanFingerprint: preview.auditPlanFingerprint, confirmed: false };
  }

  async #send(execution) {
    this.#execution = execution;
    const sent = execution.send();
    this.#draw();
    await sent;
    this.#plan = undefined;
    if (execution.state === "success") execution.steps.forEach((step) => this.#ticked.delete(step.id));
    if (STALE.has(execution.refusal)) {
      this.#dismiss();
      return this.#recoverFromStale();
    }
    this.#scheduleLookUp();
    if (execution.isSettled) this.#reloadAll();
  }

  #sayStale() {
    [this.#plan, this.#message] = [undefined, { tone: "warn", text: STALE_NOTICE }];
  }

  async #recoverFromStale() {
    this.#sayStale();
    await this.#loadPreview();
    this.#reloadAll();
  }

  #dismiss() {
    this.#execution?.forget();
    this.#execution = undefined;
  }

  // Runs a request with every control locked.
  async #locked(action) {
    if (this.#busy) return;
    [this.#busy, this.#message] = [true, undefined];
    this.#latestLoad += 1; // a preview that is on its way is older than this request
    this.#draw();
    try {
      await action();
    } catch (error) {
      if (STALE.has(error.reason)) await this.#recoverFromStale();
      else this.#message = { tone: "error", text: withoutPaths(error.message) };
    }
    this.#busy = false;
    this.#draw();
    this.#body.focus({ preventScroll: true });
    keepInView(this.#plan ? this.#body.lastChild : this.#body.firstChild);
  }

  // Wraps a change that needs no request.
  #local(change) {
    return (...values) => {
      if (!this.#busy) change(...values);
      this.#draw();
    };
  }

  #draw() {
    const execution = this.#execution;
    const targets = [...(this.#preview?.proposals ?? []), ...(execution?.steps ?? [])].map((each) => each.targetPath);
    const label = pathLabels([...targets, ...(this.#agent.paths ?? [])], this.#agent.workspace);
    const outcomeActions = { busy: this.#busy, resend: () => this.#locked(() => this.#send(execution)), dismiss: this.#local(() => this.#dismiss()) };
    update(
      this.#body,
      h("div", { class: "stack tight" },
        execution && outcomeNotice(execution, this.#agent.agentId, label, outcomeActions),
        this.#message && notice(this.#message.tone, this.#message.text),
        this.#loadError && muted(`The proposals could not be loaded. ${withoutPaths(this.#loadError.message)}`),
      ),
      this.#preview && h("fieldset", { class: "stack", disabled: this.#busy || execution?.isInDoubt }, this.#plan ? this.#planForm(label) : this.#choicesForm(label)),
    );
  }

  #choicesForm(label) {
    return choicesForm(this.#preview.proposals, this.#ticked, label, {
      isAdmin: this.#isAdmin,
      busy: this.#busy,
      tick: this.#local((ids, isOn) => ids.forEach((id) => this.#ticked[isOn ? "add" : "delete"](id))),
      review: () => this.#locked(() => this.#review()),
    });
  }

  #planForm(label) {
    const plan = this.#plan;
    return planForm(plan, label, {
      isAdmin: this.#isAdmin,
      busy: this.#busy,
      confirm: this.#local((isOn) => (plan.confirmed = isOn)),
      execute: () => this.#locked(() => this.#send(Execution.of(this.#agent.agentId, plan))),
      back: this.#local(() => (this.#plan = undefined)),
    });
  }
}
