// The switchers, the map of types, and Mermaid diagrams.
(() => {
  const mermaidUrl = document.currentScript.dataset.mermaid;

  for (const menu of document.querySelectorAll(".sm-menu")) {
    const keepSection = () => menu.querySelectorAll("a").forEach((link) => (link.hash = sharedAnchor()));
    menu.addEventListener("click", keepSection);
    menu.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      menu.open = false;
      menu.querySelector("summary").focus();
    });
    for (const type of ["click", "focusin"]) {
      document.addEventListener(type, (event) => (menu.open &&= menu.contains(event.target)));
    }
  }

  // A translated heading also carries its source's anchor, which every other language knows.
  function sharedAnchor() {
    const target = document.querySelector(":target");
    return target?.querySelector(":scope > [data-source]")?.id ?? location.hash;
  }

  for (const map of document.querySelectorAll(".sm-map")) {
    const light = (event) => {
      const name = event.target.closest("a")?.dataset.type;
      const near = new Set([name]);
      for (const line of map.querySelectorAll("path")) {
        const ends = [line.dataset.from, line.dataset.to];
        if (line.classList.toggle("sm-lit", ends.includes(name))) ends.forEach((end) => near.add(end));
      }
      for (const box of map.querySelectorAll("a")) box.classList.toggle("sm-lit", near.has(box.dataset.type));
    };
    map.addEventListener("pointerover", light);
    map.addEventListener("focusin", light);
  }

  if (!mermaidUrl) return;
  const diagrams = [...document.querySelectorAll("div.mermaid")].map((host) => [host, host.textContent]);
  let drawn = 0;
  let scheme;

  async function draw() {
    if (scheme === (scheme = document.body.dataset.mdColorScheme) && drawn) return;
    const theme = scheme === "slate" ? "dark" : "neutral";
    mermaid.initialize({ startOnLoad: false, securityLevel: "strict", suppressErrorRendering: true, theme });
    for (const [host, source] of diagrams) {
      try {
        host.innerHTML = (await mermaid.render(`sm-diagram-${++drawn}`, source)).svg;
      } catch (error) {
        host.title = error.message;
      }
    }
  }

  const script = Object.assign(document.createElement("script"), { src: mermaidUrl });
  script.onload = () => {
    draw();
    new MutationObserver(draw).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });
  };
  document.head.append(script);
})();
