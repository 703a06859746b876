// Drives the flame graph of the scene `cpu` in headless Chromium, and fails on any fault.
// Usage: node flame_graph.mjs PAGE [PICTURE]. With a second path, the script also saves a screenshot there.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { WIDTHS, all, drive, evaluate, open, press, send, textOf, visible } from "./chromium.mjs";

const picture = process.argv[3];
const box = name => `${all("#graph button")}.find(each => each.textContent === ${JSON.stringify(name)})`;
const widthOf = name => evaluate(`${box(name)}.offsetWidth / graph.offsetWidth`);

async function checkShares() {
  await open(WIDTHS.desktop, "light");
  assert.match(await textOf("header p"), /Slow\.Dedupe at Troubles\.cs:\d+/);
  const share = parseFloat(await evaluate(`${box("Slow.Dedupe")}.title`)) / 100;
  assert.ok(share > 0.5 && Math.abs((await widthOf("Slow.Dedupe")) - share) < 0.01, `${share}`);
  if (picture) writeFileSync(picture, Buffer.from((await send("Page.captureScreenshot")).data, "base64"));
}

async function checkSearch() {
  await evaluate("document.getElementById('search').focus()");
  await press(..."DEDUPE");
  assert.equal(await visible(".match"), 1);
  assert.equal(await textOf("#matches"), `Matches have ${(await evaluate(`${box("Slow.Dedupe")}.title`)).split(" ")[0]}`);
}

async function checkZoom() {
  await evaluate(`${box("Slow.Check")}.focus()`);
  await press("Enter");
  assert.ok((await widthOf("Slow.Check")) > 0.99);
  assert.equal(await evaluate(`${box("Slow.Dedupe")} === undefined`), true);
  await press("Escape");
  assert.ok((await widthOf("Slow.Check")) < 0.5);
}

async function checkAllocations() {
  await evaluate("kind.value = 1; kind.onchange()");
  assert.match(await evaluate(`${box("Slow.Report")}.title`), / bytes$/);
}

async function checkPhone() {
  await open(WIDTHS.phone, "dark");
  assert.ok(await evaluate("document.documentElement.scrollWidth <= innerWidth"));
}

await drive([checkShares, checkSearch, checkZoom, checkAllocations, checkPhone]);
