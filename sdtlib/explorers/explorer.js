// Draws an explorer's panels, and passes its controls on to them. All statistics are in the charts.
document.head.append(Object.assign(document.createElement("style"), { textContent: STYLE }));

customElements.define("sdt-explorer", class extends HTMLElement {
  connectedCallback() {
    // JupyterLab detaches and reattaches outputs as it scrolls.
    this.drawn ??= this.draw();
  }

  async draw() {
    const form = this.querySelector("form");
    const views = await Promise.all([...this.querySelectorAll("[data-spec]")].map(async (panel) => {
      const options = { renderer: "svg", actions: false, defaultStyle: false };
      const { view } = await vegaEmbed(panel.firstElementChild, JSON.parse(panel.dataset.spec), options);
      new ResizeObserver(() => panel.clientWidth && view.width(panel.clientWidth).runAsync()).observe(panel);
      return view;
    }));
    const update = async () => {
      for (const [name, value] of new FormData(form)) {
        views.forEach((view) => view.signal(name, JSON.parse(value)));
      }
      await Promise.all(views.map((view) => view.runAsync()));
      for (const output of this.querySelectorAll("output")) {
        output.textContent = views[0].signal(output.dataset.signal);
      }
    };
    form.addEventListener("input", update);
    // The event comes before the controls are put back.
    form.addEventListener("reset", () => setTimeout(update));
    await update();
    this.toggleAttribute("ready", true);
  }
});
