// Looking up a gene or region. downstream/lookup.py reads the same queries, and a test holds the two together.

const NUMBER = String.raw`(\d[\d,]*(?:\.\d+)?)(MB|KB|BP)?`;
const POSITIONS = new RegExp(String.raw`^(?:CHR)?(\w+):${NUMBER}(?:-${NUMBER})?$`);
const BANDS = /^(?:CHR)?(\w+?)(?:([PQ])([\d.]*)(?:-([PQ]?)([\d.]+))?)?$/;
const BASES = { MB: 1e6, KB: 1e3 };
const WHOLE_BP = 2 ** 31 - 1;
const MAX_GENES_SHOWN = 40;

const loadIndex = once(() => readJson(DATA.index));
const loadEvidence = once(() => Promise.all([readArray(DATA.evidence.log2), readArray(DATA.evidence.rows)]));
const overlaps = (row, place) => row.chromosome === place.chromosome && row.start <= place.end && row.end >= place.start;
const spellSpan = ({ chromosome, start, end }) => `${chromosome}: ${(start / 1e6).toFixed(1)} to ${(end / 1e6).toFixed(1)} Mb`;
const spellSigned = (value) => (value > 0 ? "+" : "") + value.toFixed(2);
const sum = (rows, getValue) => rows.reduce((total, row) => total + getValue(row), 0);

function readRegion(text, { genes, bands }) {
  const positions = POSITIONS.exec(text);
  const match = positions ?? BANDS.exec(text);
  const chromosome = `chr${match?.[1]}`;
  if (!genes.chromosome.includes(chromosome)) return null;
  if (positions) {
    const ends = [[match[2], match[3] ?? match[5]], [match[4] ?? match[2], match[5] ?? match[3]]];
    const bases = ends.map(([number, unit]) => Math.round(number.replaceAll(",", "") * (BASES[unit] ?? 1)));
    return { chromosome, start: Math.min(...bases), end: Math.max(...bases) };
  }
  if (!match[2]) return { chromosome, start: 1, end: WHOLE_BP };
  const names = [match[2] + match[3], (match[4] || match[2]) + (match[5] ?? match[3])];
  const found = names.map((name) => bands.filter((row) => row.chromosome === chromosome && row.band.startsWith(name.toLowerCase())));
  if (found.some((rows) => rows.length === 0)) return null;
  return { chromosome, start: Math.min(...found.flat().map(({ start }) => start)), end: Math.max(...found.flat().map(({ end }) => end)) };
}

async function findPlace(query) {
  const index = await loadIndex();
  const { genes, aliases, reasons } = index;
  const text = query.replace(/\s/g, "").toUpperCase().replaceAll("–", "-");
  const region = readRegion(text, index);
  if (region) return { name: query.trim(), ...region };
  let row = genes.symbol.findIndex((symbol, at) => symbol.toUpperCase() === text || genes.gene_id[at] === text);
  if (row < 0) row = genes.symbol.indexOf(aliases[text]);
  if (row < 0) return null;
  return { name: genes.symbol[row], chromosome: genes.chromosome[row], start: genes.start[row], end: genes.start[row], isGene: true, reason: reasons[genes.status[row]] };
}

// The log2 ratio of the columns that touch a place, or nothing if none does.
async function buildRegionLayer(place) {
  const { columns = [], step, colors, isCalled } = DATA.evidence || {};
  const touched = columns.filter((column) => overlaps(column, place));
  if (touched.length === 0) return null;
  const [log2, rows] = await loadEvidence();
  const ratios = new Float32Array(log2.length / columns.length);
  const total = sum(touched, ({ weight }) => weight);
  for (const column of touched) {
    const first = columns.indexOf(column) * ratios.length;
    for (let row = 0; row < ratios.length; row++) ratios[row] += (2 ** (step * log2[first + row]) * column.weight) / total;
  }
  const means = ratios.map(Math.log2);
  const limit = Math.max(1, Math.round(means.slice().sort()[Math.floor(0.98 * (means.length - 1))]));
  const name = `${place.name}: ${isCalled ? "called " : ""}log2 ratio of ${sum(touched, (column) => column.n_genes).toLocaleString("en")} genes`;
  const values = new Float32Array(rows.length).map((_, spot) => means[rows[spot]]);
  return { name, place: place.name, isRegion: true, labels: [], colors, limits: [-limit, limit], values };
}

function addTable(parent, headings, rows) {
  const table = make("table", make("div", parent, { className: "scroll" }));
  const head = table.createTHead().insertRow();
  headings.forEach((heading) => make("th", head, { textContent: heading, align: "left" }));
  const body = table.createTBody();
  for (const texts of rows) {
    const row = body.insertRow();
    texts.forEach((text) => make("td", row, { textContent: text }));
  }
  labelCells(table);
  return body;
}

