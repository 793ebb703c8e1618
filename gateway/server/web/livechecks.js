// The overview's card of live checks.

import { card, h, muted, notice, pill } from "./dom.js";
import { when, withoutPaths } from "./format.js";
import { RpcError } from "./rpc.js";

export function liveCard(live) {
  if (live instanceof RpcError) return card("Live checks", notice("warn", withoutPaths(live.message)));
  if (!live.configured) return card("Live checks", muted("There is no feature-map.json beside the settings file."));
  if (!live.ranAt) return card("Live checks", muted("They have not run yet."));
  const ofTheMap = live.findings.filter((finding) => finding.code !== "feature-regressed");
  return card(
    "Live checks",
    ofTheMap.map((finding) => notice("error", withoutPaths(finding.message))),
    h("ul", { class: "rows" }, live.checks.map((check) => liveRow(check, live.findings))),
    muted(`Last run ${when(live.ranAt)}`),
  );
}

function liveRow(check, findings) {
  const finding = findings.find((each) => each.id === `feature-regressed/${check.id}`);
  const state = check.ok ? pill("ok", "Passing") : finding?.dismissed ? pill("info", "Dismissed") : pill("error", "Regressed");
  return h(
    "li",
    { class: "entry", "data-key": check.id },
    h("div", { class: "line" }, h("strong", {}, h("bdi", {}, check.id)), state),
    h("p", {}, withoutPaths(check.behaviour)),
    finding && h("details", {}, h("summary", {}, "Evidence"), h("code", { class: "block" }, withoutPaths(finding.evidence.join("\n")))),
  );
}
