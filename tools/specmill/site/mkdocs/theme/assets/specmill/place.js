// Keeps the reader's place in the page when they go to another language or version of it.
(() => {
  const content = document.querySelector(".sm-content");
  if (!content) return;
  const SETTLED_MS = 3000;
  const NEAR = 16;

  // Where the reader was before they scrolled up to a notice.
  let readAt = 0;
  let settling;
  addEventListener("scroll", () => {
    clearTimeout(settling);
    if (scrollY > readAt) readAt = scrollY;
    else if (scrollY > innerHeight / 2) settling = setTimeout(() => (readAt = scrollY), SETTLED_MS);
  }, { passive: true });

  // How far a link to the element scrolls the page.
  const stopOf = (element) =>
    element.getBoundingClientRect().top + scrollY - parseFloat(getComputedStyle(element).scrollMarginTop);

  // The heading or field that is being read when the page is scrolled to `y`.
  function placeAt(y) {
    const places = [...content.querySelectorAll(":is(h2, h3, h4, h5, h6, .sm-fields tr)[id]")]
      .filter((element) => element.offsetParent)
      .map((element) => ({ element, top: stopOf(element) - y }));
    // The last sections of a page cannot be scrolled to the top.
    const atEnd = y + innerHeight > document.documentElement.scrollHeight - NEAR;
    const inView = places.filter(({ top }) => top > -NEAR && top < (atEnd ? innerHeight : innerHeight / 4));
    const target = inView.find(({ element }) => element.matches(":target, :has(> :target)"));
    if (target || y < NEAR) return target?.element;
    const place =
      inView.find(({ top }) => top < 2) ??
      inView.find(({ element }) => element.tagName !== "TR") ??
      places.findLast(({ top }) => top < NEAR);
    return place?.element;
  }

  const titleOf = (element) => (element.tagName === "TR" ? element.id : element.textContent.replace("¶", ""));

  // Set by a link that leads to a version without the place, so that the next version can still be tried.
  let missing;

  // In the sidebar, which lists more versions than the menu. A reference lies beside the others.
  const isAnotherReference = (link) =>
    link.closest(".md-nav--primary") &&
    content.querySelector(".sm-type") &&
    link.pathname !== location.pathname &&
    new URL("..", link.href).href === new URL("..", location.href).href &&
    /\/(index\.html)?$/.test(link.pathname);

  function leadToPlace({ target }) {
    const link = target.closest?.("a[href]");
    if (!link || link.closest(".sm-content")) return;
    if (!(link.matches("[data-twin]") || isAnotherReference(link))) return;
    const element = placeAt(link.closest(".sm-notice") ? readAt : scrollY);
    // A translated heading also carries its source's anchor, which every other language knows.
    const read = element && { id: (element.querySelector(":scope > [data-source]") ?? element).id, title: titleOf(element) };
    const place = missing?.y === scrollY ? missing : read;
    link.hash = place ? encodeURIComponent(place.id) : "";
    if (place) sessionStorage.setItem(`sm-title${link.hash}`, place.title);
  }
  for (const type of ["pointerdown", "click"]) document.addEventListener(type, leadToPlace, true);

  // Says so where this version lacks the place. A field's type is the next best thing.
  function reportMissing() {
    const notice = document.querySelector(".sm-lacking");
    const id = new URLSearchParams(`id=${location.hash.slice(1).replace(/[+&]/g, encodeURIComponent)}`).get("id");
    missing = undefined;
    if (!notice) return;
    notice.hidden = !id || id === "top" || Boolean(document.getElementById(id) ?? document.getElementsByName(id)[0]);
    if (notice.hidden) return;
    const title = sessionStorage.getItem(`sm-title${location.hash}`) ?? id;
    notice.querySelector("code").textContent = title;
    const holder = document.getElementById(id.split(".")[0])?.closest(".sm-type :is(h2, h3)");
    if (holder) holder.after(notice);
    else content.before(notice);
    if (holder) holder.scrollIntoView();
    else scrollTo(0, 0);
    missing = { id, title, y: scrollY };
  }
  reportMissing();
  addEventListener("hashchange", reportMissing);
})();
