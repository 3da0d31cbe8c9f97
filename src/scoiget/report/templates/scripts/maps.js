// The map: its controls, and panes that Leaflet lets the reader zoom and pan by mouse, touch and keyboard.

const MAX_LABELS_LISTED = 40;
const PIXELS_PER_SPOT = 160; // at the closest zoom
const panes = [];

async function loadLayer(layer) {
  if (layer.array) layer.values ??= await readArray(layer.array);
  return layer;
}

const loadDetails = once(async () => (await Promise.all([readJson(DATA.barcodes), ...DATA.layers.map(loadLayer)]))[0]);

// As in spots.tsv: six significant digits, but every digit before the point.
const spellNumber = (value) => String(Math.abs(value) >= 1e5 ? Math.round(value) : Number(value.toPrecision(6)));

function describeSpot(spot, barcode) {
  const isUncertain = DATA.layers[0].values[spot] >= DATA.groups.length;
  const lines = [DATA.groups[DATA.calls[spot]].name + (isUncertain ? ", uncertain" : "")];
  for (const layer of [...DATA.layers.slice(1), ...state.layers.filter((shown) => shown?.isRegion)]) {
    const value = layer.values[spot];
    if (findCode(layer, spot) < 0) continue;
    lines.push(`${layer.name}: ${layer.labels.length ? layer.labels[value] : layer.isRegion ? value.toFixed(1) : spellNumber(value)}`);
  }
  return [...new Set(lines), barcode].join("\n");
}

// One panel with one layer. The panes of a panel move together, and ring the same spot.
class Pane {
  constructor(parent, panel, side) {
    Object.assign(this, { panel, side, box: make("div", parent, { className: "panel" }) });
    this.title = make("p", this.box);
    this.frame = make("div", this.box, { className: "frame" });
    this.frame.style.setProperty("--shape", panel.size[0] / panel.size[1]);
    this.canvas = make("canvas", this.frame, { role: "img" });
    this.bounds = L.latLngBounds([0, 0], [-panel.size[1], panel.size[0]]);
    // The page must still scroll: the wheel zooms only after a click, and a drag pans only once zoomed in.
    const options = { crs: L.CRS.Simple, zoomSnap: 0, zoomAnimation: false, attributionControl: false, trackResize: false };
    this.map = L.map(this.frame, { ...options, scrollWheelZoom: false, dragging: false, minZoom: -20 });
    this.map.setView(this.bounds.getCenter(), -7);
    this.map.on("focus blur", () => this.allowGestures());
    this.map.on("move zoom", () => this.followMove());
    this.map.on("mousemove click", ({ containerPoint }) => this.point(containerPoint));
    this.map.on("keydown", ({ originalEvent }) => originalEvent.key === "Enter" && this.point(this.map.getSize().divideBy(2)));
    this.frame.onpointerleave = (event) => event.pointerType === "touch" || this.point(null);
    new ResizeObserver(() => this.fit()).observe(this.frame);
  }

  get twins() {
    return panes.filter((pane) => pane.panel === this.panel && pane.isFitted && !pane.box.hidden);
  }

  get isZoomed() {
    return this.isFitted && this.map.getZoom() > this.map.getMinZoom() + 0.01;
  }

  get view() {
    const [scale, center, { x: width, y: height }] = [2 ** this.map.getZoom(), this.map.getCenter(), this.map.getSize()];
    return { scale, width, height, left: width / 2 - center.lng * scale, top: height / 2 + center.lat * scale };
  }

  fit(isReset = false) {
    const { clientWidth, clientHeight } = this.frame;
    if (clientWidth === 0 || clientHeight === 0) return;
    const leader = isReset ? null : this.twins.find((pane) => pane.isZoomed);
    const whole = Math.log2(Math.min(clientWidth / this.panel.size[0], clientHeight / this.panel.size[1]));
    const [center, zoom] = leader ? [leader.map.getCenter(), leader.map.getZoom()] : [this.bounds.getCenter(), whole];
    this.moveAlone(() => {
      this.map.invalidateSize({ pan: false });
      this.map.setMinZoom(whole).setMaxZoom(Math.max(whole + 2, Math.log2(PIXELS_PER_SPOT / this.panel.pitch)));
      this.map.setView(center, zoom, { reset: true });
    });
    this.isFitted = true;
    this.allowGestures();
  }

