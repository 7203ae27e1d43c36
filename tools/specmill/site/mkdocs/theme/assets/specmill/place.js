// Keeps the reader's place in the page when they go to another language or version of it.
(() => {
  const SETTLED_MS = 3000;
  const NEAR = 16;
  const HEADING = ":is(h2, h3, h4, h5, h6)[id]";
  const inArticle = (selector) => [...document.querySelectorAll(`.md-content__inner ${selector}`)];

  // Where the reader was before they scrolled up to a notice.
  let readAt = 0;
  let settling;
  addEventListener("scroll", () => {
    clearTimeout(settling);
    if (scrollY > readAt) readAt = scrollY;
    else if (scrollY > innerHeight / 2) settling = setTimeout(() => (readAt = scrollY), SETTLED_MS);
  }, { passive: true });

  const marginOf = (element) => parseFloat(getComputedStyle(element).scrollMarginTop);
  // How far a link to the element scrolls the page.
  const stopOf = (element) => element.getBoundingClientRect().top + scrollY - marginOf(element);

  // The heading or field that is being read when the page is scrolled to `y`. What starts in the upper half of
  // the window leaves less than half to all that is above it.
  function placeAt(y) {
    const places = inArticle(`:is(${HEADING}, .sm-fields tr[id])`)
      .filter((element) => element.offsetParent)
      .map((element) => ({ element, top: stopOf(element) - y }));
    // The last sections of a page cannot be scrolled to the top.
    const atEnd = y + innerHeight > document.documentElement.scrollHeight - NEAR;
    const inView = places.filter(({ element, top }) => top > -NEAR && top < (innerHeight - marginOf(element)) / (atEnd ? 1 : 2));
    const target = inView.find(({ element }) => element.matches(":target, :has(> :target)"));
    if (target || y < NEAR) return target?.element;
    const place =
      inView.find(({ top }) => Math.abs(top) < 2) ??
      inView.find(({ element }) => element.tagName !== "TR") ??
      inView[0] ??
      places.findLast(({ top }) => top < NEAR);
    return place?.element;
  }

  // A translated heading also carries its source's anchor, which every other language knows.
  const sharedId = (element) => (element.querySelector(":scope > [data-source]") ?? element).id;
  const titleOf = (element) => (element.tagName === "TR" ? element.id : element.textContent.replace("¶", "").trim());

  // Headings of one title, such as "Example", differ only by a count in their anchors.
  const unnumbered = (anchor) => anchor.replace(/^[\d.-]+/, "");
  const bare = (anchor) => unnumbered(anchor).replace(/_\d+$/, "");
  const namesakes = (id) => inArticle(HEADING).filter((heading) => bare(sharedId(heading)) === bare(id));

  // The heading and those that it stands under.
  function trailOf(element) {
    const headings = inArticle(HEADING);
    const upwards = headings.slice(0, headings.indexOf(element) + 1).reverse();
    const trail = upwards.reduce((found, each) => (each.tagName < found.at(-1).tagName ? [...found, each] : found), [element]);
    return trail.map((heading) => bare(sharedId(heading))).join(" ");
  }

  // A type has one identity in all versions. A reference lists the types whose identity is not their name.
  const identities = () => new Map(Object.entries(JSON.parse(document.getElementById("sm-page")?.dataset.identities ?? "{}")));
  const identityOf = (name) => identities().get(name) ?? name;
  const nameOf = (identity) => [...identities()].find(([, each]) => each === identity)?.[0] ?? (identityOf(identity) === identity && identity);

  // What the other page needs to know, should it lack the place.
  function described(element) {
    const above = inArticle(HEADING)
      .filter((heading) => heading === element || heading.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING)
      .reverse();
    const type = element.closest(".sm-type") && above[0];
    return {
      id: sharedId(element),
      title: titleOf(element),
      above: above.map(sharedId),
      trail: type ? undefined : trailOf(element),
      isRepeated: !type && namesakes(sharedId(element)).length > 1,
      type: type && titleOf(type),
      identity: type && identityOf(titleOf(type)),
      // The name of an object within a type is the reference's own invention.
      isNested: type?.tagName === "H3",
    };
  }

  // Set by a link that leads to a version without the place, so that the next version can still be tried.
  let missing;

  // In the sidebar, which lists more versions than the menu. A reference lies beside the others.
  const isAnotherReference = (link) =>
    link.closest(".md-nav--primary") &&
    document.querySelector(".sm-type") &&
    link.pathname !== location.pathname &&
    new URL("..", link.href).href === new URL("..", location.href).href &&
    /\/(index\.html)?$/.test(link.pathname);

  function leadToPlace({ target }) {
    const link = target.closest?.("a[href]");
    if (!link || !(link.matches("[data-twin]:not(.sm-content *)") || isAnotherReference(link))) return;
    const element = placeAt(link.closest(".sm-notice") ? readAt : scrollY);
    const place = missing?.y === scrollY ? missing : element && described(element);
    link.hash = place ? encodeURIComponent(place.id) : "";
    if (place) sessionStorage.setItem(`sm-place#${place.id}`, JSON.stringify(place));
    if (place && (place.type || link.closest(".sm-versions, .sm-superseded, .sm-draft, .sm-prerelease"))) sessionStorage.setItem("sm-next", link.href);
  }
  for (const type of ["pointerdown", "click"]) document.addEventListener(type, leadToPlace, true);

  const headingAt = (id) => document.getElementById(id)?.closest(HEADING);

  // Only a reference lists all that its version has. A field's type is the next best thing to show.
  function inReference({ id, type, identity, isNested }, facts) {
    const name = nameOf(identity);
    const holder = name && headingAt(name);
    const isField = id.startsWith(`${type}.`);
    const same = holder && (isField ? document.getElementById(name + id.slice(type.length)) : holder);
    if (same) return { verdict: "renamed", names: [type, name], under: holder, twin: (isNested || name === type) && same };
    // A namesake would belie "has no".
    const isProven = (holder ? isField && !JSON.parse(facts.unions).includes(name) : !isNested) && !document.getElementById(id);
    return { verdict: isProven ? "absent" : "unknown", under: holder };
  }

  // A section that is not found may have been renamed, so the reader is led to where it would stand.
  function inDocument({ id, above = [] }, facts) {
    const headings = inArticle(HEADING);
    const previous = above.map((each) => headingAt(each) ?? renumbered(each)).find(Boolean);
    const verdict = JSON.parse(facts.original ?? "[]").includes(id) ? "untranslated" : "unknown";
    return { verdict, over: previous && headings[headings.indexOf(previous) + 1] };
  }

  function renumbered(id) {
    const alike = inArticle(HEADING).filter((heading) => unnumbered(sharedId(heading)) === unnumbered(id));
    return unnumbered(id) && alike.length === 1 && alike[0];
  }

  // Says no more of a place that this page lacks than is known.
  function reportMissing() {
    const [page, notice] = [document.getElementById("sm-page"), document.querySelector(".sm-lacking")];
    const id = new URLSearchParams(`id=${location.hash.slice(1).replace(/[+&]/g, encodeURIComponent)}`).get("id");
    missing = undefined;
    if (!(page && notice)) return;
    const place = JSON.parse(sessionStorage.getItem(`sm-place#${id}`)) ?? { id, title: id };
    // In another version, the same anchor may belong to a namesake under another heading.
    const isFromAnotherVersion = sessionStorage.getItem("sm-next") === location.href;
    sessionStorage.removeItem("sm-next");
    const isAmbiguous = isFromAnotherVersion && place.trail && (place.isRepeated || namesakes(id).length > 1);
    const meant = isAmbiguous ? namesakes(id).filter((heading) => trailOf(heading) === place.trail) : [];
    const isType = place.type && "identities" in page.dataset;
    const isNamesake = isFromAnotherVersion && isType && identityOf(place.type) !== place.identity;
    const exists = isAmbiguous ? meant.length > 0 : !isNamesake && Boolean(document.getElementById(id) ?? document.getElementsByName(id)[0]);
    notice.hidden = !id || id === "top" || exists;
    if (meant.length && !meant.includes(headingAt(id))) return location.replace(`#${encodeURIComponent(meant[0].id)}`);
    if (notice.hidden) return;
    const found = isType ? inReference(place, page.dataset) : inDocument(place, page.dataset);
    const twin = isType ? found.twin : !isAmbiguous && found.verdict === "unknown" && renumbered(id);
    if (twin) {
      notice.hidden = true;
      return location.replace(`#${encodeURIComponent(twin.id)}`);
    }
    notice.replaceChildren(page.content.querySelector(`[data-verdict=${found.verdict}]`).cloneNode(true));
    notice.querySelectorAll("code").forEach((code) => (code.textContent = found.names?.[code.dataset.part] ?? place.title));
    for (const link of notice.querySelectorAll("a")) link.hash = location.hash;
    // A link to a field that the reader typed or was sent has no record.
    const under = isType ? found.under : !found.over && headingAt(id.split(".")[0]);
    if (under) under.after(notice);
    else if (found.over) found.over.before(notice);
    else document.querySelector(".sm-bar").after(notice);
    const show = () => {
      if (under || found.over) (under || notice).scrollIntoView();
      else scrollTo(0, 0);
      missing = { ...place, y: scrollY };
    };
    show();
    if (!(isNamesake && document.getElementById(id))) return;
    // The address leads to the namesake, and the browser scrolls there until the page has loaded.
    history.replaceState(history.state, "", location.pathname + location.search);
    addEventListener("load", () => requestAnimationFrame(show), { once: true });
  }

  // Material reports each page here, whether it was loaded or swapped in.
  document$.subscribe(() => {
    readAt = 0;
    reportMissing();
  });
  addEventListener("hashchange", reportMissing);
})();
