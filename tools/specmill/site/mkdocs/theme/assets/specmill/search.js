// The search worker. It looks for each term in the text itself, so it needs no word boundaries and finds
// Chinese, Japanese and Korean words inside sentences. It speaks the protocol of Material's own worker.
const [READY, QUERY, RESULT] = [1, 2, 3];
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}`;
const CJK = new RegExp(`[${UNSPACED}]`, "u");
const ONE_SCRIPT = new RegExp(`[${UNSPACED}]+|[^${UNSPACED}]+`, "gu");
const SPACED_WORD = new RegExp(String.raw`(?:(?![${UNSPACED}])[\p{L}\p{N}_])+`, "gu");
const LETTER = /[\p{L}\p{N}]/u;
const OUTER_SIGNS = /^[^\p{L}\p{M}\p{N}]+|[^\p{L}\p{M}\p{N}]+$/gu;
// Where the parts of a word meet: at a sign, at a capital, or at a number. A date or a version is one part.
const SIGN = String.raw`[^\p{L}\p{M}\p{N}]`;
const JOINT = new RegExp(
  String.raw`(?<=[\p{L}\p{M}])(?:${SIGN}{1,2}(?=\p{L})|${SIGN}{0,2}(?=\p{N}))|(?<=\p{N})${SIGN}{0,2}(?=\p{L})|(?<=\p{Ll})(?=\p{Lu})`,
  "u",
);
const ANY_JOINT = String.raw`(?:[^\p{L}\p{N}\s]{0,2}| )`;
const settings = new URL(location.href).searchParams;
const LONGEST_QUERY = 200;
const LONGEST_WORD = 12;
const MOST_TERMS = 12;
const MOST_SECTIONS = 20;
const TEASER = 180;

// Drops case, accents and full width. The length stays, so a place in the result is one in the original.
const folded = new Map();
function fold(text) {
  return text.replace(/[A-Z\u00c0-\u052f\u0622-\u0626\u1e00-\u1fff\u2019\uff01-\uff5e]/g, (letter) => {
    if (!folded.has(letter)) {
      const plain = letter.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace("\u2019", "'");
      folded.set(letter, plain.length === 1 ? plain : letter);
    }
    return folded.get(letter);
  });
}

// Arabic and Hebrew are usually typed without their vowel marks, which are characters of their own.
const unpointed = (text) => text.replace(/[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670]/g, "");

async function load() {
  const response = await fetch(settings.get("index"));
  const pages = [];
  for (const doc of (await response.json()).docs) {
    if ("tier" in doc) pages.push([]);
    const [title, text] = [doc.title, doc.text].map(unpointed);
    pages.at(-1).push({ ...doc, title, text, foldedTitle: fold(title), foldedText: fold(text) });
  }
  const everything = pages.flat().map((doc) => `${doc.foldedTitle}\n${doc.foldedText}`).join("\n");
  return { pages, everything };
}

const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const partsOf = (word) => word.split(JOINT).map(fold);
const joined = (parts) => parts.map(literally).join(ANY_JOINT);

// A term is sought however its parts are joined, so `max-age` finds `max_age`, `maxAge` and "max age".
// It is also sought without its last letters, which finds most other forms of a word.
function termOf(written) {
  const [word, parts] = [fold(written), partsOf(written)];
  const unspaced = CJK.test(word);
  const last = parts.pop();
  const spare = /\p{sc=Hangul}{3}$/u.test(last) ? 1 : unspaced || /[^\p{L}]/u.test(last) ? 0 : Math.min(2, last.length - 4);
  const cut = last.length - Math.max(0, spare);
  const stem = joined([...parts, last.slice(0, cut)]);
  return { word, unspaced, stem, ending: last.slice(cut), pattern: new RegExp(stem, "gu") };
}

function* matches(text, { word, unspaced, ending, pattern }) {
  pattern.lastIndex = 0;
  for (let found; (found = pattern.exec(text)); ) {
    const [at, whole] = [found.index, text.startsWith(ending, pattern.lastIndex)];
    const end = pattern.lastIndex + (whole ? ending.length : 0);
    const [opens, closes] = [text[at - 1], text[end]].map((next) => !LETTER.test(next ?? "") || CJK.test(next));
    const spelling = text.startsWith(word, at) ? 1 : 0.8;
    if (whole && (unspaced || opens)) yield { at, end, weight: spelling * (unspaced || closes ? 1 : 0.6) };
    else if (whole ? word.length > 2 : opens) yield { at, end, weight: whole ? spelling * 0.3 : 0.15 };
  }
}

// 1 for a title that is the query, a little less for another form of it such as the plural, and 0 for any other.
// What a title has before a colon may be "Chapter 3", and what it has after a dot is its version.
function titleJudge(words, terms) {
  const titled = (pattern) => new RegExp(String.raw`^(?:[\d.]+ |.*[:：] ?|第.{1,5}[章节節] ?)?${pattern}(?: · .*| ?[(（].*)?$`, "u");
  const same = titled(joined(words.flatMap(partsOf)));
  const alike = titled(terms.map(({ stem, ending, unspaced }) => `${stem}\\p{L}{0,${ending.length + (unspaced ? 0 : 2)}}`).join(ANY_JOINT));
  return (title) => (same.test(title) ? 1 : alike.test(title) ? 0.6 : 0);
}

function strength(text, term) {
  let [best, count] = [0, 0];
  for (const { weight } of matches(text, term)) {
    best = Math.max(best, weight);
    if (++count === 20) break;
  }
  return best * (1 + Math.log1p(count) / 3);
}

// A page that is named as the query is about it as a whole, so its title counts for more than a section's.
function scored(doc, { terms, phrase, judgeTitle }) {
  const strengths = terms.map((term) => 5 * strength(doc.foldedTitle, term) + strength(doc.foldedText, term));
  const share = strengths.filter(Boolean).length / terms.length;
  const named = share === 1 ? judgeTitle(doc.foldedTitle) * ("tier" in doc ? 60 : 20) : 0;
  const inOrder = share === 1 && terms.length > 1 && phrase.test(doc.foldedText) ? 3 : 0;
  return { doc, strengths, named, score: strengths.reduce((a, b) => a + b) * share * share + (named || inOrder) };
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

// The matches as the page spells them, for Material to highlight there.
function spellings(doc, terms) {
  const [text, foldedText] = [`${doc.title}\n${doc.text}`, `${doc.foldedTitle}\n${doc.foldedText}`];
  return terms.flatMap((term) => [...matches(foldedText, term)].map(({ at, end }) => text.slice(at, end).toLowerCase()));
}

// A page matches if it holds every term, in any of its sections.
function find(pages, given) {
  const words = [...new Set(given)].slice(0, MOST_TERMS);
  if (!words.length) return [];
  const terms = words.map(termOf);
  const query = { terms, phrase: new RegExp(joined(words.flatMap(partsOf)), "u"), judgeTitle: titleJudge(words, terms) };
  const hits = [];
  for (const page of pages) {
    const [own, ...rest] = page.map((doc) => scored(doc, query));
    if (!terms.every((_, index) => [own, ...rest].some(({ strengths }) => strengths[index]))) continue;
    const sections = rest.filter(({ score }) => score).sort((a, b) => b.score - a.score);
    const docs = [own, ...sections.slice(0, MOST_SECTIONS)].sort((a, b) => b.score - a.score);
    const score = docs[0].score + Math.log1p(sections.length) / 2;
    hits.push({ docs, named: own.named, untranslated: "language" in own.doc, tier: own.doc.tier, score });
  }
  // The newest page of that name leads, even if only the draft or an old version has one.
  const newest = hits.find(({ named }) => named);
  if (newest) newest.tier = 0;
  hits.sort((a, b) => a.untranslated - b.untranslated || a.tier - b.tier || b.score - a.score);
  return hits.map(({ docs }, rank) => {
    const found = settings.has("highlight") ? docs.flatMap(({ doc }) => spellings(doc, terms)) : [];
    return docs.map(({ doc }, place) => ({
      location: doc.location,
      title: `<bdi>${marked(doc.title, doc.foldedTitle, terms, Infinity)}</bdi>${languageBadge(doc)}`,
      text: `<p dir="auto">${marked(doc.text, doc.foldedText, terms, TEASER)}</p>`,
      // Material shows the sections that tie for a page's best score, and Enter opens the best of all.
      score: hits.length - rank - place / 100,
      terms: Object.fromEntries([...new Set(found)].slice(0, MOST_TERMS).map((each) => [each, true])),
    }));
  });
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

function tally(words) {
  const counts = new Map();
  for (const word of words ?? []) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}

const withItsParts = (name) => (name.includes("_") ? [name, ...name.split("_")] : name);
const vocabulary = (index) => (index.vocabulary ??= tally(index.everything.match(SPACED_WORD)?.flatMap(withItsParts)));
const mostFrequent = (counts) => counts.reduce((best, each) => (each[1] > best[1] ? each : best), ["", 0]);

// The site's nearest word, and of those the most frequent. A number that is nearly right is wrong.
function respelled(index, word) {
  if (word.length < 4 || !/\p{L}/u.test(word)) return undefined;
  const mostSlips = word.length < 9 ? 1 : 2;
  let best = { slips: mostSlips, count: 0 };
  for (const [known, count] of vocabulary(index)) {
    if (Math.abs(known.length - word.length) > mostSlips) continue;
    const slips = distance(word, known);
    if (slips < best.slips || (slips === best.slips && count > best.count)) best = { word: known, slips, count };
  }
  return best.word && [best.word];
}

// A compound such as "Paketdienst", as the site's words. German may put an s or an n between them.
function decompounded(index, word) {
  const known = vocabulary(index);
  // By its start, the words of each end of the compound that can be split.
  const splits = new Map([[word.length, []]]);
  for (let start = word.length - 3; start >= 0; start--) {
    for (let end = word.length; end >= start + 3 && !splits.has(start); end--) {
      const rest = splits.get(end) ?? (/[sn]/.test(word[end]) && end + 1 < word.length && splits.get(end + 1));
      if (rest && known.has(word.slice(start, end))) splits.set(start, [word.slice(start, end), ...rest]);
    }
  }
  return word ? splits.get(0) : undefined;
}

// The site's most frequent run, with its count, that has one other character or two in the other order.
function nearestRun(index, run) {
  const letters = [...run];
  if (letters.length < 3 || letters.length > LONGEST_WORD) return ["", 0];
  const variants = letters.flatMap((letter, at) => [
    letters.with(at, `[${UNSPACED}]`),
    ...(at ? [letters.toSpliced(at - 1, 2, letter, letters[at - 1])] : []),
  ]);
  return mostFrequent([...tally(variants.flatMap((each) => index.everything.match(new RegExp(each.join(""), "gu")) ?? []))]);
}

// Words typed without spaces, as the longest pieces that the site has. What lies between two pieces is a
// particle, or a word with a slip.
function pieces(index, run) {
  const found = [];
  let between = 0;
  for (let start = 0; start <= run.length; ) {
    let end = start + 1;
    while (end < run.length && index.everything.includes(run.slice(start, end + 1))) end++;
    if (end - start > 1 || start === run.length) {
      const gap = run.slice(between, start);
      const slipped = [gap, gap.slice(1), gap.slice(0, -1)].map((each) => nearestRun(index, each)[0]).find(Boolean);
      found.push(slipped, run.slice(start, end));
      between = end;
    }
    start = end;
  }
  return found.join("").length * 3 >= run.length * 2 ? found.filter(Boolean) : [run];
}

// One word with a slip is likelier than several words if most uses of the rarest of those are within it.
function unspacedGuesses(index, run) {
  const [[nearest, count], found] = [nearestRun(index, run), pieces(index, run)];
  const rarest = Math.min(...found.map((piece) => index.everything.split(piece).length - 1));
  return nearest && count * 2 > rarest ? [nearest] : found;
}

// What the reader may have meant by a word that is nowhere on the site, or that joins words of two scripts.
function guesses(index, written) {
  const runs = written.match(ONE_SCRIPT).filter((run) => LETTER.test(run));
  const isMixed = runs.length > 1 && runs.every((run) => run.length > 1);
  const [word, parts] = [fold(written), partsOf(written)];
  if (!isMixed && new RegExp(joined(parts), "u").test(index.everything)) return [written];
  // A single letter beside other parts is an article or an ending, as in "l'envoi".
  const smaller = runs.length > 1 ? runs : parts.length > 1 ? parts.filter((part) => part.length > 1 || /\d/.test(part)) : [];
  const bare = word.replace(OUTER_SIGNS, "");
  if (smaller.length) {
    // The site may write the whole as one word, which alone shows the slip.
    const whole = smaller.some((each) => !index.everything.includes(fold(each))) && !CJK.test(word) && respelled(index, bare);
    return whole || smaller.flatMap((each) => guesses(index, each.replace(OUTER_SIGNS, "")));
  }
  if (CJK.test(word)) return runs.flatMap((run) => unspacedGuesses(index, run));
  return respelled(index, bare) ?? decompounded(index, bare) ?? [written];
}

// The site's most frequent word that starts as the query's last does, with the accents that it has there.
function completions(index, query) {
  const typed = query.split(/[\s-]/).at(-1);
  const start = fold(typed);
  const [word] = mostFrequent([...vocabulary(index)].filter(([known]) => known.startsWith(start)));
  if (!(typed && word)) return [];
  const doc = index.pages.flat().find((each) => `${each.foldedTitle} ${each.foldedText}`.includes(word));
  const at = `${doc.foldedTitle} ${doc.foldedText}`.indexOf(word);
  return [typed + `${doc.title} ${doc.text}`.slice(at + start.length, at + word.length)];
}

function search(index, query) {
  const typed = unpointed(query)
    .slice(0, LONGEST_QUERY)
    .normalize("NFKC")
    .split(/[\s、。]+/)
    .map((word) => word.replace(/^["'’`“”„«»「」(]+|["'’`“”„«»「」),.?!*]+$/g, ""))
    .filter(Boolean)
    .slice(0, MOST_TERMS);
  const suggest = settings.has("suggest") ? completions(index, query) : [];
  const meant = typed.flatMap((word) => guesses(index, word));
  const items = find(index.pages, meant);
  if (!items.length) return { items: find(index.pages, typed), suggest };
  const [meantLetters, typedLetters] = [meant, typed].map((words) => fold(words.join("")).replace(/[^\p{L}\p{N}]/gu, ""));
  return { items, suggest, corrected: meantLetters === typedLetters ? "" : meant.join(" ") };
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
