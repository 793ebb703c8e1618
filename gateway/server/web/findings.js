// The Findings card: a filter, and each finding with its advice and its commands.

import { focusingNewRows } from "./attention.js";
import { findingCommands, withCommands } from "./commands.js";
import { button, card, h, muted, notice, pill, update } from "./dom.js";
import { counted, holdsAll, number, SEVERITY_NAMES, withoutPaths, wordsOf } from "./format.js";
import { labelPathsIn } from "./labels.js";
import { call } from "./rpc.js";

const [FIRST_OF_A_CODE, MORE_OF_A_CODE, PAGE] = [10, 50, 1000];

// `agent.label` labels a path. `reload` refreshes the page, which calls `complete` and then `show`.
export function findingsCard(agent, explanations, reload) {
  const filter = { words: [], severities: new Set(), area: "" };
  const listedByCode = new Map();
  const body = h("div", { class: "stack tight" });
  let [findings, omitted, wantsAll, problem] = [[], {}, false, null];

  // Adds the findings that `validate` left out, once the user has filtered or asked for more.
  async function complete(validation) {
    if (!wantsAll || Object.keys(validation.omitted).length === 0) return validation;
    return { ...validation, findings: await allFindings(agent.agentId), omitted: {} };
  }

  function show(validation) {
    ({ findings, omitted } = validation);
    problem = null;
    draw();
  }

  async function change(apply) {
    apply();
    draw();
    if (wantsAll || Object.keys(omitted).length === 0) return;
    wantsAll = true;
    await reload().catch((error) => {
      [wantsAll, problem] = [false, `The other findings could not be loaded. ${withoutPaths(error.message)}`];
      draw();
    });
  }

  function matches(finding) {
    const { severity, code, message, area } = finding;
    const files = [finding, ...(finding.places ?? [])].map(({ path }) => searched(path, agent));
    const texts = [SEVERITY_NAMES[severity], code, message, adviceOn(finding, explanations.get(code)), place(finding, agent.label), ...files];
    return (
      (filter.severities.size === 0 || filter.severities.has(severity)) &&
      ["", area].includes(filter.area) &&
      holdsAll(filter.words, texts, finding.id)
    );
  }

  function controls() {
    const oninput = ({ target }) => change(() => (filter.words = wordsOf(target.value)));
    const areas = new Set([...findings.map((finding) => finding.area), filter.area].filter(Boolean).sort());
    const severity = ([value, name]) => {
      const onchange = ({ target }) => change(() => filter.severities[target.checked ? "add" : "delete"](value));
      return h("label", { class: "choice" }, h("input", { type: "checkbox", onchange }), name);
    };
    return h(
      "div",
      { class: "filters", "data-key": "filters" },
      h("input", { type: "search", placeholder: "Filter by words", "aria-label": "Filter findings", oninput }),
      h(
        "select",
        { "aria-label": "Area", onchange: ({ target }) => change(() => (filter.area = target.value)) },
        h("option", { value: "" }, "Any area"),
        [...areas].map((value) => h("option", { value, "data-key": value }, value)),
      ),
      h("div", { class: "severities", role: "group", "aria-label": "Severities" }, Object.entries(SEVERITY_NAMES).map(severity)),
    );
  }

  // One code can have several severities, and each stands with its like. The omitted findings count under the last.
  function rowsOfCode([group, found], at, groups) {
    const { code } = found[0];
    const listed = listedByCode.get(group) ?? FIRST_OF_A_CODE;
    const isLast = groups.findLastIndex(([, others]) => others[0].code === code) === at;
    const rest = Math.max(found.length - listed, 0) + ((isLast && omitted[code]) || 0);
    const more = focusingNewRows(() => change(() => listedByCode.set(group, listed + MORE_OF_A_CODE)));
    return [
      found.slice(0, listed).map((finding) => findingRow(finding, agent, explanations.get(code))),
      rest > 0 &&
        h(
          "li",
          { class: "entry", "data-key": group },
          h("div", { class: "actions commands" }, button(`Show more of ${code}`, more), h("small", {}, `${number(rest)} more`)),
        ),
    ];
  }

  function draw() {
    const isFiltered = filter.words.length > 0 || filter.severities.size > 0 || filter.area !== "";
    if (findings.length === 0 && !isFiltered) return update(body, muted("Nothing was found."));
    const found = findings.filter(matches);
    const total = Object.values(omitted).reduce((sum, amount) => sum + amount, findings.length);
    const tally = found.length ? `${number(found.length)} of ${counted(total, "finding")}` : "No finding matches.";
    update(
      body,
      controls(),
      problem && notice("warn", problem),
      isFiltered && h("small", { "aria-live": "polite" }, total > findings.length && !problem ? "Loading the other findings…" : tally),
      h("ul", { class: "rows" }, [...Map.groupBy(found, ({ severity, code }) => `${severity} ${code}`)].map(rowsOfCode)),
    );
  }

  return { element: card("Findings", body), complete, show };
}

async function allFindings(agentId) {
  const byId = new Map();
  let cursor;
  do {
    const page = await call("findings", { agentId, limit: PAGE, cursor });
    for (const finding of page.items) byId.set(finding.id, finding);
    cursor = page.nextCursor;
  } while (cursor);
  return [...byId.values()];
}

const place = ({ path, line }, label) => (path ? label(path) + (line ? ` line ${line}` : "") : "");

// What a filter sees of a path: not the folders above the workspace, which every finding shares.
const searched = (path = "", { workspace, label }) => (path.startsWith(`${workspace}/`) ? path.slice(workspace.length) : path && label(path));

const adviceOn = (finding, about) => finding.advice ?? about?.advice ?? "";

const isOfManyFiles = ({ area, places }) => area === "history" && Boolean(places);

// What is wrong and where. It takes no field that can hold memory text.
export function findingSummary(finding, label) {
  return [
    h(
      "div",
      { class: "tags" },
      pill(finding.severity, SEVERITY_NAMES[finding.severity]),
      h("strong", {}, h("bdi", {}, finding.code)),
      isOfManyFiles(finding) ? counted(finding.places.length, "file") : finding.path && h("code", {}, place(finding, label)),
      finding.isRecorded && pill("info", "As last recorded"),
      finding.dismissed && pill("info", "Dismissed"),
    ),
    h("p", {}, labelPathsIn(finding.message, label)),
  ];
}

export function findingRow(finding, agent, about) {
  const advice = adviceOn(finding, about);
  return h(
    "li",
    { class: `entry finding${finding.dismissed ? " dismissed" : ""}`, "data-key": finding.id },
    findingSummary(finding, agent.label),
    advice && h("div", { class: "advice" }, withCommands(advice, agent.agentId)),
    h(
      "details",
      {},
      h("summary", {}, finding.places ? "What this means, and all its places" : "What this means"),
      about && muted(withCommands(about.explanation, agent.agentId)),
      finding.places && h("ul", {}, finding.places.map((each) => h("li", {}, h("code", {}, place(each, agent.label))))),
    ),
    findingCommands(finding, agent.agentId),
  );
}
