// Still figures and tables: values under the pointer, one chosen clone, and regions that can be looked up.

function setUpChooser() {
  document.getElementById("chooser")?.removeAttribute("hidden");
  for (const button of document.querySelectorAll("[data-choose]")) {
    button.onclick = () => toggleClone(button.dataset.choose);
    listeners.push(() => button.setAttribute("aria-pressed", button.dataset.choose === state.clone));
  }
  for (const element of document.querySelectorAll("[data-clones]")) {
    listeners.push(() => element.classList.toggle("dim", isDimmed(element.dataset.clones.split(","))));
  }
}

function setUpPlace(element) {
  Object.assign(element, { role: "button", tabIndex: 0, title: "Show its genes and its map" });
  element.onclick = () => lookUp(element.dataset.place, element.dataset.title);
  element.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    element.click();
  };
}

// A figure gets a veil over the boxes of the other clones. A finger can't hover, so a tap only shows the values.
function setUpFigure(figure) {
  const boxes = DATA.boxes[figure.dataset.figure].map(([left, top, right, bottom, tip, clones, place]) => ({ left, top, right, bottom, tip, clones, place }));
  if (boxes.length === 0) return;
  const veil = make("canvas", figure.querySelector(".plate"), { width: 1000, height: 1000 });
  const pen = veil.getContext("2d");
  pen.scale(1000, 1000);
  pen.fillStyle = "rgb(255 255 255 / 80%)";
  listeners.push(() => {
    pen.clearRect(0, 0, 1, 1);
    pen.beginPath();
    for (const box of boxes.filter(({ clones }) => isDimmed(clones))) pen.rect(box.left, box.top, box.right - box.left, box.bottom - box.top);
    pen.fill();
  });
  const listUnder = (event) => {
    const frame = veil.getBoundingClientRect();
    const [x, y] = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
    return boxes.filter((box) => box.left <= x && x <= box.right && box.top <= y && y <= box.bottom);
  };
  veil.onpointermove = (event) => showTip(listUnder(event).findLast((box) => box.tip)?.tip, event.clientX, event.clientY);
  veil.onpointerleave = (event) => event.pointerType === "touch" || showTip();
  veil.onpointerup = (event) => {
    if (event.pointerType === "touch") return veil.onpointermove(event);
    if (event.button !== 0) return;
    const under = listUnder(event);
    const place = under.findLast((box) => box.place)?.place;
    const clone = under.find((box) => box.clones.length === 1)?.clones[0];
    if (place) lookUp(place);
    else if (DATA.clones.length > 1 && DATA.clones.includes(clone)) toggleClone(clone);
  };
}

// Long tables start folded, and unfold for the printer.
function setUpDetails() {
  const all = [...document.querySelectorAll("details")];
  let folded = [];
  all.forEach((details) => (details.open = false));
  addEventListener("beforeprint", () => (folded = all.filter(({ open }) => !open)).forEach((details) => (details.open = true)));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));
}
