// The Memory Wiki card: whether the wiki is built and current, and the ways to rebuild and to open it.

import { keepInView } from "./attention.js";
import { command } from "./commands.js";
import { button, card, copyButton, h, muted, notice, pill, update } from "./dom.js";
import { counted, when, withoutPaths } from "./format.js";
import { account, call } from "./rpc.js";

export function wikiCard({ agentId }, refreshPage) {
  const { isAdmin } = account();
  const body = h("div", { class: "stack tight wiki", "aria-live": "polite", tabindex: "-1" }, muted("Loading…"));
  // The last status that arrived. A failed request leaves it as it is.
  let wiki, loadError, rebuildError;
  let [isBuilding, latestLoad] = [false, 0];

  async function refresh() {
    if (isBuilding) return;
    const load = (latestLoad += 1);
    const [status, error] = await call("wiki.status", { agentId }).then((answer) => [answer], (cause) => [wiki, cause]);
    if (load !== latestLoad) return;
    // A failure stays on show, whatever state it has left. Only a missing answer can be made up for by a new build.
    if (rebuildError?.unanswered && status?.lastBuiltAtMs > (wiki?.lastBuiltAtMs ?? 0)) rebuildError = undefined;
    [wiki, loadError] = [status, error];
    draw();
  }

  async function rebuild() {
    [isBuilding, loadError, rebuildError] = [true, undefined, undefined];
    latestLoad += 1;
    draw();
    try {
      wiki = await call("wiki.rebuild", { agentId });
    } catch (error) {
      rebuildError = error;
    }
    isBuilding = false;
    draw();
    body.focus({ preventScroll: true });
    keepInView(body);
    await Promise.allSettled([refreshPage()]); // the audit trail has a new entry
  }

  function draw() {
    update(
      body,
      rebuildError && notice("error", `${rebuildError.unanswered ? "The rebuild may not have finished." : "The rebuild failed."} ${withoutPaths(rebuildError.message)}`),
      loadError && !rebuildError && notice("warn", `The wiki's state could not be loaded. ${withoutPaths(loadError.message)}`),
      wiki && statusLine(wiki),
      wiki?.unreadable && notice("warn", `${counted(wiki.unreadable.length, "note")} could not be read.`),
      h("div", { class: "actions", "data-key": "actions" },
        button(isBuilding ? "Building…" : "Rebuild wiki", rebuild, { class: "small", disabled: !isAdmin || isBuilding }),
        wiki?.built && copyButton("Copy: open the wiki", command(agentId, "wiki", "status")),
        !isAdmin && h("small", {}, "Rebuilding needs an admin token."),
      ),
      wiki?.built && h("small", {}, "The command prints the path of the wiki's first page."),
    );
  }

  return { element: card("Memory Wiki", body), refresh };
}

function statusLine(wiki) {
  const state = !wiki.built ? pill("info", "Not built") : wiki.stale ? pill("warn", "Stale") : pill("ok", "Current");
  const facts = wiki.built ? `${counted(wiki.pages, "page")}, built ${when(wiki.lastBuiltAtMs)}` : counted(wiki.sources, "note");
  return h("div", { class: "line" }, h("span", {}, facts), state);
}
