// The search worker. It looks for each term in the text itself, so it needs no word boundaries and finds
// Chinese, Japanese and Korean words inside sentences. It speaks the protocol of Material's own worker.
const [READY, QUERY, RESULT] = [1, 2, 3];
const CJK = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;
const LETTER = /[\p{L}\p{N}]/u;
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

let loading;
async function load() {
  const response = await fetch(new URL(location.href).searchParams.get("index"));
  const pages = [];
  for (const doc of (await response.json()).docs) {
    if ("tier" in doc) pages.push([]);
    pages.at(-1).push({ ...doc, foldedTitle: fold(doc.title), foldedText: fold(doc.text) });
  }
  return pages;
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

// A page matches if it holds every term, in any of its sections.
function find(pages, words) {
  const terms = [...new Set(words)].slice(0, MOST_TERMS).map(termOf);
  const hits = [];
  for (const page of terms.length ? pages : []) {
    const [own, ...rest] = page.map((doc) => scored(doc, terms, words.join(" ")));
    if (!terms.every((_, index) => [own, ...rest].some(({ strengths }) => strengths[index]))) continue;
    const sections = rest.filter(({ score }) => score).sort((a, b) => b.score - a.score);
    const docs = [own, ...sections.slice(0, MOST_SECTIONS)].sort((a, b) => b.score - a.score);
    hits.push({ docs, tier: own.doc.tier, score: docs[0].score + Math.log1p(sections.length) / 2 });
  }
  hits.sort((a, b) => a.tier - b.tier || b.score - a.score);
  return hits.map(({ docs }, rank) =>
    docs.map(({ doc }, place) => ({
      location: doc.location,
      title: marked(doc.title, doc.foldedTitle, terms, Infinity),
      text: `<p>${marked(doc.text, doc.foldedText, terms, TEASER)}</p>`,
      // Material shows the sections that tie for a page's best score, and Enter opens the best of all.
      score: hits.length - rank - place / 100,
      terms: {},
    })),
  );
}

function search(pages, query) {
  const words = fold(query.normalize("NFKC"))
    .split(/[\s、。]+/)
    .map((word) => word.replace(/^["'`“”„«»「」(]+|["'`“”„«»「」),.?!*]+$/g, ""))
    .filter(Boolean);
  const found = find(pages, words);
  if (found.length || !CJK.test(query) || !Intl.Segmenter) return found;
  // Several words, typed without spaces.
  const pieces = [...new Intl.Segmenter([], { granularity: "word" }).segment(words.join(" "))];
  const parts = pieces.filter((piece) => piece.isWordLike).map((piece) => piece.segment);
  return parts.filter((part) => part.length > 1).length > 1 ? find(pages, parts) : found;
}

let latest;
onmessage = async ({ data: { type, data: query } }) => {
  if (type !== QUERY) return;
  latest = query;
  let pages = [];
  try {
    if (query.trim()) pages = await (loading ??= load());
  } catch {
    loading = undefined;
  }
  if (query === latest) postMessage({ type: RESULT, data: { items: search(pages, query) } });
};
postMessage({ type: READY });
