// Drives the page that the first argument names in headless Chromium, through the DevTools protocol on a pipe.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const page = process.argv[2];
export const WIDTHS = { desktop: 1280, phone: 360 };
const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27 };

const profile = mkdtempSync(join(tmpdir(), "chromium-"));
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

export async function send(method, params = {}) {
  const id = answers.size + 1;
  const answered = new Promise(resolve => answers.set(id, resolve));
  chromium.stdio[3].write(JSON.stringify({ id, method, params, sessionId: session }) + "\0");
  const { result, error } = await answered;
  assert.equal(error, undefined, method);
  return result;
}

export async function evaluate(expression) {
  const { result, exceptionDetails } = await send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
  assert.equal(exceptionDetails, undefined, expression);
  return result.value;
}

export async function navigate(url) {
  const loaded = new Promise(resolve => (onLoad = resolve));
  await send("Page.navigate", { url });
  await loaded;
}

export async function open(width, scheme, fragment = "") {
  await send("Emulation.setDeviceMetricsOverride", { width, height: 860, deviceScaleFactor: 1, mobile: false });
  await send("Emulation.setEmulatedMedia", { media: "screen", features: [{ name: "prefers-color-scheme", value: scheme }] });
  await navigate("about:blank");
  await navigate(pathToFileURL(page).href + fragment);
}

export async function press(...keys) {
  for (const key of keys) {
    const text = key === "Enter" ? "\r" : key.length === 1 ? key : undefined;
    await send("Input.dispatchKeyEvent", { type: "keyDown", key, text, windowsVirtualKeyCode: KEY_CODES[key] });
    await send("Input.dispatchKeyEvent", { type: "keyUp", key, windowsVirtualKeyCode: KEY_CODES[key] });
  }
}

export const all = selector => `[...document.querySelectorAll(${JSON.stringify(selector)})]`;
export const visible = selector => evaluate(`${all(selector)}.filter(each => each.checkVisibility()).length`);
export const textOf = selector => evaluate(`${all(selector)}[0].textContent`);

// Runs the steps, and fails if the page has had an error, or has asked for any other file.
export async function drive(steps) {
  try {
    const { targetId } = await send("Target.createTarget", { url: "about:blank" });
    session = (await send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    for (const domain of ["Page", "Runtime", "Log", "Network"]) await send(`${domain}.enable`);
    await send("Emulation.setFocusEmulationEnabled", { enabled: true });
    for (const step of steps) await step();
    assert.deepEqual(faults, []);
    console.log("The page works.");
  } finally {
    chromium.kill();
    await once(chromium, "exit");
    rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
  }
}
