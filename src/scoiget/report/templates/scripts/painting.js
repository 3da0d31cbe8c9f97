// Drawing one panel on a canvas. A `view` turns the panel's units into the canvas's: x * scale + left, y * scale + top.

const DIMMED = 0.12;
const MAX_RASTER_PIXELS = 5e6;
const STAIN = { key: "", name: "Stain", labels: [], colors: [] };

// A spot's row of the layer's colors, or -1.
function findCode(layer, spot) {
  const value = layer.values[spot];
  if (layer.labels.length) return value;
  const [low, high] = layer.limits;
  return Number.isNaN(value) ? -1 : Math.round((layer.colors.length - 1) * Math.min(Math.max((value - low) / (high - low), 0), 1));
}

// By the spot's call, which is a row of DATA.groups.
function listOpacities(panel, layer) {
  return DATA.groups.map(({ key }) => {
    const faint = panel.picture && key === "normal" && layer.key === "clone" ? DATA.normalOpacity : 1;
    return (isDimmed([key]) ? (key === "normal" && !panel.picture ? 0.5 : DIMMED) : faint) * (panel.picture ? state.opacity : 1);
  });
}

// Too many spots for dots become pixels, each of which knows its nearest spot.
function buildRaster(panel) {
  const step = Math.max(panel.pitch / 6, Math.sqrt((panel.size[0] * panel.size[1] * DATA.panels.length) / MAX_RASTER_PIXELS));
  const [width, height] = panel.size.map((side) => Math.ceil(side / step));
  const reach = Math.max((panel.reach * panel.pitch) / step, 0.75);
  const spots = new Int32Array(width * height).fill(-1);
  const least = new Float32Array(width * height).fill(reach ** 2);
  for (let spot = 0; spot < panel.x.length; spot++) {
    const x = panel.x[spot] / step - 0.5;
    const y = panel.y[spot] / step - 0.5;
    for (let row = Math.max(Math.ceil(y - reach), 0); row <= y + reach && row < height; row++) {
      for (let column = Math.max(Math.ceil(x - reach), 0); column <= x + reach && column < width; column++) {
        const distance = (column - x) ** 2 + (row - y) ** 2;
        if (distance >= least[row * width + column]) continue;
        least[row * width + column] = distance;
        spots[row * width + column] = spot;
      }
    }
  }
  return { step, width, height, spots };
}

// The spot of a panel at a point, or -1.
function findSpot(panel, x, y) {
  let nearest = -1;
  let least = (panel.isDense ? panel.reach * panel.pitch : 1.5 * panel.radius) ** 2;
  for (let spot = 0; spot < panel.x.length; spot++) {
    const distance = (panel.x[spot] - x) ** 2 + (panel.y[spot] - y) ** 2;
    if (distance < least) [nearest, least] = [spot, distance];
  }
  return nearest;
}

// Returns a function that draws the spots, so that a pan or zoom repeats only that. `isEmpty` says that none has a value.
function prepareSpots(panel, layer) {
  if (layer === STAIN) return () => {};
  const opacities = listOpacities(panel, layer);
  const codes = new Int16Array(panel.x.length).map((_, spot) => findCode(layer, panel.offset + spot));
  const getOpacity = (spot) => {
    const isUncertain = layer.key === "clone" && codes[spot] >= DATA.groups.length && state.clone === "";
    return isUncertain ? (panel.picture ? state.opacity : 1) : opacities[DATA.calls[panel.offset + spot]];
  };
  const draw = (panel.isDense ? preparePixels : prepareDots)(panel, layer, codes, getOpacity);
  return Object.assign(draw, { isEmpty: codes.every((code) => code < 0) });
}

function preparePixels(panel, layer, codes, getOpacity) {
  const { step, width, height, spots } = (panel.raster ??= buildRaster(panel));
  const rgb = layer.colors.map((color) => parseInt(color.slice(5, 7) + color.slice(3, 5) + color.slice(1, 3), 16));
  const colors = new Int32Array(codes.length).map((_, spot) => (codes[spot] < 0 ? 0 : rgb[codes[spot]] | ((255 * getOpacity(spot)) << 24)));
  const pixels = new ImageData(width, height);
  const words = new Int32Array(pixels.data.buffer);
  for (let at = 0; at < words.length; at++) if (spots[at] >= 0) words[at] = colors[spots[at]];
  const grid = new OffscreenCanvas(width, height);
  grid.getContext("2d").putImageData(pixels, 0, 0);
  return (pen, { scale }) => {
    pen.imageSmoothingEnabled = scale * step < 1;
    pen.drawImage(grid, 0, 0, width * step, height * step);
  };
}

