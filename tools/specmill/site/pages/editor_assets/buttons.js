// Puts a button on all that can be tried. The editor itself is loaded at the first click.
(() => {
  const script = document.currentScript;
  const { typeLabel, documentLabel, failed } = script.dataset;

  for (const place of document.querySelectorAll("[data-try]")) {
    const isDocument = place.matches("details");
    const label = isDocument ? documentLabel : typeLabel;
    const button = Object.assign(document.createElement("button"), { type: "button", className: "sm-try", textContent: label });
    button.setAttribute("aria-label", `${label}: ${place.dataset.try}`);
    button.setAttribute("aria-haspopup", "dialog");
    if (isDocument) place.after(button);
    else place.querySelector("h2").after(button);

    button.addEventListener("click", async () => {
      const text = isDocument ? (place.dataset.uncut ?? place.querySelector("pre code").textContent) : undefined;
      button.setAttribute("aria-busy", "true");
      try {
        const { openEditor } = await import(new URL("panel.js", script.src));
        await openEditor(script, button, place.dataset.try, text);
      } catch {
        button.textContent = failed;
        button.removeAttribute("aria-label");
      }
      button.removeAttribute("aria-busy");
    });
  }
})();
