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
