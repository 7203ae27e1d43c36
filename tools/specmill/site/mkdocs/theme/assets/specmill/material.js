// Runs just before Material's bundle, and holds every reach into it.
(() => {
  const script = document.currentScript;

  // The bundle starts the worker that its settings name. Ours loads one language's index at the first query.
  const settings = document.getElementById("__config");
  const worker = new URL("search.js", script.src);
  worker.searchParams.set("index", new URL(script.dataset.index, location.href));
  settings.textContent = JSON.stringify({ ...JSON.parse(settings.textContent), search: worker.href });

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
