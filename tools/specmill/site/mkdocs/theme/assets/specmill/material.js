// Runs just before Material's bundle, and holds every reach into it but for its public observables.
(() => {
  // A site that is opened from the disk can start no worker. Material's offline plugin searches it.
  if (location.protocol === "file:") return;
  const script = document.currentScript;
  const root = new URL("../..", script.src);
  const prefixes = script.dataset.prefixes?.match(/\S+/g) ?? [];
  const languageAt = ({ pathname }) => prefixes.find((prefix) => pathname.startsWith(root.pathname + prefix));

  // The bundle starts the worker that its settings name. Ours loads one language's index at the first query.
  const settings = document.getElementById("__config");
  const config = JSON.parse(settings.textContent);
  const worker = new URL("search.js", script.src);
  worker.searchParams.set("index", new URL(script.dataset.index, location.href));
  for (const name of ["highlight", "suggest"]) {
    if (config.features.includes(`search.${name}`)) worker.searchParams.set(name, "");
  }
  settings.textContent = JSON.stringify({ ...config, search: worker.href });

  // It fetches the root's index on every page, but needs only the separator in it, to highlight words.
  // It also takes each language of ours for a site of its own, and would reroute links by that one's sitemap.
  const NO_INDEX = `data:,${encodeURIComponent(JSON.stringify({ config: { separator: "\\s+" }, docs: [] }))}`;
  let itsIndex = new URL("search/search_index.json", new URL(config.base, location.href)).href;
  const isAlternateSitemap = (address) =>
    address !== new URL("sitemap.xml", root).href &&
    [...document.querySelectorAll("link[rel=alternate]")].some((link) => address === new URL("sitemap.xml", link.href).href);
  window.XMLHttpRequest = class extends XMLHttpRequest {
    #isUnwanted = false;
    open(method, address, ...rest) {
      this.#isUnwanted = prefixes.length > 0 && isAlternateSitemap(address);
      super.open(method, address === itsIndex ? NO_INDEX : address, ...rest);
      if (address === itsIndex) itsIndex = undefined;
    }
    send(body) {
      if (!this.#isUnwanted) super.send(body);
    }
  };

  // With `navigation.instant` it swaps a page's content and keeps the header, the search and its own words.
  // So a link to another language gets a target, for which it leaves the link to the browser.
  if (config.features.includes("navigation.instant")) {
    const loadWhole = ({ target }) => {
      const link = target.closest?.("a[href]");
      if (link instanceof HTMLAnchorElement && languageAt(link) !== languageAt(location)) link.target ||= "_self";
    };
    document.addEventListener("click", loadWhole, true);
    // It assigns each link its own address, which fails for those in the map of types and ends the swap.
    Object.defineProperty(SVGAElement.prototype, "href", { set() {} });
  }

  // Its menu of languages is in the header, so we point it at the twins of each page that is shown.
  function leadToTwins() {
    const twins = document.getElementById("sm-page")?.dataset.twins?.split(" ").map((twin) => new URL(twin, location.href));
    for (const link of twins ? document.querySelectorAll(".md-select__link[hreflang]") : []) {
      const twin = link.href.startsWith(root) && twins.find((each) => languageAt(each) === languageAt(link));
      if (twin) Object.assign(link, { href: twin }).dataset.twin = "";
    }
  }
  addEventListener("DOMContentLoaded", () => document$.subscribe(leadToTwins));

  const form = document.forms.search;
  if (!form) return;
  // It listens only for keys, which misses input methods and pasting.
  form.query.addEventListener("input", () => form.query.dispatchEvent(new KeyboardEvent("keyup")));

  // It knows only "no results". Our worker also says when the index failed to load, or a word was corrected.
  const status = document.querySelector(".md-search-result__meta");
  const fail = () => (status.textContent = script.dataset.failed);
  // There is only one, since several answers may arrive before the first is shown.
  const correction = document.createElement("span");
  const correct = (words) => {
    const textContent = script.dataset.corrected.replace("{0}", () => words);
    correction.replaceChildren(" · ", Object.assign(document.createElement("bdi"), { textContent }));
    status.append(correction);
  };
  const NativeWorker = Worker;
  window.Worker = class extends NativeWorker {
    constructor(...given) {
      super(...given);
      window.Worker = NativeWorker;
      this.addEventListener("error", fail);
      this.addEventListener("message", ({ data: { data: result } }) => {
        // After the bundle has written its own words.
        setTimeout(() => (result?.failed ? fail() : result?.corrected ? correct(result.corrected) : correction.remove()));
      });
    }
  };

  // On a phone it locks the page during a search, and then scrolls back, away from a result in this page.
  form.closest(".md-search").addEventListener("click", ({ target }) => {
    const link = target.closest("a");
    if (!link || !document.body.hasAttribute("data-md-scrolllock")) return;
    const unlocked = new MutationObserver(() => {
      unlocked.disconnect();
      if (link.pathname !== location.pathname) return;
      const section = document.getElementById(decodeURIComponent(link.hash.slice(1)));
      (section ?? document.body).scrollIntoView();
    });
    unlocked.observe(document.body, { attributeFilter: ["data-md-scrolllock"] });
  });
})();
