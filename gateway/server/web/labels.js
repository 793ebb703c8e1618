// Turns paths into `[path:…]` labels, so that the page never shows an absolute path.

const REDACTED = "[redacted:";
// A recovered copy gets the same folders as its note.
const COPY_SUFFIX = /\.[0-9a-f]+\.recovered$/;

// The folders and name that a label may use. They never reach back to the root, and a redacted path has "…" for them.
function partsOf(path, workspace) {
  if (path.startsWith(REDACTED)) return ["…", path.slice(REDACTED.length, -1)];
  const root = workspace && `${workspace.replace(/\/$/, "")}/`;
  const relative = root && path.startsWith(root) ? path.slice(root.length) : path;
  const parts = relative.split("/").filter(Boolean);
  return relative.startsWith("/") && parts.length > 1 ? parts.slice(1) : parts;
}

const endings = (parts) => parts.map((_, at) => parts.slice(-at - 1).join("/"));

export function pathLabels(paths, workspace) {
  const shortened = shortPaths(paths, workspace);
  return (path) => `[path:${shortened(path)}]`;
}

// Returns a function from a path to its end, with just enough folders to tell it from the other `paths`.
// A path that is not among `paths` can be shortened too.
export function shortPaths(paths, workspace) {
  const known = new Set(paths.filter(Boolean).map((path) => path.replace(COPY_SUFFIX, "")));
  const uses = new Map();
  for (const path of known) {
    for (const ending of endings(partsOf(path, workspace))) uses.set(ending, (uses.get(ending) ?? 0) + 1);
  }
  return (file) => {
    const [path, suffix] = [file.replace(COPY_SUFFIX, ""), file.match(COPY_SUFFIX)?.[0] ?? ""];
    const choices = endings(partsOf(path, workspace));
    const own = known.has(path) ? 1 : 0;
    return `${choices.find((ending) => (uses.get(ending) ?? 0) === own) ?? choices.at(-1) ?? ""}${suffix}`;
  };
}

// One word after a slash, such as the chat command "/new", is no path unless it has an extension.
const QUOTED_PATH = /(?<![\w.:/<~*\]-])(?:file:\/\/)?(\/[^\s'"`(),:;<>/]+[/.][^\s'"`(),:;<>]*[^\s'"`(),:;<>.])/g;

// Replaces the absolute paths that a text quotes, such as a live check's output, by their labels.
export function labelPathsIn(text, label) {
  return text.replace(QUOTED_PATH, (_, path) => label(path));
}
