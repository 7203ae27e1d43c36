// The menus, text in another direction, the map of types, and Mermaid diagrams.
(() => {
  const { mermaid: mermaidUrl, translated, images = "" } = document.currentScript.dataset;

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
    secure: ["secure", "securityLevel", "dompurifyConfig", "themeCSS", "fontFamily", "altFontFamily", "arrowMarkerAbsolute"],
  };
  // Beside the site's own files, a translation's diagram may load the images that those of its source load.
  const sourceImages = images.split(" ").filter(Boolean).map(withoutQuery);
  let drawn = 0;
  let scheme;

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
  async function loadMermaid() {
    if (!translated) return loaded(document.head, "script", { src: mermaidUrl }).then(() => window.mermaid);
    const { contentWindow: frame } = await loaded(document.body, "iframe", {
      className: "sm-drawing-board",
      srcdoc: '<!doctype html><body style="margin: 0">',
    });
    frame.document.documentElement.lang = document.querySelector(".sm-content")?.lang ?? "";
    await loaded(frame.document.head, "script", { src: mermaidUrl });
    const content = `default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data: ${sourceImages.join(" ")}`;
    const policy = { httpEquiv: "Content-Security-Policy", content };
    frame.document.head.append(Object.assign(frame.document.createElement("meta"), policy));
    return frame.mermaid;
  }

  // The page has no such policy, so a drawing enters it only if it names nothing more to fetch. Markup does
  // that in a few attributes, and CSS in a few words, which it may write with escapes.
  function isSelfContained(drawing) {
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

  async function draw(mermaid) {
    if (scheme === (scheme = document.body.dataset.mdColorScheme) && drawn) return;
    const dark = scheme === "slate";
    const themeVariables = { edgeLabelBackground: getComputedStyle(document.body).backgroundColor };
    const options = { theme: dark ? "dark" : "neutral", themeVariables, ...(translated && FOR_TRANSLATIONS) };
    mermaid.initialize({ startOnLoad: false, securityLevel: "strict", suppressErrorRendering: true, ...options });
    for (const [host, source] of diagrams) {
      try {
        // Nothing in a template is fetched.
        const drawing = document.createElement("template");
        drawing.innerHTML = (await mermaid.render(`sm-diagram-${++drawn}`, source)).svg;
        if (translated && !isSelfContained(drawing.content)) throw new Error("The diagram loads from another host.");
        host.replaceChildren(drawing.content);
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

  loadMermaid().then((mermaid) => {
    draw(mermaid);
    new MutationObserver(() => draw(mermaid)).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });
  });
})();
