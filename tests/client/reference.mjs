// Drives a reference page in headless Chromium, through the DevTools protocol on a pipe, and fails on any fault.
// Usage: node reference.mjs PAGE [FOLDER]. The page is that of the 60 tools in tests/e2e/reference/.
// With a folder, the script checks nothing, and saves screenshots and a print of any page there.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [page, pictures] = process.argv.slice(2);
const WIDTHS = { desktop: 1280, phone: 360 };
const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27 };

const profile = mkdtempSync(join(tmpdir(), "reference-"));
const flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update"];
flags.push("--remote-debugging-pipe", "--host-resolver-rules=MAP * ~NOTFOUND", `--user-data-dir=${profile}`);
if (process.getuid?.() === 0) flags.push("--no-sandbox");
const chromium = spawn("chromium", flags, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });

const answers = new Map();
const faults = [];
let session;
let onLoad;
let unread = "";
chromium.stdio[4].setEncoding("utf8").on("data", chunk => {
  const messages = (unread + chunk).split("\0");
  unread = messages.pop();
  messages.map(message => JSON.parse(message)).forEach(receive);
});

function receive({ id, method, params, ...answer }) {
  answers.get(id)?.(answer);
  if (method === "Page.loadEventFired") onLoad?.();
  const isRequest = method === "Network.requestWillBeSent" && params.type !== "Document";
  const faultEvents = ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening"];
  if (isRequest || faultEvents.includes(method)) faults.push(params);
}

async function send(method, params = {}) {
  const id = answers.size + 1;
  const answered = new Promise(resolve => answers.set(id, resolve));
  chromium.stdio[3].write(JSON.stringify({ id, method, params, sessionId: session }) + "\0");
  const { result, error } = await answered;
  assert.equal(error, undefined, method);
  return result;
}

async function evaluate(expression) {
  const { result, exceptionDetails } = await send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
  assert.equal(exceptionDetails, undefined, expression);
  return result.value;
}

async function navigate(url) {
  const loaded = new Promise(resolve => (onLoad = resolve));
  await send("Page.navigate", { url });
  await loaded;
}

async function open(width, scheme, fragment = "") {
  await send("Emulation.setDeviceMetricsOverride", { width, height: 860, deviceScaleFactor: 1, mobile: false });
  await send("Emulation.setEmulatedMedia", { media: "screen", features: [{ name: "prefers-color-scheme", value: scheme }] });
  await navigate("about:blank");
  await navigate(pathToFileURL(page).href + fragment);
}

async function press(...keys) {
  for (const key of keys) {
    const text = key === "Enter" ? "\r" : key.length === 1 ? key : undefined;
    await send("Input.dispatchKeyEvent", { type: "keyDown", key, text, windowsVirtualKeyCode: KEY_CODES[key] });
    await send("Input.dispatchKeyEvent", { type: "keyUp", key, windowsVirtualKeyCode: KEY_CODES[key] });
  }
}

const all = selector => `[...document.querySelectorAll(${JSON.stringify(selector)})]`;
const visible = selector => evaluate(`${all(selector)}.filter(each => each.checkVisibility()).length`);
const textOf = selector => evaluate(`${all(selector)}[0].textContent`);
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

try {
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  session = (await send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
  for (const domain of ["Page", "Runtime", "Log", "Network"]) await send(`${domain}.enable`);
  await send("Emulation.setFocusEmulationEnabled", { enabled: true });
  const steps = pictures ? [savePictures] : [checkLinks, checkKeyboardAndFilter, checkLooks, checkHostileText, checkWithoutScript];
  for (const step of steps) await step();
  assert.deepEqual(faults, []);
  console.log("The page works.");
} finally {
  chromium.kill();
  await once(chromium, "exit");
  rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
}
