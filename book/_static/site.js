// On a phone the contents are a drawer, which the theme leaves open over the section it leads to.
document.addEventListener("click", (event) => {
  if (event.target.closest("dialog a[href^='#']")) event.target.closest("dialog").close();
});

// Browsers do not break an equation into lines, so one that is too wide is shrunk to fit.
const equations = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const maths = target.querySelector("math");
    maths.style.fontSize = "";
    const excess = target.scrollWidth - target.clientWidth;
    if (excess > 0) maths.style.fontSize = `${97 * (1 - excess / maths.getBoundingClientRect().width)}%`;
  }
});
addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".sdt-maths").forEach((equation) => equations.observe(equation));
});

// Paper is white, whichever theme is on the screen.
let onScreen;
addEventListener("beforeprint", () => {
  onScreen = document.documentElement.dataset.theme;
  document.documentElement.dataset.theme = "light";
});
addEventListener("afterprint", () => (document.documentElement.dataset.theme = onScreen));