  moveAlone(move) {
    this.isAlone = true;
    move();
    this.isAlone = false;
    this.redraw();
  }

  followMove() {
    if (this.isAlone) return;
    document.getElementById("viewer").classList.add("is-used");
    showTip();
    for (const pane of this.twins) {
      if (pane !== this) pane.moveAlone(() => pane.map.setView(this.map.getCenter(), this.map.getZoom(), { reset: true }));
      pane.allowGestures();
    }
    this.redraw();
  }

  allowGestures() {
    this.map.scrollWheelZoom[state.isFull || this.frame.contains(document.activeElement) ? "enable" : "disable"]();
    this.map.dragging[this.isZoomed || !this.bounds.pad(-0.49).contains(this.map.getCenter()) ? "enable" : "disable"]();
  }

  async point(at) {
    this.latest = at;
    const barcodes = await loadDetails();
    if (this.latest !== at) return;
    const [{ panel, view }, frame] = [this, this.frame.getBoundingClientRect()];
    const spot = at ? findSpot(panel, (at.x - view.left) / view.scale, (at.y - view.top) / view.scale) : -1;
    if (spot < 0) showTip();
    else showTip(describeSpot(panel.offset + spot, barcodes[panel.offset + spot]), frame.left + at.x, frame.top + at.y);
    if (spot !== panel.pointed) this.twins.forEach((pane) => pane.redraw());
    panel.pointed = spot;
  }

  refresh() {
    const layer = state.layers[this.side];
    this.box.hidden = !layer || ![-1, DATA.panels.indexOf(this.panel)].includes(state.section);
    if (this.box.hidden) return;
    this.title.textContent = state.layers[1] ? `${this.panel.name}: ${layer.name}` : this.panel.name;
    this.drawSpots = prepareSpots(this.panel, layer);
    if (this.drawSpots.isEmpty) this.drawSpots.note = `No ${layer.labels.length ? "labels" : "values"} in this section`;
    if (layer === STAIN && !this.panel.picture) this.drawSpots.note = "This section has no image";
    this.allowGestures();
    this.redraw();
  }

  redraw() {
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => {
      if (!this.isFitted || this.box.hidden) return;
      this.canvas.ariaLabel = `Map of ${this.title.textContent}. ${paint(this.canvas, this.panel, this.drawSpots, this.view)}`;
    });
  }
}

function fillLegend(legend, layer) {
  legend.replaceChildren();
  legend.hidden = !layer || layer === STAIN;
  if (legend.hidden) return;
  make("b", legend, { textContent: layer.name });
  if (layer.labels.length > MAX_LABELS_LISTED) return legend.append(`${layer.labels.length} labels; point at one to read it.`);
  layer.labels.forEach((label, code) => {
    const entry = make("span", legend);
    make("i", entry).style.background = layer.colors[code];
    entry.append(label);
  });
  if (layer.labels.length) return;
  const scale = make("span", legend, { textContent: layer.limits[0] });
  make("i", scale, { className: "ramp" }).style.background = `linear-gradient(to right, ${layer.colors})`;
  scale.append(layer.limits[1].toLocaleString("en"));
}

async function showLayer(side, layer) {
  document.getElementById("viewer").classList.add("is-used");
  await (layer && loadLayer(layer));
  update({ layers: state.layers.with(side, layer) });
}

function addLayerMenu(controls, side, title) {
  const menu = make("select", make("label", controls, { textContent: title }), { id: `layer-${side}` });
  const fixed = [...(side ? [null] : []), ...DATA.layers, ...(DATA.panels.some(({ stain }) => stain) ? [STAIN] : [])];
  fixed.forEach((layer) => make("option", menu, { textContent: layer?.name ?? "Nothing" }));
  const arms = DATA.evidence ? DATA.arms : [];
  const group = make("optgroup", menu, { label: "Arms", hidden: arms.length === 0 });
  arms.forEach((arm) => make("option", group, { textContent: arm }));
  const other = make("option", menu, { hidden: true });
  menu.onchange = async () => {
    const arm = arms[menu.selectedIndex - fixed.length];
    showLayer(side, arm ? await buildRegionLayer(await findPlace(arm)) : fixed[menu.selectedIndex]);
  };
  listeners.push(() => {
    const layer = state.layers[side];
    other.textContent = layer?.place ?? "";
    if (!layer?.isRegion) menu.selectedIndex = fixed.indexOf(layer);
    else menu.selectedIndex = arms.includes(layer.place) ? fixed.length + arms.indexOf(layer.place) : other.index;
  });
}

