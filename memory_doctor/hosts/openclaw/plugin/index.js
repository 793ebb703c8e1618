// Memory Doctor's plugin for OpenClaw, written by `memory-doctor setup`. It runs the command in hook.json.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const LIMITS = { timeout: 5000, killSignal: "SIGKILL" };

// Gives the hook's answer, or nothing if it has none or fails. No text of the conversation is passed on.
function runHook(folder, event, { workspaceDir, sessionId }) {
  return new Promise((resolve) => {
    const [program, ...words] = JSON.parse(readFileSync(join(folder, "hook.json"), "utf8")).command;
    const { stdin } = execFile(program, words, LIMITS, (_error, output) => resolve(output));
    stdin.on("error", () => {});
    stdin.end(JSON.stringify({ hook_event_name: event, cwd: workspaceDir, session_id: sessionId }));
  })
    .then(JSON.parse)
    .catch(() => undefined);
}

export default {
  id: "memory-doctor",
  name: "Memory Doctor",
  register(api) {
    const begun = new Set();
    api.on("before_prompt_build", (_event, context) => {
      // A heartbeat or a scheduled job has no user to tell.
      if ((context.trigger ?? "user") !== "user" || begun.has(context.sessionId)) return;
      begun.add(context.sessionId);
      return runHook(api.rootDir, "before_prompt_build", context);
    });
    api.on("agent_end", (_event, context) => runHook(api.rootDir, "agent_end", context));
  },
};
