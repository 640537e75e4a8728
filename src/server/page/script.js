// @ts-check
// Everything that the server sends goes into text nodes, never into markup.

/**
 * @typedef {{name: string, ok: boolean | null, detail: string, fix: string | null}} Check
 * @typedef {{role: string, fingerprint: string, notBefore: string, notAfter: string}} Dates
 * @typedef {{ok: boolean, cause: string | null, checks: Check[], replica: string, version: string,
 *   lastSuccess: string | null, certificates: Dates[],
 *   failureMode: {configured: string, asked: string, inForce: string}}} Diagnostics
 * @typedef {{time: string, stage: string, verdict: string, user: string, operation: string, kind: string,
 *   namespace: string, name: string, dryRun: boolean, reasons: string[], findings: Finding[], omitted: number, count?: number}} Decision
 * @typedef {{namespace: string, claim: string, storageBytes: number, deletedAt: string | null, deletedBy: string | null,
 *   deleteAfter: string | null, restoringAs?: string, command: string}} Held
 * @typedef {{count: number, storageBytes: number, newest: Held[]}} Trash
 * @typedef {{diagnostics: Diagnostics, decisions: Decision[], refusals: Decision[], trash: Trash | null, policy: string}} State
 * @typedef {{line: number, column: number, severity: string, rule: string, field: string, problem: string, fix: string}} Finding
 * @typedef {{path: string, value: string | object}} Addition
 * @typedef {{kind: string, namespace: string, name: string, allowed: boolean, reach: string, comparedWith: string | null,
 *   findings: Finding[], patch: Addition[], notes: string[]}} Explained
 * @typedef {{objects: Explained[], errors: {line: number, message: string, inOld: boolean}[], skipped: number}} Explanation
 * @typedef {string | Node} Content
 */

