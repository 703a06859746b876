const ROW_HEIGHT = 22;
// A box that is narrower than this share of the view is not drawn.
const NARROWEST = 0.001;
// Sums of amounts may differ by this share from rounding alone.
const TOLERANCE = 1e-9;

const { graphs, methods } = JSON.parse(document.getElementById("data").textContent);
const [kind, search, reset, matches, detail, graph] = ["kind", "search", "reset", "matches", "detail", "graph"].map(id =>
  document.getElementById(id),
);
let shown;
let zoomed;

function choose(index) {
  const { boxes, ...rest } = graphs[index];
  const read = ([depth, method, start, amount, line]) => ({ depth, start, amount, line, name: methods[method][0], isOwn: methods[method][1] });
  shown = { ...rest, boxes: boxes.map(read).sort((a, b) => a.start - b.start || a.depth - b.depth) };
  zoom(undefined);
}

function zoom(box) {
  zoomed = box;
  reset.disabled = !box;
  detail.textContent = box ? describe(box) : "";
  draw();
}

function percent(amount) {
  return `${((100 * amount) / shown.total).toFixed(1)}%`;
}

function describe(box) {
  const amount = box.amount.toLocaleString("en", { maximumFractionDigits: box.amount < 10 ? 1 : 0 });
  return `${percent(box.amount)} ${box.name}${box.line ? ` at ${box.line}` : ""}: ${amount} ${shown.unit}`;
}

function isMatch(box) {
  const wanted = search.value.trim().toLowerCase();
  return wanted !== "" && box.name.toLowerCase().includes(wanted);
}

// A match inside another match is counted once.
function matchedAmount() {
  let amount = 0;
  let coveredUntil = 0;
  for (const box of shown.boxes.filter(isMatch)) {
    if (box.start >= coveredUntil - TOLERANCE * shown.total) {
      amount += box.amount;
      coveredUntil = box.start + box.amount;
    }
  }
  return amount;
}

function draw() {
  const view = zoomed ?? { start: 0, amount: shown.total };
  const buttons = [];
  let rows = 0;
  for (const box of shown.boxes) {
    const left = Math.max(0, (box.start - view.start) / view.amount);
    const right = Math.min(1, (box.start + box.amount - view.start) / view.amount);
    if (right - left >= NARROWEST) {
      buttons.push(buttonFor(box, left, right));
      rows = Math.max(rows, box.depth + 1);
    }
  }
  graph.style.height = `${rows * ROW_HEIGHT}px`;
  graph.replaceChildren(...buttons);
  matches.value = search.value.trim() === "" ? "" : `Matches have ${percent(matchedAmount())}`;
}

function buttonFor(box, left, right) {
  const button = document.createElement("button");
  // The type and the method say more in a narrow box than the namespace does.
  button.textContent = box.name.split(".").slice(box.name.includes(".lambda") ? -3 : -2).join(".");
  button.title = describe(box);
  button.classList.toggle("own", box.isOwn);
  button.classList.toggle("match", isMatch(box));
  Object.assign(button.style, { top: `${box.depth * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * (right - left)}%` });
  button.onmouseenter = button.onfocus = () => (detail.textContent = button.title);
  button.onclick = () => {
    zoom(box);
    graph.querySelector(".zoomed").focus();
  };
  button.classList.toggle("zoomed", box === zoomed);
  return button;
}

if (graphs.length === 0) {
  document.getElementById("controls").remove();
  detail.textContent = "The recording has no stacks to draw.";
} else {
  kind.append(...graphs.map(({ name }, index) => new Option(name, index)));
  kind.onchange = () => choose(kind.value);
  search.oninput = draw;
  reset.onclick = () => zoom(undefined);
  document.addEventListener("keydown", event => event.key === "Escape" && zoom(undefined));
  choose(0);
}
