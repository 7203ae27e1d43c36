// Runs just before Material's bundle, and holds every reach into it.
(() => {
  const script = document.currentScript;

  // The bundle starts the worker that its settings name. Ours loads one language's index at the first query.
  const settings = document.getElementById("__config");
  const worker = new URL("search.js", script.src);
  worker.searchParams.set("index", new URL(script.dataset.index, location.href));
  settings.textContent = JSON.stringify({ ...JSON.parse(settings.textContent), search: worker.href });

  // It knows only "no results". Our worker also says when the index failed to load, or a word was corrected.
  const status = document.querySelector(".md-search-result__meta");
  const fail = () => (status.textContent = script.dataset.failed);
  const NativeWorker = Worker;
  window.Worker = class extends NativeWorker {
    constructor(...given) {
      super(...given);
      window.Worker = NativeWorker;
      this.addEventListener("error", fail);
      this.addEventListener("message", ({ data: { data: result } }) => {
        const correction = result?.corrected && script.dataset.corrected.replace("{0}", () => result.corrected);
        // After the bundle has written its own words.
        setTimeout(() => (result?.failed ? fail() : correction && status.append(` · ${correction}`)));
      });
    }
  };

  // On a phone it locks the page during a search, and then scrolls back, away from a result in this page.
  document.querySelector(".md-search").addEventListener("click", ({ target }) => {
    const link = target.closest("a");
    if (link?.pathname !== location.pathname || !document.body.hasAttribute("data-md-scrolllock")) return;
    const unlocked = new MutationObserver(() => {
      unlocked.disconnect();
      const section = document.getElementById(decodeURIComponent(link.hash.slice(1)));
      (section ?? document.body).scrollIntoView();
    });
    unlocked.observe(document.body, { attributeFilter: ["data-md-scrolllock"] });
  });

  // With a form of this name, the bundle would fetch the root's index on every page.
  const form = document.forms.search;
  form.removeAttribute("name");
  // It listens only for keys, which misses input methods and pasting.
  form.query.addEventListener("input", () => form.query.dispatchEvent(new KeyboardEvent("keyup")));

  // It takes each alternate for a site of its own, and asks it for a sitemap.
  const alternates = document.querySelectorAll("link[rel=alternate]");
  for (const link of alternates) link.rel = "";
  addEventListener("DOMContentLoaded", () => {
    for (const link of alternates) link.rel = "alternate";
  });
})();