function addControls(viewer) {
  const controls = make("div", viewer, { className: "controls" });
  addLayerMenu(controls, 0, "Show");
  addLayerMenu(controls, 1, "Beside it");
  if (DATA.panels.length > 1) {
    const menu = make("select", controls, { id: "section", ariaLabel: "Section", onchange: () => update({ section: menu.selectedIndex - 1 }) });
    ["All sections", ...DATA.panels.map(({ name }) => name)].forEach((name) => make("option", menu, { textContent: name }));
  }
  if (DATA.panels.some(({ outlines }) => Object.keys(outlines).length)) {
    const box = make("input", make("label", controls, { textContent: "Outlines" }), { type: "checkbox", checked: state.hasOutlines });
    box.onchange = () => update({ hasOutlines: box.checked });
  }
  if (DATA.panels.some(({ stain }) => stain)) {
    const slider = make("input", make("label", controls, { textContent: "Opacity" }), { type: "range", value: 100 * state.opacity });
    slider.oninput = () => update({ opacity: slider.value / 100 });
  }
  make("button", controls, { textContent: "Reset", className: "end", onclick: () => panes.forEach((pane) => pane.fit(true)) });
  const full = make("button", controls, { textContent: "Full window", onclick: () => update({ isFull: !state.isFull }) });
  addEventListener("keydown", ({ key }) => key === "Escape" && state.isFull && update({ isFull: false }), true);
  listeners.push(() => {
    full.setAttribute("aria-pressed", state.isFull);
    viewer.classList.toggle("full", state.isFull);
  });
}

async function setUpMaps() {
  if (DATA.panels.length === 0) return;
  let offset = 0;
  for (const panel of DATA.panels) {
    const [xy, picture] = await Promise.all([readArray(panel.array), panel.stain && createImageBitmap(readBytes(panel.stain))]);
    Object.assign(panel, { x: xy.subarray(0, xy.length / 2), y: xy.subarray(xy.length / 2), picture, offset, pointed: -1 });
    offset += panel.x.length;
  }
  DATA.calls = await readArray(DATA.calls);

  // A lone section has room for a second pane: the user's labels, else the stain.
  const find = (wanted) => DATA.layers.find(({ key }) => key === wanted);
  const first = find(DATA.clones.length ? "clone" : "total_counts");
  const second = DATA.panels.length > 1 ? null : (find(DATA.annotations[0]) ?? (DATA.panels[0].stain ? STAIN : (find("tumor_fraction") ?? null)));
  await Promise.all([DATA.layers[0], first, second].filter(Boolean).map(loadLayer));
  Object.assign(state, { layers: [first, second], section: -1, opacity: 0.9, hasOutlines: !DATA.panels[0].isDense, isFull: false });

  const viewer = Object.assign(document.getElementById("viewer"), { hidden: false });
  addControls(viewer);
  const legends = [0, 1].map(() => make("div", viewer, { className: "legend" }));
  const grid = make("div", viewer, { className: "panels" });
  for (const panel of DATA.panels) panes.push(new Pane(grid, panel, 0), new Pane(grid, panel, 1));
  const thinned = DATA.isThinned ? ` There are too many ${DATA.unit} to show each, so an even sample is drawn.` : "";
  const help = `Point at or tap a ${DATA.unit.slice(0, -1)} for its values. Pinch, or click and scroll, to zoom; drag to pan. Keys: + − and arrows, and Enter for the values in the middle.`;
  const caption = make("p", viewer, { className: "caption" });
  listeners.push(() => {
    const spill = state.layers.some((layer) => layer?.isRegion) ? DATA.evidence.spill : "";
    caption.textContent = `${spill} ${help}${thinned}`;
    legends.forEach((legend, side) => fillLegend(legend, state.layers[side]));
    grid.style.setProperty("--columns", state.layers[1] ? 2 : state.section < 0 ? DATA.columns : 1);
    panes.forEach((pane) => pane.refresh());
  });
  document.body.classList.add("is-live");
}
