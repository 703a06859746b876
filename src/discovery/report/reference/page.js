const box = document.querySelector("input");
const index = document.querySelector("nav details");
const links = [...document.querySelectorAll("nav li a")];
// The index and the page have the items in the same order.
const items = [...document.querySelectorAll("article")].map((card, position) => {
  const parts = [...card.children].filter(part => part.tagName !== "H4");
  return { card, link: links[position], text: parts.map(part => part.textContent).join(" ").toLowerCase() };
});

function filter() {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const { card, link, text } of items) {
    card.hidden = link.parentElement.hidden = !words.every(word => text.includes(word));
  }
  for (const group of document.querySelectorAll("section, .group")) {
    group.hidden = words.length > 0 && !group.querySelector("article:not([hidden]), .group li:not([hidden])");
  }
  const shown = items.filter(({ card }) => !card.hidden).length;
  document.querySelector("output").value = words.length ? `${shown} of ${items.length}` : "";
  document.querySelector(".nothing").hidden = shown > 0 || words.length === 0;
}

function clear() {
  box.value = "";
  filter();
}

// Marks the linked item in the index, and shows it even if the filter has hidden it.
function followLink() {
  const target = document.querySelector(":target");
  for (const { card, link } of items) link.ariaCurrent = card === target ? "location" : null;
  if (target?.hidden) {
    clear();
    target.scrollIntoView();
  }
}

box.addEventListener("input", () => {
  filter();
  // After scrolling down a long page, the first matches would lie above the window.
  const main = document.querySelector("main");
  if (main.getBoundingClientRect().top < 0) main.scrollIntoView();
});
box.addEventListener("keydown", event => {
  if (event.key === "Escape") clear();
  if (event.key === "Enter") items.find(({ card }) => !card.hidden)?.link.click();
});
addEventListener("keydown", event => {
  if (event.key !== "/" || event.target === box || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  box.focus();
});
addEventListener("hashchange", followLink);

// On a phone the index starts closed, so that the first item is in sight.
const wide = matchMedia("(min-width: 56rem)");
const fitIndex = () => (index.open = wide.matches);
wide.addEventListener("change", () => wide.matches && fitIndex());
addEventListener("beforeprint", () => (index.open = true));
addEventListener("afterprint", fitIndex);

document.querySelector(".filter").hidden = false;
fitIndex();
followLink();
