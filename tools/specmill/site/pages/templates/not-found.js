const MOST_GUESSES = 5;
const DEEPEST_ROOT = 8;

// An address without what people get wrong: letter case, a file's ending, and the number before a name.
const stepsOf = (path) =>
  path
    .toLowerCase()
    .replace(/(\b(index|readme))?\.(html|mdx?)\/?$/, "")
    .split("/")
    .filter(Boolean)
    .map((step) => step.replace(/^\d+[-_](?!\d)/, "").replaceAll("_", "-"));

const pages = [...document.querySelectorAll("main")];
const topFolders = new Set(urls.map((url) => stepsOf(url)[0]));

// The page in the language that a step of an address names, however it is spelled: `zh-HK` and `zh-Hant`
// lead to `zh-TW`. One in another script is of no use.
function pageIn(step) {
  const exact = pages.find((page) => page.lang.toLowerCase() === step);
  if (exact || topFolders.has(step)) return exact;
  try {
    const { language, script, region } = new Intl.Locale(step).maximize();
    const readable = pages
      .map((page) => [page, new Intl.Locale(page.lang).maximize()])
      .filter(([, locale]) => locale.language === language && locale.script === script);
    const best = readable.find(([, locale]) => locale.region === region) ?? readable.find(([page]) => !/-([A-Z]{2}|\d+)$/.test(page.lang));
    return (best ?? readable[0])?.[0];
  } catch {
    // The step is no language tag.
    return undefined;
  }
}

// The site may lie under any path. Its root is a folder above this address that has its styles.
async function findRoot() {
  if (declaredRoot.length > 1 && location.pathname.startsWith(declaredRoot)) return declaredRoot;
  const steps = location.pathname.split("/").slice(0, DEEPEST_ROOT);
  const isOurs = (step) => topFolders.has(step) || pageIn(step);
  const likely = steps.findIndex((step) => isOurs(step.toLowerCase()));
  for (const depth of new Set([likely, ...[...steps.keys()].reverse()])) {
    if (depth < 1) continue;
    const folder = `${steps.slice(0, depth).join("/")}/`;
    const answer = await fetch(`${location.origin}${folder}assets/specmill/site.css`, { method: "HEAD" }).catch(() => {});
    if (answer?.ok && answer.headers.get("Content-Type")?.includes("css")) return folder;
  }
  return "/";
}

const root = await findRoot();
const wanted = stepsOf(location.pathname.slice(root.length));
const named = pageIn(wanted[0]);
if (named) wanted.shift();
const shown = named ?? pages[0];
const addressOf = (url) => location.origin + root + shown.dataset.prefix + url;

const same = urls.filter((url) => stepsOf(url).join("/") === wanted.join("/"));
if (same.length === 1 && addressOf(same[0]) !== location.origin + location.pathname) {
  location.replace(addressOf(same[0]) + location.search + location.hash);
}

// Pages of the same name elsewhere, then the nearest page above.
const above = urls.filter((url) => stepsOf(url).length && stepsOf(url).every((step, at) => step === wanted[at]));
const namesakes = urls.filter((url) => wanted.length && stepsOf(url).at(-1) === wanted.at(-1));
for (const url of new Set([...namesakes.slice(-MOST_GUESSES), ...above.slice(-1)])) {
  const link = Object.assign(document.createElement("a"), { href: addressOf(url), textContent: decodeURI(url) });
  shown.querySelector("ul").appendChild(document.createElement("li")).append(link);
  shown.querySelector("div").hidden = false;
}

for (const page of pages) page.hidden = page !== shown;
const home = shown.querySelector("[data-home]");
home.href = location.origin + root + home.dataset.home;
document.documentElement.lang = shown.lang;
document.title = `${shown.querySelector("h1").textContent} - ${document.querySelector("header").textContent}`;
