// The scripts add to a page that reads without them. Their data comes from viewer.py.
// Names are the user's text, so they only ever go into textContent.

let DATA;
const state = { clone: "" };
const listeners = [];

function update(changes) {
  Object.assign(state, changes);
  listeners.forEach((listener) => listener());
}

function make(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function once(create) {
  let value;
  return () => (value ??= create());
}

function readBytes(name) {
  const text = atob(document.getElementById(`parcel-${name}`).dataset.content);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes]);
}

const inflate = (name) => new Response(readBytes(name).stream().pipeThrough(new DecompressionStream("deflate")));
const readJson = (name) => inflate(name).json();

async function readArray({ parcel, kind }) {
  const Type = globalThis[`${kind}Array`];
  const planes = new Uint8Array(await inflate(parcel).arrayBuffer());
  const [width, count] = [Type.BYTES_PER_ELEMENT, planes.length / Type.BYTES_PER_ELEMENT];
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let at = 0; at < count; at++) bytes[at * width + plane] = planes[plane * count + at];
  }
  return new Type(bytes.buffer);
}

const isDimmed = (clones) => state.clone !== "" && clones.length > 0 && !clones.includes(state.clone);
const toggleClone = (clone) => update({ clone: clone === state.clone ? "" : clone });

// Shows `text` beside a point of the window, or hides the tip if there is none.
function showTip(text, x = 0, y = 0) {
  const tip = document.getElementById("tip") ?? make("div", document.body, { id: "tip", role: "status" });
  Object.assign(tip, { textContent: text ?? "", hidden: !text });
  if (!text) return;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(x + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${y + 22 + tip.offsetHeight < innerHeight ? y + 14 : Math.max(0, y - 14 - tip.offsetHeight)}px`;
}

// Lets a narrow screen show each row as a card, with every value under its heading.
function labelCells(table) {
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
  table.classList.add("cards");
}
