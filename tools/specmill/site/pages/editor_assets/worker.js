// Judges documents away from the page, which ends this worker when a check takes too long.
// A request gets three kinds of reply: `started` once all is loaded, a `verdict`, and last `done`.

import { Unreadable, code, isInteger, readJson, say, series, shortened } from "./json.js";
import { Explainer } from "./violations.js";

const MAX_BYTES = 20_000_000;
const MOST_LISTED = 100;
const versions = new Map();

function load(url) {
  if (!versions.has(url)) {
    const version = fetch(url).then((response) => response.json());
    version.catch(() => versions.delete(url));
    versions.set(url, version);
  }
  return versions.get(url);
}

// A browser rounds integers beyond 2^53. That keeps their order, so it can change a verdict only if two
// different numbers become one, or under `multipleOf`. Gives a number of the document for which it might.
function inexactNumber(literals, version) {
  const exact = new Map();
  const exactly = (literal) => BigInt(isInteger(literal) ? literal : Number(literal));
  for (const literal of [...version.large, ...literals]) {
    exact.set(Number(literal), (exact.get(Number(literal)) ?? new Set()).add(exactly(literal)));
  }
  const mayBeMisdivided = (literal) => version.divides && (isInteger(literal) || version.large.length > 0);
  return literals.find((each) => exact.get(Number(each)).size > 1 || !Number.isFinite(Number(each)) || mayBeMisdivided(each));
}

function* judge(validate, version, { type, text, explain }) {
  if (!Object.hasOwn(version.types, type)) return yield { verdict: "absent" };
  if (new Blob([text]).size > MAX_BYTES) return yield { verdict: "unsure", cause: say("unsupported") };
  const { value, ranges, large } = readJson(text);
  const inexact = inexactNumber(large, version);
  if (inexact) return yield { verdict: "unsure", cause: say("inexact", code(shortened(inexact))) };
  const explainer = new Explainer(validate, version, large);
  const { isValid, doubts } = explainer.judge.verdict({ $ref: type }, value);
  // The command takes such a reference as any value, so its verdict is no better.
  if (doubts.length) return yield { verdict: "unsure", cause: say("unresolved", series(doubts.map(code), "OR")), isUnknownToCommand: true };
  yield { verdict: isValid ? "valid" : "invalid" };
  if (isValid || !explain) return;
  const violations = explainer.violations(type, value).map((each) => ({ ...each, range: ranges.get(each.pointer) }));
  violations.sort((first, second) => first.range[0] - second.range[0]);
  yield { violations: violations.slice(0, MOST_LISTED), unlisted: Math.max(0, violations.length - MOST_LISTED) };
}

onmessage = async ({ data: request }) => {
  let validate, version;
  try {
    const needed = Promise.all([import(request.validator), load(request.file)]);
    request.upcoming?.forEach(load);
    [{ validate }, version] = await needed;
  } catch {
    return postMessage({ verdict: "unsure", cause: say("unloaded"), done: true, broken: true });
  }
  postMessage({ started: true, isUnknownToCommand: version.unknownToCommand.includes(request.type) });
  try {
    for (const part of judge(validate, version, request)) postMessage(part);
  } catch (error) {
    // Otherwise the stack ran out, or a pattern is newer than this browser.
    const { reason, range } = error;
    postMessage(error instanceof Unreadable ? { verdict: "unreadable", violations: [{ reason, range }] } : { cause: say("unsupported") });
  }
  postMessage({ done: true });
};
