// Reads JSON as strictly as `specmill validate` does, and knows where each value stands. `JSON.parse` alone
// lets a repeated key, half a surrogate pair and 1e999 pass, and words its errors in English.

const MAX_DEPTH = 200;
// A string that is never closed ends with its line.
const TOKEN = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[{}[\],:]|[^ \t\r\n"{}[\],:]+/g;
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$/;

// A sentence is data, as in `core/phrases.py`, so that the page can word it in the reader's language.
export const say = (word, ...parts) => ({ word, parts });
export const code = (text) => ({ type: "code", text });
export const series = (items, last) => (items.length > 1 ? { items, last } : items[0]);

export const child = (pointer, key) => `${pointer}/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;
export const isInteger = (literal) => /^-?\d+$/.test(literal);
export const tokensOf = (text) => text.matchAll(TOKEN);

export function shortened(text, width = 60) {
  const letters = [...text.slice(0, 2 * width + 2)];
  return letters.length > width ? `${letters.slice(0, width - 1).join("")}…` : text;
}

export class Unreadable extends Error {
  constructor(reason, range) {
    super();
    Object.assign(this, { reason, range });
  }
}

// Gives the value, the range of each pointer's key or first token, and the numbers that may have been rounded.
export function readJson(written) {
  const text = written.replace(/^\ufeff/, " ");
  const tokens = tokensOf(text);
  const ranges = new Map();
  const large = [];
  let token, range;

  function advance() {
    const { value: match } = tokens.next();
    token = match?.[0];
    // The end of the text is shown at the last token.
    if (match) range = [match.index, match.index + token.length];
  }

  function expected(...wanted) {
    const found = token === undefined ? say("end") : code(shortened(token));
    return new Unreadable(say("SENTENCE", series(wanted, "OR"), found), range ?? [0, 0]);
  }

  function readString() {
    try {
      const string = JSON.parse(token);
      if (!/\p{Surrogate}/u.test(string)) return string;
    } catch {
      // The reason below covers this too.
    }
    throw new Unreadable(say("string"), range);
  }

  function readKey(pointer) {
    if (token?.[0] !== '"') throw expected(say("key"));
    const member = child(pointer, readString());
    if (ranges.has(member)) throw new Unreadable(say("repeated", code(shortened(token))), range);
    ranges.set(member, range);
    advance();
    if (token !== ":") throw expected(code(":"));
    advance();
    return member;
  }

  function readMembers(pointer, closing, depth) {
    if (depth > MAX_DEPTH) throw new Unreadable(say("deep", MAX_DEPTH), range);
    advance();
    if (token === closing) return;
    for (let index = 0; ; index++) {
      readValue(closing === "}" ? readKey(pointer) : child(pointer, index), depth + 1);
      if (token === closing) return;
      if (token !== ",") throw expected(code(","), code(closing));
      advance();
    }
  }

  function readValue(pointer, depth) {
    if (!ranges.has(pointer)) ranges.set(pointer, range);
    if (token === "{" || token === "[") readMembers(pointer, token === "{" ? "}" : "]", depth);
    else if (token?.[0] === '"') readString();
    else if (NUMBER.test(token)) {
      if (!isInteger(token) && !Number.isFinite(Number(token))) throw new Unreadable(say("range", code(shortened(token))), range);
      if (Math.abs(token) > Number.MAX_SAFE_INTEGER) large.push(token);
    } else if (!["true", "false", "null"].includes(token)) throw expected(say("value"));
    advance();
  }

  advance();
  readValue("", 1);
  if (token !== undefined) throw expected(say("end"));
  return { value: JSON.parse(text), ranges, large };
}

// Readable JSON with one member to a line. It works on the tokens, so no number is rounded and no key moves.
export function indented(text) {
  let result = "";
  let depth = 0;
  let last;
  for (const [token] of tokensOf(text.replace(/^\ufeff/, ""))) {
    const [opened, closes] = [last === "{" || last === "[", token === "}" || token === "]"];
    depth += opened - closes;
    if (opened !== closes || last === ",") result += `\n${"  ".repeat(depth)}`;
    result += token === ":" ? ": " : token;
    last = token;
  }
  return result;
}
