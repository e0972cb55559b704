// Puts each moving chart in the place of its still picture, which is kept for print.
addEventListener("DOMContentLoaded", () => {
  for (const box of document.querySelectorAll("div.chart")) {
    const spec = JSON.parse(box.querySelector("script").textContent);
    const live = box.appendChild(document.createElement("div"));
    vegaEmbed(live, spec, { mode: "vega", renderer: "svg", actions: false }).then(() =>
      box.classList.add("live"),
    );
  }
});
