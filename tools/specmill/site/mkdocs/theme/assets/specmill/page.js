// The menus, text in another direction, the map of types, what scrolls sideways, and Mermaid diagrams.
(() => {
  const script = document.currentScript;
  const mermaidUrl = script.dataset.mermaid && new URL(script.dataset.mermaid, location.href).href;

  document.addEventListener("keydown", ({ key, target }) => {
    const menu = key === "Escape" && target.closest?.(".sm-menu");
    if (!menu) return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });
  for (const type of ["click", "focusin"]) {
    document.addEventListener(type, ({ target }) => {
      for (const menu of document.querySelectorAll(".sm-menu[open]")) menu.open = menu.contains(target);
    });
  }

  // In a right-to-left page, a block with no words of its own in that direction is not translated yet.
  function turnUntranslated() {
    const count = (node) => node.textContent.match(/[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/gu)?.length ?? 0;
    const blocks = ".sm-content, .sm-content :is(p, li, td, th, dt, dd, summary, h1, h2, h3, h4, h5, h6)";
    for (const block of document.querySelectorAll(`${blocks}, .sm-bar, .md-ellipsis`)) {
      const prose = [...block.childNodes].map((node) => (/^(CODE|BDI)$/.test(node.nodeName) ? "" : node.textContent)).join("");
      const quoted = [...block.querySelectorAll("bdi:not(bdi *)")].reduce((sum, each) => sum + count(each), 0);
      if (/\p{L}/u.test(prose) && count(block) === quoted) block.dir = "ltr";
    }
  }

  function lightLinks({ target, currentTarget: map }) {
    const name = target.closest("a")?.dataset.type;
    const near = new Set([name]);
    for (const line of map.querySelectorAll("path")) {
      const ends = [line.dataset.from, line.dataset.to];
      if (line.classList.toggle("sm-lit", ends.includes(name))) ends.forEach((end) => near.add(end));
    }
    for (const box of map.querySelectorAll("a")) box.classList.toggle("sm-lit", near.has(box.dataset.type));
  }

  // A phone has no scroll bars, so each edge that hides more gets a sign.
  const SCROLLING = ".sm-scroll, .sm-diagram, .sm-content .md-typeset__scrollwrap";
  function signEdges(box) {
    const before = Math.abs(box.scrollLeft);
    box.classList.toggle("sm-hides-before", before > 4);
    box.classList.toggle("sm-hides-after", box.scrollWidth - box.clientWidth - before > 4);
  }
  const resizing = new ResizeObserver((entries) => entries.forEach(({ target }) => signEdges(target)));
  document.addEventListener("scroll", ({ target }) => target.matches?.(SCROLLING) && signEdges(target), true);

  const SMALLEST_SCALE = 0.8;
  // The build cannot clean the HTML in a diagram's labels, nor the settings that a diagram makes for itself.
  const FOR_TRANSLATIONS = {
    dompurifyConfig: {
      FORBID_TAGS: ["form", "input", "button", "select", "textarea", "dialog", "style", "img", "image", "audio", "video", "source"],
      FORBID_ATTR: ["style", "id", "name", "background", "popover"],
    },
    secure: ["secure", "securityLevel", "dompurifyConfig", "themeCSS", "fontFamily", "altFontFamily", "arrowMarkerAbsolute"],
  };
  let drawn = 0;
  let ownMermaid;
  let redraw;

  // As a Content Security Policy names an address.
  function withoutQuery(address) {
    const link = Object.assign(document.createElement("a"), { href: address });
    return link.protocol === "data:" ? "data:" : link.origin + link.pathname.replace(/[;,]/g, encodeURIComponent);
  }

  function loaded(parent, tag, settings) {
    return new Promise((done) => {
      const element = Object.assign(parent.ownerDocument.createElement(tag), settings);
      element.onload = () => done(element);
      parent.append(element);
    });
  }

  // Mermaid fetches while it draws. So a translation's diagrams are drawn in a hidden frame, in which the
  // browser itself refuses every other address, however the diagram spells it.
  async function loadMermaid(sourceImages) {
    if (!sourceImages) return (ownMermaid ??= loaded(document.body, "script", { src: mermaidUrl }).then(() => window.mermaid));
    const { contentWindow: frame } = await loaded(document.body, "iframe", {
      className: "sm-drawing-board",
      srcdoc: '<!doctype html><body style="margin: 0">',
    });
    frame.document.documentElement.lang = (document.querySelector(".sm-content") ?? document.documentElement).lang;
    await loaded(frame.document.head, "script", { src: mermaidUrl });
    const content = `default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data: ${sourceImages.join(" ")}`;
    const policy = { httpEquiv: "Content-Security-Policy", content };
    frame.document.head.append(Object.assign(frame.document.createElement("meta"), policy));
    return frame.mermaid;
  }

  // The page has no such policy, so a drawing enters it only if it names nothing more to fetch. Markup does
  // that in a few attributes, and CSS in a few words, which it may write with escapes.
  function isSelfContained(drawing, sourceImages) {
    const fetches = (css) => {
      const unescape = (_, code, sign) => sign ?? String.fromCharCode(parseInt(code, 16));
      const plain = css.replace(/\\(?:([0-9a-f]{1,6})\s?|(.))/gis, unescape);
      return /url\((?![ "']*#)|(?:src|image|image-set)\(|@import/i.test(plain);
    };
    const isAllowed = (address) =>
      address.startsWith(`${location.origin}/`) || ["data:", ...sourceImages].includes(address);
    const isHarmless = ({ name, value, ownerElement: { localName } }) => {
      if (/(?:href|^src)$/.test(name)) return localName === "a" || isAllowed(withoutQuery(value));
      if (/^(?:srcset|poster|background)$/.test(name)) return false;
      return /^(?:data-.*|aria-.*|id|class|name|title)$/.test(name) || !fetches(value);
    };
    return [...drawing.querySelectorAll("*")].every(
      (element) =>
        [...element.attributes].every(isHarmless) && !(element.localName === "style" && (element.firstElementChild || fetches(element.textContent))),
    );
  }

  // An author who fills a box with a colour had one scheme in mind.
  function keepLabelsLegible(svg, dark) {
    for (const shape of svg.querySelectorAll(":is(.node, .cluster) > [style*=fill]")) {
      const [red, green, blue, opacity = 1] = getComputedStyle(shape).fill.match(/[\d.]+/g) ?? [0, 0, 0, 0];
      if (opacity < 0.5) continue;
      const colour = 0.299 * red + 0.587 * green + 0.114 * blue > 140 ? "#111" : "#fff";
      for (const label of shape.parentNode.querySelectorAll(".nodeLabel")) label.style.color ||= colour;
    }
    // The shaded parts of a sequence diagram lie under text and lines of the scheme's own colour.
    for (const shade of svg.querySelectorAll("rect.rect")) shade.style.fillOpacity = dark ? 0.15 : 1;
  }

  async function draw(mermaid, diagrams, sourceImages) {
    const dark = document.body.dataset.mdColorScheme === "slate";
    const themeVariables = { edgeLabelBackground: getComputedStyle(document.body).backgroundColor };
    const options = { theme: dark ? "dark" : "neutral", themeVariables, ...(sourceImages && FOR_TRANSLATIONS) };
    mermaid.initialize({ startOnLoad: false, securityLevel: "strict", suppressErrorRendering: true, ...options });
    for (const [host, source] of diagrams) {
      try {
        // Nothing in a template is fetched.
        const drawing = document.createElement("template");
        drawing.innerHTML = (await mermaid.render(`sm-diagram-${++drawn}`, source)).svg;
        if (sourceImages && !isSelfContained(drawing.content, sourceImages)) throw new Error("The diagram loads from another host.");
        host.replaceChildren(drawing.content);
        // A wide diagram scrolls before its labels get too small to read.
        const svg = host.querySelector("svg");
        svg.style.minWidth = `${svg.viewBox.baseVal.width * SMALLEST_SCALE}px`;
        host.tabIndex = 0;
        host.classList.add("sm-diagram");
        resizing.observe(host);
        keepLabelsLegible(svg, dark);
      } catch (error) {
        host.title = error.message;
      }
    }
  }

  // A page that does not say what it is gets the guards of a translation.
  function showDiagrams(facts) {
    redraw = undefined;
    document.querySelector(".sm-drawing-board")?.remove();
    // A repo's own theme draws those of its own pages. One that Material has drawn is empty but for a shadow tree.
    const within = facts?.translated === undefined ? ".sm-content" : "body";
    const hosts = mermaidUrl ? [...document.querySelectorAll(`${within} div.mermaid:not(:empty)`)] : [];
    if (!hosts.length) return;
    const diagrams = hosts.map((host) => [host, host.textContent]);
    // Beside the site's own files, a translation's diagram may load the images that those of its source load.
    const isTranslated = !facts || "translated" in facts;
    const sourceImages = isTranslated && (facts?.images ?? "").split(" ").filter(Boolean).map(withoutQuery);
    const loading = loadMermaid(sourceImages);
    let scheme = null;
    redraw = () => {
      if (scheme === document.body.dataset.mdColorScheme) return;
      scheme = document.body.dataset.mdColorScheme;
      loading.then((mermaid) => draw(mermaid, diagrams, sourceImages));
    };
    redraw();
  }
  new MutationObserver(() => redraw?.()).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });

  // Material reports each page here, whether it was loaded or swapped in.
  document$.subscribe(() => {
    if (document.body.dir === "rtl" && document.querySelector(".sm-content")) turnUntranslated();
    for (const map of document.querySelectorAll(".sm-map")) {
      for (const type of ["pointerover", "focusin"]) map.addEventListener(type, lightLinks);
    }
    // The build marks these too, except on the pages that it leaves to MkDocs.
    for (const link of document.querySelectorAll(".md-typeset a[href]:not([download])")) {
      if (link.origin === location.origin && /\.([cm]?ts|tsx|pyi?|mdx)$/i.test(link.pathname)) link.download = "";
    }
    resizing.disconnect();
    for (const box of document.querySelectorAll(SCROLLING)) resizing.observe(box);
    showDiagrams(document.getElementById("sm-page")?.dataset);
  });
})();