const REFRESH_MS = 3000;
const PATIENCE_MS = 4000;
/** The server gives a request up after 10 s. */
const EXPLAIN_MS = 12000;
/** Both calls for one write come within the time that the API server gives it. */
const ONE_WRITE_MS = 35000;
/** @type {Record<string, string>} */
const COMPARISONS = { given: "as an update", live: "as an update of the live object" };
const LOST = "doorward does not answer. Is kubectl port-forward still running?";
/** @type {Record<string, string>} */
const MODES = {
  open: "While doorward is down, every write passes unchecked, and a deleted claim takes its data along.",
  guarded: "While doorward is down, what is surely wrong is still refused, deleted claims keep their disks, and all else passes.",
  closed: "While doorward is down, the writes that it would check are refused.",
};
/** What a failed check means where the path still works. @type {Record<string, string>} */
const IMPAIRMENTS = { certificate: "certificate running out", policy: "policy refused", caches: "stale cache", clock: "wrong clock", kinds: "unknown kind", trash: "no trash" };
const PATH = ["API server", "", "Service", "", "Pod"];
/** The part of PATH at which each cause breaks it. @type {Record<string, number>} */
const BREAKS_AT = {
  "service-missing": 2,
  "no-endpoints": 3,
  "connection-refused": 3,
  "connection-closed": 3,
  "timeout": 3,
  "untrusted-certificate": 4,
  "wrong-certificate-name": 4,
  "expired-certificate": 4,
  "wrong-backend": 4,
};

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tag: string, className: string, ...content: Content[]) => HTMLElement} */
function element(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

const manifest = /** @type {HTMLTextAreaElement} */ (byId("manifest"));
const old = /** @type {HTMLTextAreaElement} */ (byId("old"));
const filter = /** @type {HTMLInputElement} */ (byId("filter"));
/** @type {State} */
let state = JSON.parse(byId("state").textContent ?? "");
let heardAt = Date.now();
let isLost = false;
/** What to say of each element that is kept as it is. @type {Map<string, string>} */
const held = new Map();
/** The time of the newest row that each table shows. @type {Record<string, string>} */
const shownUntil = {};
/** The policy that the explanation is about. @type {string | null} */
let explainedUnder = null;

/** @type {(id: string) => boolean} */
function isSelected(id) {
  const selection = getSelection();
  return !!selection && !selection.isCollapsed && selection.containsNode(byId(id), true);
}

/**
 * Leaves alone what has not changed, and what someone is copying.
 * @type {(id: string, ...content: Content[]) => void}
 */
function fill(id, ...content) {
  const next = element("div", "", ...content);
  if (next.innerHTML === byId(id).innerHTML) return;
  if (!isSelected(id)) byId(id).replaceChildren(...next.childNodes);
  else held.set(id, byId(id).closest("section")?.querySelector("h2")?.textContent ?? "the replica's name");
}

/** @type {(tag: string, cells: Content[][]) => HTMLElement} */
const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", ...cell)));
/** @type {(text: string) => HTMLElement} */
const small = (text) => element("small", "", text);

/** Such as "in 30 days" or "2 minutes ago". @type {(time: string | number) => string} */
function fromNow(time) {
  const seconds = (new Date(time).getTime() - Date.now()) / 1000;
  /** @type {[Intl.RelativeTimeFormatUnit, number][]} */
  const units = [["year", 31557600], ["day", 86400], ["hour", 3600], ["minute", 60]];
  const [unit, length] = units.find(([, length]) => Math.abs(seconds) >= 2 * length) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en").format(Math.round(seconds / length) || -0, unit);
}

/** @type {(time: string) => Content[]} */
const dated = (time) => [time.slice(0, 10), small(fromNow(time))];

/** It is never held back, whatever is selected. */
function showVerdict() {
  const { ok, cause, checks } = state.diagnostics;
  const impaired = checks.filter((check) => check.ok === false).map(({ name }) => IMPAIRMENTS[name] ?? name);
  const [text, className] = isLost ? ["no answer", "bad"]
    : !ok ? [cause ?? "unknown", "bad"]
    : impaired.length ? [impaired.join(", "), "warning"]
    : ["healthy", "good"];
  if (byId("verdict").textContent !== text) byId("verdict").textContent = text;
  byId("verdict").className = `badge ${className}`;
  byId("heard").textContent = `${isLost ? LOST : ""} Last heard ${fromNow(heardAt)}`;
  byId("main").className = isLost ? "stale" : "";
}

/** @param {Diagnostics} diagnostics */
function showPath({ cause, checks }) {
  const probe = checks.find((check) => check.name === "probe");
  // Only a probe that was made says anything of the API server, and one that could not be sent blames it.
  const isProbed = typeof probe?.ok === "boolean";
  const brokenAt = isLost ? -1 : isProbed ? (cause ? (BREAKS_AT[cause] ?? 1) : PATH.length) : cause === "unknown" ? 0 : -1;
  fill("path", ...PATH.map((name, index) => {
    const state = index < brokenAt ? "good" : index === brokenAt ? "bad" : "quiet";
    const mark = state === "bad" ? ` ✗ ${index ? cause : "no answer"}` : "";
    return element("div", `${name ? "stop" : "link"} ${state}`, name + mark);
  }));
  fill("fix", probe?.fix ?? checks.find((check) => check.fix)?.fix ?? "");
  /** @type {(ok: boolean | null) => Node} */
  const mark = (ok) => (ok === null ? element("b", "quiet", "–") : element("b", ok ? "good" : "bad", ok ? "✓" : "✗"));
  fill("checks", ...checks.map((check) => row("td", [[mark(check.ok)], [check.name], [check.detail]])));
}

/** @param {Diagnostics} diagnostics */
function showMode({ failureMode: { configured, asked, inForce }, lastSuccess }) {
  const notes = [
    asked !== inForce && element("p", "warning", `${asked} is asked for, and is not in force yet. It needs a self-check that passes.`),
    asked !== configured && element("p", "quiet", `doorward failure-mode overrides the configured mode, ${configured}.`),
    element("p", "quiet", lastSuccess ? `A self-check last passed ${fromNow(lastSuccess)}.` : "No self-check has passed."),
  ];
  fill("mode", element("p", "", element("b", "", inForce), `. ${MODES[inForce] ?? ""}`), ...notes.filter((note) => !!note));
}

/** Such as "1.5 GiB". @type {(bytes: number) => string} */
function size(bytes) {
  const power = Math.min(5, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(2))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @type {(one: Held) => HTMLElement} */
const heldRow = (one) => row("td", [
  [`${one.namespace}/${one.claim}`, small(size(one.storageBytes))],
  [one.restoringAs ? "being restored" : one.deleteAfter ? `expires ${fromNow(one.deleteAfter)}` : "kept for good"],
  [one.deletedAt ? `deleted ${fromNow(one.deletedAt)}` : "", small(one.deletedBy ? `by ${one.deletedBy}` : "")],
  [element("code", "", one.command)],
]);

/** A server without a cluster has no trash. @param {Trash | null} trash */
function showTrash(trash) {
  byId("trash-panel").hidden = !trash;
  const { count = 0, storageBytes = 0, newest = [] } = trash ?? {};
  const rest = count > newest.length ? ` These are the newest ${newest.length}; doorward trash lists all.` : "";
  fill("trash-total", count ? `${count} ${count === 1 ? "volume" : "volumes"}, ${size(storageBytes)}.${rest}` : "It is empty.");
  fill("trash", ...(count ? [row("th", [["Claim"], ["Time left"], ["Deleted"], ["To bring it back"]]), ...newest.map(heldRow)] : []));
}

/** Of a JSON Pointer. @type {(part: string) => string} */
const unescaped = (part) => part.replaceAll("~1", "/").replaceAll("~0", "~");

/** @type {(one: Finding) => HTMLElement} */
const describeFinding = ({ severity, problem, fix, rule, field }) =>
  element("p", "", element("b", severity, `${severity}: `), `${problem}; ${fix}`, small(`${rule} · ${field}`));

/** A reason is "FIELD: [RULE] PROBLEM", "add POINTER" or a failure. @type {(one: Decision) => HTMLElement[]} */
function describeReasons({ findings, reasons, omitted }) {
  const others = reasons.filter((reason) => !findings.some(({ field, rule }) => reason.startsWith(`${field}: [${rule}]`)));
  return [
    ...findings.map(describeFinding),
    ...others.map((reason) => element("p", "", reason.replace(/^add \/metadata\/(?:\w+\/)?(.*)/, (_, key) => `adds ${unescaped(key)}`))),
    ...(omitted ? [small(`and ${omitted} more, which doorward check lists`)] : []),
  ];
}

/** @type {(one: Decision) => HTMLElement} */
const decisionRow = (one) => row("td", [
  [one.time.slice(11, 19), small([one.time.slice(0, 10), (one.count ?? 1) > 1 && `${one.count} times`].filter(Boolean).join("\n"))],
  [element("b", one.verdict, one.verdict), small(one.stage), ...(one.dryRun ? [small("dry run")] : [])],
  [one.user],
  [[one.namespace, one.name].filter(Boolean).join("/"), small(`${one.operation} ${one.kind}`)],
  describeReasons(one),
]);

/** @type {(one: Decision) => string} */
const requestOf = ({ user, operation, kind, namespace, dryRun }) => JSON.stringify([user, operation, kind, namespace, dryRun]);

/** Joins each validation with the mutation of the same write. @type {(newestFirst: Decision[]) => Decision[]} */
function writes(newestFirst) {
  /** @type {Decision[]} */
  const all = [];
  for (const one of newestFirst) {
    // The API server completes a generated name between the two calls.
    const later = all.findLast((other) => one.stage === "mutate" && other.stage === "validate"
      && (other.name === one.name || other.name.slice(0, -5) === one.name.slice(0, 58))
      && requestOf(other) === requestOf(one)
      && Date.parse(other.time) - Date.parse(one.time) < ONE_WRITE_MS);
    if (!later) all.push({ ...one });
    else Object.assign(later, {
      stage: "mutate, validate",
      verdict: later.verdict === "allowed" ? one.verdict : later.verdict,
      reasons: [...later.reasons, ...one.reasons],
      findings: [...later.findings, ...one.findings],
      omitted: later.omitted + one.omitted,
    });
  }
  return all;
}

/** The pointer is over its rows, or they are scrolled or selected. @type {(id: string) => boolean} */
function isReading(id) {
  const box = /** @type {HTMLElement} */ (byId(id).parentElement);
  return byId(id).childElementCount > 1 && (box.scrollTop > 0 || box.matches(":hover") || isSelected(id));
}

/** @type {(id: string, title: string, decisions: Decision[], mayHold: boolean) => void} */
function showTable(id, title, decisions, mayHold) {
  if (mayHold && isReading(id)) {
    const count = decisions.filter(({ time }) => Date.parse(time) > Date.parse(shownUntil[id] ?? "")).length;
    held.set(id, count ? `${title} (${count} new)` : title);
    return;
  }
  const words = filter.value.toLowerCase().split(/\s+/);
  const head = [["Time (UTC)"], ["Verdict"], ["Who"], ["What"], ["Why"]];
  const rows = decisions.map(decisionRow).filter((one) => words.every((word) => one.textContent?.toLowerCase().includes(word)));
  const none = row("td", [[small(decisions.length ? "None matches the filter." : "None.")]]);
  fill(id, ...(rows.length ? [row("th", head), ...rows] : [none]));
  shownUntil[id] = decisions[0]?.time ?? "";
  const oldest = decisions.at(-1)?.time;
  fill(`${id}-reach`, oldest ? `the last ${decisions.length}, back to ${oldest.slice(0, 19).replace("T", " ")} UTC` : "");
}

/** @param {boolean} mayHold */
function showDecisions(mayHold) {
  const admitted = writes(state.decisions).filter(({ verdict }) => verdict !== "refused" && verdict !== "failed");
  showTable("refusals", "Refused", state.refusals, mayHold);
  showTable("decisions", "Admitted", admitted, mayHold);
}

function show() {
  const { diagnostics, policy } = state;
  held.clear();
  fill("replica", `${diagnostics.replica} · version ${diagnostics.version}`);
  showVerdict();
  showPath(diagnostics);
  showMode(diagnostics);
  showTrash(state.trash);
  fill("certificates", row("th", [["Role"], ["Fingerprint"], ["From"], ["Until"]]),
    ...diagnostics.certificates.map((one) => row("td", [[one.role], [one.fingerprint], dated(one.notBefore), dated(one.notAfter)])));
  fill("policy", policy);
  showDecisions(true);
  byId("hold").hidden = !held.size;
  byId("held").textContent = held.size ? `Held still while you read: ${[...new Set(held.values())].join(", ")}` : "";
  if (explainedUnder !== null && explainedUnder !== policy) outdate("The policy has changed since.");
}

function resume() {
  getSelection()?.removeAllRanges();
  for (const id of ["refusals", "decisions"]) byId(id).parentElement?.scrollTo(0, 0);
  show();
}

async function refresh() {
  try {
    const response = await fetch(".", { headers: { Accept: "application/json" }, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!response.ok) throw new Error(response.statusText);
    [state, heardAt, isLost] = [await response.json(), Date.now(), false];
  } catch {
    isLost = true;
  }
  setTimeout(refresh, REFRESH_MS);
  show();
}

/** A button that selects that line of the manifest. @type {(line: number) => HTMLElement} */
function linkTo(line) {
  const link = element("button", "line", `line ${line}`);
  link.addEventListener("click", () => {
    const lines = manifest.value.split("\n");
    const end = lines.slice(0, line).join("\n").length;
    manifest.focus();
    manifest.setSelectionRange(end - (lines[line - 1] ?? "").length, end);
    manifest.scrollTop = (line - 5) * Number.parseFloat(getComputedStyle(manifest).lineHeight);
  });
  return link;
}

/** @type {(addition: Addition) => Node[]} */
function describeAddition({ path, value }) {
  const [, , map, key = ""] = path.split("/");
  if (!map) return Object.entries(value).flatMap(([name, inner]) => describeAddition({ path: `${path}/${name}`, value: inner }));
  const pairs = typeof value === "string" ? [[unescaped(key), value]] : Object.entries(value);
  return pairs.map(([name, text]) => element("p", "", `It would get the ${map.slice(0, -1)} `, element("code", "", `${name}=${text}`)));
}

/** @type {(object: Explained) => Node[]} */
function describe({ kind, namespace, name, allowed, reach, comparedWith, findings, patch, notes }) {
  const title = `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
  if (reach === "uncovered") return [element("h3", "quiet", `${title} is not checked: no rule covers this kind`)];
  const verdict = `would be ${allowed ? "admitted" : "refused"} ${COMPARISONS[comparedWith ?? ""] ?? "as a create"}`;
  const outcome = reach === "exempt" ? "is exempt, so it is not checked" : verdict;
  return [
    element("h3", reach === "exempt" ? "warning" : allowed ? "good" : "bad", `${title} ${outcome}`),
    ...(namespace ? [] : [element("p", "quiet", "It names no namespace, so default is assumed.")]),
    ...findings.sort((a, b) => a.line - b.line || a.column - b.column).map((one) =>
      element("p", "", element("b", one.severity, `${one.severity}, `, linkTo(one.line), ": "), `${one.problem}; ${one.fix}`, small(one.field))),
    ...(allowed ? patch.flatMap(describeAddition) : []),
    ...notes.map((note) => element("p", "quiet", note)),
  ];
}

/** @type {(before: string, after: string) => Promise<Content[]>} */
async function explanationOf(before, after) {
  try {
    const url = `debug/explain?old=${new Blob([before]).size}`;
    const response = await fetch(url, { method: "POST", body: before + after, signal: AbortSignal.timeout(EXPLAIN_MS) });
    if (!response.ok) return [element("p", "bad", await response.text())];
    const { objects, errors, skipped } = /** @type {Explanation} */ (await response.json());
    const problems = errors.map(({ line, message, inOld }) => element("p", "bad", inOld ? `line ${line} of the old version` : linkTo(line), `: ${message}`));
    if (!objects.length && !errors.length) return ["There is no Kubernetes object in this."];
    const passedOver = skipped === 1 ? "1 document is no Kubernetes object, and was" : `${skipped} documents are no Kubernetes objects, and were`;
    return [...problems, ...objects.flatMap(describe), ...(skipped ? [element("p", "warning", `${passedOver} skipped.`)] : [])];
  } catch {
    return [element("p", "bad", LOST)];
  }
}

/** The messages stay, dimmed, for whoever is mending what they name. @param {string} why */
function outdate(why) {
  if (!byId("explanation").hasChildNodes()) return;
  byId("explanation").className = "outdated";
  byId("outdated").textContent = `${why} Explain it again.`;
}

function noteEdit() {
  outdate("The text has changed since.");
  byId("lines").textContent = manifest.value.split("\n").map((_, index) => index + 1).join("\n");
}

async function explain() {
  const [before, after, policy] = [old.value, manifest.value, state.policy];
  byId("explanation").className = "outdated";
  const parts = await explanationOf(before, after);
  if (old.value !== before || manifest.value !== after) return;
  byId("explanation").replaceChildren(...parts);
  [byId("explanation").className, byId("outdated").textContent, explainedUnder] = ["", "", policy];
}

manifest.addEventListener("input", noteEdit);
old.addEventListener("input", noteEdit);
manifest.addEventListener("scroll", () => byId("lines").scrollTo(0, manifest.scrollTop));
byId("explain").addEventListener("click", explain);
byId("resume").addEventListener("click", resume);
filter.addEventListener("input", () => showDecisions(false));
show();
setTimeout(refresh, REFRESH_MS);
setInterval(showVerdict, 1000);
