// Drives a reference page in headless Chromium, and fails on any fault.
// Usage: node reference.mjs PAGE [FOLDER]. The page is that of the 60 tools in tests/e2e/reference/.
// With a folder, the script checks nothing, and saves screenshots and a print of any page there.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { WIDTHS, all, drive, evaluate, open, press, send, textOf, visible } from "./chromium.mjs";

const pictures = process.argv[3];

const background = () => evaluate("getComputedStyle(document.body).backgroundColor");
const isTargetInSight = () =>
  evaluate(`(top => top >= 0 && top < innerHeight)(document.querySelector(":target").getBoundingClientRect().top)`);

async function checkLinks() {
  await open(WIDTHS.desktop, "light");
  assert.equal(await visible("article"), 60);
  assert.equal(await visible("nav li a"), 60);
  assert.ok(await evaluate(`${all("[id]")}.every(each => document.getElementById(each.id) === each)`), "an id repeats");
  const strays = await evaluate(`${all("a")}.filter(link => !document.getElementById(decodeURIComponent(link.hash.slice(1)))).length`);
  assert.equal(strays, 0);
  const misled = await evaluate(`${all("nav li a")}.filter(link => {
    link.click();
    return document.querySelector(":target h3 a").textContent !== link.textContent;
  }).length`);
  assert.equal(misled, 0);
  await open(WIDTHS.phone, "light", "#tool-tool_40");
  assert.ok(await isTargetInSight());
}

async function checkKeyboardAndFilter() {
  await open(WIDTHS.desktop, "light");
  await press("Tab");
  assert.equal(await evaluate("document.activeElement.textContent"), "Skip the index");
  await press("Tab", "Tab", "Tab", "Enter");
  assert.equal(await textOf(":target h3 a"), await textOf("nav li a"));

  await press("/", ..."TOOL_4 read-only");
  assert.deepEqual([await visible("article"), await visible("nav li a"), await textOf("output")], [5, 5, "5 of 60"]);
  await press("Enter");
  assert.equal(await evaluate("document.activeElement.id"), "tool-tool_40");
  assert.ok(await isTargetInSight());
  // The page hears of its new fragment a moment later, and would then clear the filter.
  await evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))");
  await press("/", ..."zzz");
  assert.deepEqual([await visible("article"), await visible(".nothing")], [0, 1]);
  await press("Escape");
  assert.deepEqual([await visible("article"), await visible(".nothing")], [60, 0]);

  await press(..."tool_4");
  await evaluate(`new Promise(done => { addEventListener("hashchange", () => done()); location.hash = "tool-tool_12"; })`);
  assert.equal(await visible("article"), 60, "a link to a hidden item clears the filter");
  assert.ok(await isTargetInSight());
}

async function checkLooks() {
  for (const width of [320, ...Object.values(WIDTHS)]) {
    await open(width, "light");
    await evaluate(`document.querySelector("details").open = true`);
    assert.equal(await evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth"), 0, `${width} px`);
  }
  const light = await background();
  await open(WIDTHS.desktop, "dark");
  assert.notEqual(await background(), light);
  await send("Emulation.setEmulatedMedia", { media: "print", features: [{ name: "prefers-color-scheme", value: "dark" }] });
  assert.deepEqual([await background(), await visible("input"), await visible("article")], ["rgb(255, 255, 255)", 0, 60]);
}

async function checkHostileText() {
  await open(WIDTHS.desktop, "light");
  assert.match(await textOf("main"), /<script>window.ran = 1<\/script>/);
  assert.equal(await evaluate("typeof window.ran"), "undefined");
  assert.equal(await evaluate(`${all("script, img, [onerror], a:not([href^='#'])")}.length`), 1);
}

async function checkWithoutScript() {
  await send("Emulation.setScriptExecutionDisabled", { value: true });
  await open(WIDTHS.phone, "light");
  assert.deepEqual([await visible("article"), await visible("nav li a"), await visible("input")], [60, 60, 0]);
}

async function savePictures() {
  await send("Emulation.setScrollbarsHidden", { hidden: true });
  const save = (name, { data }) => writeFileSync(join(pictures, name), data, "base64");
  for (const [name, width] of Object.entries(WIDTHS)) {
    for (const scheme of ["light", "dark"]) {
      await open(width, scheme);
      save(`${name}-${scheme}.png`, await send("Page.captureScreenshot"));
    }
  }
  await send("Emulation.setEmulatedMedia", { media: "" });
  save("print.pdf", await send("Page.printToPDF"));
}

await drive(pictures ? [savePictures] : [checkLinks, checkKeyboardAndFilter, checkLooks, checkHostileText, checkWithoutScript]);
