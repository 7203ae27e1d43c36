// The search worker. It looks for each term in the text itself, so it needs no word boundaries and finds
// Chinese, Japanese and Korean words inside sentences. It speaks the protocol of Material's own worker.
const [READY, QUERY, RESULT] = [1, 2, 3];
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}`;
const CJK = new RegExp(`[${UNSPACED}]`, "u");
const ONE_SCRIPT = new RegExp(`[${UNSPACED}]+|[^${UNSPACED}]+`, "gu");
const SPACED_WORD = new RegExp(String.raw`(?:(?![${UNSPACED}])[\p{L}\p{N}_])+`, "gu");
const LETTER = /[\p{L}\p{N}]/u;
const LONGEST_QUERY = 200;
const MOST_TERMS = 12;
const MOST_SECTIONS = 20;
const TEASER = 180;

// Drops case, accents and full width. The length stays, so a place in the result is one in the original.
const folded = new Map();
function fold(text) {
  return text.replace(/[A-Z\u00c0-\u052f\u1e00-\u1fff\u2019\uff01-\uff5e]/g, (letter) => {
    if (!folded.has(letter)) {
      const plain = letter.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace("\u2019", "'");
      folded.set(letter, plain.length === 1 ? plain : letter);
    }
    return folded.get(letter);
  });
}

async function load() {
  const response = await fetch(new URL(location.href).searchParams.get("index"));
  const pages = [];
  for (const doc of (await response.json()).docs) {
    if ("tier" in doc) pages.push([]);
    pages.at(-1).push({ ...doc, foldedTitle: fold(doc.title), foldedText: fold(doc.text) });
  }
  const everything = pages.flat().map((doc) => `${doc.foldedTitle}\n${doc.foldedText}`).join("\n");
  return { pages, everything };
}

// A term is also sought without its last letters, which finds most other forms of a word.
function termOf(word) {
  const unspaced = CJK.test(word);
  const spare = /\p{sc=Hangul}{3}$/u.test(word) ? 1 : unspaced || /[^\p{L}]/u.test(word) ? 0 : Math.min(2, word.length - 4);
  return { word, unspaced, stem: spare > 0 ? word.slice(0, -spare) : "" };
}

function* matches(text, { word, unspaced, stem }) {
  const start = stem || word;
  for (let at = text.indexOf(start); at >= 0; at = text.indexOf(start, at + start.length)) {
    const whole = text.startsWith(word, at);
    const end = at + (whole ? word : stem).length;
    const [opens, closes] = [text[at - 1], text[end]].map((next) => !LETTER.test(next ?? "") || CJK.test(next));
    if (whole && (unspaced || opens)) yield { at, end, weight: unspaced || closes ? 1 : 0.6 };
    else if (whole ? word.length > 2 : opens) yield { at, end, weight: whole ? 0.3 : 0.15 };
  }
}

function strength(text, term) {
  let [best, count] = [0, 0];
  for (const { weight } of matches(text, term)) {
    best = Math.max(best, weight);
    if (++count === 20) break;
  }
  return best * (1 + Math.log1p(count) / 3);
}

function scored(doc, terms, phrase) {
  const strengths = terms.map((term) => 5 * strength(doc.foldedTitle, term) + strength(doc.foldedText, term));
  const share = strengths.filter(Boolean).length / terms.length;
  const exact = doc.foldedTitle === phrase ? 20 : terms.length > 1 && doc.foldedText.includes(phrase) ? 3 : 0;
  return { doc, strengths, score: strengths.reduce((a, b) => a + b) * share * share + exact };
}

const escaped = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function marked(text, foldedText, terms, length) {
  const found = terms.flatMap((term) => [...matches(foldedText, term)]).sort((a, b) => a.at - b.at);
  const best = found.reduce((a, b) => (b.weight > a.weight ? b : a), found[0]);
  let from = text.length > length && best ? Math.max(0, best.at - 50) : 0;
  if (from) from += text.slice(from, best.at).indexOf(" ") + 1;
  const to = from + length;
  let html = from ? "…" : "";
  for (const { at, end } of found) {
    if (at < from || end > to) continue;
    html += `${escaped(text.slice(from, at))}<mark>${escaped(text.slice(at, end))}</mark>`;
    from = end;
  }
  return html + escaped(text.slice(from, to)) + (to < text.length ? "…" : "");
}

const languageBadge = ({ language }) =>
  language ? ` <span class="sm-badge sm-untranslated">${escaped(language)}</span>` : "";

// A page matches if it holds every term, in any of its sections.
function find(pages, words) {
  const terms = [...new Set(words)].slice(0, MOST_TERMS).map(termOf);
  const hits = [];
  for (const page of terms.length ? pages : []) {
    const [own, ...rest] = page.map((doc) => scored(doc, terms, words.join(" ")));
    if (!terms.every((_, index) => [own, ...rest].some(({ strengths }) => strengths[index]))) continue;
    const sections = rest.filter(({ score }) => score).sort((a, b) => b.score - a.score);
    const docs = [own, ...sections.slice(0, MOST_SECTIONS)].sort((a, b) => b.score - a.score);
    const score = docs[0].score + Math.log1p(sections.length) / 2;
    hits.push({ docs, untranslated: "language" in own.doc, tier: own.doc.tier, score });
  }
  hits.sort((a, b) => a.untranslated - b.untranslated || a.tier - b.tier || b.score - a.score);
  return hits.map(({ docs }, rank) =>
    docs.map(({ doc }, place) => ({
      location: doc.location,
      title: marked(doc.title, doc.foldedTitle, terms, Infinity) + languageBadge(doc),
      text: `<p dir="auto">${marked(doc.text, doc.foldedText, terms, TEASER)}</p>`,
      // Material shows the sections that tie for a page's best score, and Enter opens the best of all.
      score: hits.length - rank - place / 100,
      terms: {},
    })),
  );
}

// The fewest insertions, deletions, replacements and swaps of neighbours that make one word of the other.
function distance(one, other) {
  let [twoAbove, above] = [[], [...Array(other.length + 1).keys()]];
  for (let i = 1; i <= one.length; i++) {
    const row = [i];
    for (let j = 1; j <= other.length; j++) {
      row[j] = Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (one[i - 1] !== other[j - 1]));
      const swapped = i > 1 && j > 1 && one[i - 1] === other[j - 2] && one[i - 2] === other[j - 1];
      if (swapped) row[j] = Math.min(row[j], twoAbove[j - 2] + 1);
    }
    [twoAbove, above] = [above, row];
  }
  return above[other.length];
}

// The site's nearest word, and of those the most frequent. A number that is nearly right is wrong.
function respelled(index, word) {
  if (word.length < 4 || !/\p{L}/u.test(word) || index.everything.includes(word)) return word;
  if (!index.counts) {
    index.counts = new Map();
    for (const each of index.everything.match(SPACED_WORD) ?? []) index.counts.set(each, (index.counts.get(each) ?? 0) + 1);
  }
  const mostSlips = word.length < 9 ? 1 : 2;
  let best = { word, slips: mostSlips, count: 0 };
  for (const [known, count] of index.counts) {
    if (Math.abs(known.length - word.length) > mostSlips) continue;
    const slips = distance(word, known);
    if (slips < best.slips || (slips === best.slips && count > best.count)) best = { word: known, slips, count };
  }
  return best.word;
}

// Several words typed without spaces, as the longest pieces that the site has. Single letters are particles.
function pieces(index, run) {
  const found = [];
  for (let start = 0; start < run.length; ) {
    let end = start + 1;
    while (end < run.length && index.everything.includes(run.slice(start, end + 1))) end++;
    if (end - start > 1) found.push(run.slice(start, end));
    start = end;
  }
  return found.join("").length * 3 >= run.length * 2 ? found : [run];
}

// What the reader may have meant by a word that is nowhere on the site, or that joins words of two scripts.
function guesses(index, word) {
  const runs = word.match(ONE_SCRIPT).filter((run) => LETTER.test(run));
  const isJoined = runs.length > 1 && runs.every((run) => run.length > 1);
  if (!isJoined && index.everything.includes(word)) return [word];
  return runs.flatMap((run) => (CJK.test(run) ? pieces(index, run) : run.replace(SPACED_WORD, (each) => respelled(index, each))));
}

function search(index, query) {
  const typed = fold(query.slice(0, LONGEST_QUERY).normalize("NFKC"))
    .split(/[\s、。]+/)
    .map((word) => word.replace(/^["'`“”„«»「」(]+|["'`“”„«»「」),.?!*]+$/g, ""))
    .filter(Boolean);
  const meant = typed.flatMap((word) => guesses(index, word));
  const items = find(index.pages, meant);
  if (!items.length) return { items: find(index.pages, typed) };
  return { items, corrected: meant.join("") === typed.join("") ? "" : meant.join(" ") };
}

let loading;
let latest;
onmessage = async ({ data: { type, data: query } }) => {
  if (type !== QUERY) return;
  latest = query;
  const answer = (data) => query === latest && postMessage({ type: RESULT, data });
  if (!query.trim()) return answer({ items: [] });
  const index = await (loading ??= load()).catch(() => (loading = undefined));
  if (query === latest) answer(index ? search(index, query) : { items: [], failed: true });
};
postMessage({ type: READY });