function prepareDots(panel, layer, codes, getOpacity) {
  return (pen, { scale, left, top, width, height }) => {
    pen.lineWidth = 0.6 / scale;
    pen.strokeStyle = "#9aa3af";
    const slack = panel.radius * scale;
    codes.forEach((code, spot) => {
      const [x, y] = [panel.x[spot] * scale + left, panel.y[spot] * scale + top];
      if (x < -slack || y < -slack || x > width + slack || y > height + slack) return;
      pen.globalAlpha = getOpacity(spot);
      pen.beginPath();
      pen.arc(panel.x[spot], panel.y[spot], panel.radius, 0, 2 * Math.PI);
      if (code < 0) return pen.stroke();
      pen.fillStyle = layer.colors[code];
      pen.fill();
    });
  };
}

// Each line lies on a dark one, so that it shows over any color, its own too.
function drawOutlines(pen, panel, { scale }) {
  const shown = DATA.groups.filter(({ key }) => key in panel.outlines && !isDimmed([key]));
  pen.lineJoin = "round";
  for (const { key, color } of shown) {
    const path = ((panel.paths ??= {})[key] ??= new Path2D(panel.outlines[key].map((line) => `M${line.join(" ")}`).join("")));
    const width = panel.isDense ? 0.8 : 1.6;
    for (const [style, pixels] of [["#1c2430", width + 1.2], [color, width]]) {
      Object.assign(pen, { strokeStyle: style, lineWidth: pixels / scale });
      pen.stroke(path);
    }
  }
}

function writeOnPaper(pen, text, x, y, room = 0) {
  pen.fillStyle = "rgb(255 255 255 / 88%)";
  pen.fillRect(x - 5, y - 11, room + pen.measureText(text).width + 10, 22);
  pen.fillStyle = "#1c2430";
  pen.fillText(text, x + room, y + 4);
}

// Returns its label.
function drawScaleBar(pen, { isMetric, length: unit }, { scale, width, height }) {
  const room = (Math.min(width / 4, 140) / scale) * unit;
  const power = 10 ** Math.floor(Math.log10(room));
  const length = Number((power * [5, 2, 1].find((step) => step * power <= room * 1.001)).toPrecision(1));
  const label = !isMetric ? `${length} input unit${length === 1 ? "" : "s"}` : length >= 1000 ? `${length / 1000} mm` : `${length} µm`;
  const pixels = (length / unit) * scale;
  writeOnPaper(pen, label, 12, height - 18, pixels + 6);
  pen.fillRect(12, height - 19.5, pixels, 3);
  return label;
}

// Returns what it drew, in words.
function paint(canvas, panel, drawSpots, view) {
  const pen = canvas.getContext("2d");
  const { scale, left, top, width, height } = view;
  Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.save();
  pen.transform(scale, 0, 0, scale, left, top);
  if (panel.picture) pen.drawImage(panel.picture, 0, 0, ...panel.size);
  drawSpots(pen, view);
  pen.globalAlpha = 1;
  if (state.hasOutlines) drawOutlines(pen, panel, view);
  if (panel.pointed >= 0) {
    pen.beginPath();
    pen.arc(panel.x[panel.pointed], panel.y[panel.pointed], Math.max(0.55 * panel.pitch, 4 / scale), 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "#000", lineWidth: 2 / scale }).stroke();
  }
  pen.restore();
  pen.font = "13px system-ui, sans-serif";
  const note = drawSpots.note ?? "";
  if (note) writeOnPaper(pen, note, (width - pen.measureText(note).width) / 2, height / 2);
  return [note, panel.unit && `Scale bar: ${drawScaleBar(pen, panel.unit, view)}`].filter(Boolean).join(". ");
}