function addCalls(box, levels) {
  const rows = levels.map((level) => {
    const isEvent = level.type !== "neutral";
    const confidence = isEvent ? (Math.floor(100 * level.confidence) / 100).toFixed(2) + (level.confidence < DATA.sure ? " unsure" : "") : "–";
    const call = isEvent ? level.type[0].toUpperCase() + level.type.slice(1) : "No change";
    return [`Clone ${level.clone}`, call, level.copies < 0 ? "unknown" : level.copies, spellSigned(level.log2), confidence, spellSpan(level)];
  });
  const body = addTable(box, ["Clone", "Call", "Copies", "log2", "Confidence", "Segment"], rows);
  levels.forEach((level, at) => (body.rows[at].cells[1].style.color = DATA.eventColors[level.type] ?? ""));
}

// A section's mean counts each clone by its spots there, and each level by the length that it shares with the place.
function addSections(box, levels, place) {
  const rows = DATA.sections.map((name, section) => {
    const getSpots = (clone) => DATA.groups.find(({ key }) => key === clone).spots[section];
    const weigh = (level) => getSpots(level.clone) * (1 + Math.min(level.end, place.end) - Math.max(level.start, place.start));
    const average = (key) => sum(levels, (level) => weigh(level) * level[key]) / sum(levels, weigh);
    const present = DATA.clones.filter(getSpots).map((clone) => `${clone}: ${getSpots(clone).toLocaleString("en")}`);
    if (present.length === 0) return [name, "None", "–", "–"];
    return [name, present.join(", "), levels.some(({ copies }) => copies < 0) ? "unknown" : average("copies").toFixed(1), spellSigned(average("log2"))];
  });
  addTable(box, ["Section", `Tumor ${DATA.unit}, by clone`, "Mean copies", "Mean log2"], rows);
}

function addGenes(box, { genes, drivers: known }, place) {
  const names = genes.symbol.filter((_, at) => genes.status[at] === 0 && overlaps({ chromosome: genes.chromosome[at], start: genes.start[at], end: genes.start[at] }, place));
  if (names.length === 0) return make("p", box, { textContent: "No assessed gene starts here." });
  const drivers = known.filter((name) => names.includes(name));
  if (drivers.length) make("p", box, { textContent: `Assessed cancer genes: ${drivers.join(", ")}` });
  const details = make("details", box, { open: names.length <= MAX_GENES_SHOWN });
  make("summary", details, { textContent: `${names.length.toLocaleString("en")} assessed gene${names.length > 1 ? "s" : ""}` });
  make("p", details, { textContent: names.join(", ") });
}

async function lookUp(query, title) {
  const [index, place] = [await loadIndex(), await findPlace(query)];
  if (place && title) place.name = title;
  const layer = place && (await buildRegionLayer(place));
  const box = Object.assign(document.getElementById("found"), { hidden: false });
  const say = (text) => make("p", box, { textContent: text });
  const clearMap = () => state.layers?.[0].isRegion && showLayer(0, DATA.layers[0]);
  box.replaceChildren();
  make("button", box, { textContent: "Close", onclick: () => ((box.hidden = true), clearMap()) });
  make("h3", box, { textContent: place?.name ?? query });
  if (place) {
    const levels = index.levels.filter((level) => overlaps(level, place));
    if (place.end < WHOLE_BP) say(place.isGene ? `${place.chromosome}: ${(place.start / 1e6).toFixed(2)} Mb` : spellSpan(place));
    if (place.reason) say(`${place.name} itself was not assessed: ${place.reason}.${levels.length ? " These are the calls of the segment around it." : ""}`);
    if (levels.length) addCalls(box, levels);
    else if (DATA.verdict === "no_cnv" && (place.isGene ? !place.reason : layer)) say("No copy-number change was detected, here or elsewhere.");
    else if (DATA.verdict !== "inconclusive") say("No segment covers it, so it has no call. That is not the same as unchanged.");
    else if (!place.reason) say("The run was inconclusive, so nothing was assessed.");
    if (levels.length && DATA.neutral) say(DATA.neutral);
    if (levels.length && DATA.sections.length > 1) addSections(box, levels, place);
    if (!place.isGene && DATA.verdict !== "inconclusive") addGenes(box, index, place);
    if (layer && !DATA.evidence.isCalled) say(`The map shows the counts there against ${DATA.evidence.baseline}, ${DATA.panels[0].unit ? "pooled with six neighbors, " : ""}with no call in them.`);
  } else {
    say("No such gene or region was found. Try a gene such as MYC, bands such as 8q or 17q12, or positions such as chr8:120-130Mb.");
  }
  await (layer ? showLayer(0, layer) : clearMap());
  showTip();
  document.getElementById("maps").scrollIntoView();
}

function setUpLookup() {
  const form = document.createElement("form");
  document.querySelector("nav .links").after(form);
  const input = make("input", form, { type: "search", id: "query", size: 32, ariaLabel: "Look up a gene or region", spellcheck: false });
  input.placeholder = "Look up MYC, 17q12, chr8:120-130Mb";
  form.onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) lookUp(input.value);
  };
}
