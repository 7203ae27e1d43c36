// The menus, text in another direction, the map of types, and Mermaid diagrams.
(() => {
  const { mermaid: mermaidUrl, translated } = document.currentScript.dataset;

  for (const menu of document.querySelectorAll(".sm-menu")) {
    menu.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      menu.open = false;
      menu.querySelector("summary").focus();
    });
    for (const type of ["click", "focusin"]) {
      document.addEventListener(type, (event) => (menu.open &&= menu.contains(event.target)));
    }
  }

  // In a right-to-left page, a block with no letter of that direction is not translated yet.
  const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
  if (document.body.dir === "rtl") {
    const blocks = ".sm-content :is(p, li, td, th, dt, dd, summary, h1, h2, h3, h4, h5, h6)";
    for (const block of document.querySelectorAll(`.sm-content, ${blocks}, .sm-bar, .sm-notice p, .md-ellipsis`)) {
      const prose = [...block.childNodes].map((node) => (node.nodeName === "CODE" ? "" : node.textContent)).join("");
      if (/\p{L}/u.test(prose) && !RIGHT_TO_LEFT.test(block.textContent)) block.dir = "ltr";
    }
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
  const SMALLEST_SCALE = 0.8;
  // The build cannot clean the HTML in a diagram's labels, nor the settings that a diagram makes for itself.
  const FOR_TRANSLATIONS = {
    dompurifyConfig: {
      FORBID_TAGS: ["form", "input", "button", "select", "textarea", "dialog", "style", "img", "image", "audio", "video", "source"],
      FORBID_ATTR: ["style", "id", "name", "background", "popover"],
    },
    secure: ["secure", "securityLevel", "dompurifyConfig", "themeCSS", "fontFamily", "altFontFamily"],
  };
  let drawn = 0;
  let scheme;

  // An author who fills a box with a colour had one scheme in mind.
  function keepLabelsLegible(svg) {
    for (const shape of svg.querySelectorAll(":is(.node, .cluster) > [style*=fill]")) {
      const [red, green, blue, opacity = 1] = getComputedStyle(shape).fill.match(/[\d.]+/g) ?? [0, 0, 0, 0];
      if (opacity < 0.5) continue;
      const colour = 0.299 * red + 0.587 * green + 0.114 * blue > 140 ? "#111" : "#fff";
      for (const label of shape.parentNode.querySelectorAll(".nodeLabel")) label.style.color ||= colour;
    }
    // The shaded parts of a sequence diagram lie under text and lines of the scheme's own colour.
    for (const shade of svg.querySelectorAll("rect.rect")) shade.style.fillOpacity = scheme === "slate" ? 0.15 : 1;
  }

  async function draw() {
    if (scheme === (scheme = document.body.dataset.mdColorScheme) && drawn) return;
    const dark = scheme === "slate";
    const themeVariables = { edgeLabelBackground: getComputedStyle(document.body).backgroundColor };
    const options = { theme: dark ? "dark" : "neutral", themeVariables, ...(translated && FOR_TRANSLATIONS) };
    mermaid.initialize({ startOnLoad: false, securityLevel: "strict", suppressErrorRendering: true, ...options });
    for (const [host, source] of diagrams) {
      try {
        host.innerHTML = (await mermaid.render(`sm-diagram-${++drawn}`, source)).svg;
        // A wide diagram scrolls before its labels get too small to read.
        const svg = host.querySelector("svg");
        svg.style.minWidth = `${svg.viewBox.baseVal.width * SMALLEST_SCALE}px`;
        host.tabIndex = 0;
        keepLabelsLegible(svg);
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
