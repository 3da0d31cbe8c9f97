(async () => {
  DATA = await readJson("main");
  setUpChooser();
  setUpDetails();
  setUpLookup();
  document.querySelectorAll("table").forEach(labelCells);
  document.querySelectorAll("[data-place]").forEach(setUpPlace);
  document.querySelectorAll("[data-figure]").forEach(setUpFigure);
  addEventListener("scroll", () => showTip(), true);
  await setUpMaps();
  update({});
  panes.forEach((pane) => pane.fit());
  requestAnimationFrame(() => document.body.classList.add("ready"));
})();

// A cohort's page passes its path, so that the report can link back.
const cohortPath = new URLSearchParams(location.search).get("cohort");
if (cohortPath) {
  const back = Object.assign(document.createElement("a"), { href: location.href, textContent: "← Cohort" });
  Object.assign(back, { pathname: cohortPath, search: "", hash: "" });
  document.querySelector("nav .links").prepend(back);
}
