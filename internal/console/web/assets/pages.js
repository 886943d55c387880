// @ts-check
// The server renders each page. This asks for it with the token, and keeps it up to date.
import { morph } from "./morph.js";
import { applySettings, request } from "./session.js";

const refreshMs = 2000;
const soonMs = 300; // for a page that is about to change
const patienceMs = 10_000; // then a page no longer passes for live
const root = document.documentElement;

let loading = new AbortController();
let timer = 0;
let shown = ""; // the address of the page that is there

/**
 * @param {Response} response
 * @returns {Promise<Document>}
 */
export async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/**
 * Goes to a page. With stay, the window is not scrolled.
 * @param {string} url
 * @param {boolean} [stay]
 */
export async function visit(url, stay = false) {
  history.replaceState({ scrollY }, "");
  if (new URL(url, location.href).href !== location.href) history.pushState(stay ? { scrollY } : null, "", url);
  await load(true);
}

/**
 * Shows the page at the present address: afresh, or else by updating what is there.
 * @param {boolean} afresh
 */
export async function load(afresh) {
  clearTimeout(timer);
  loading.abort();
  const { signal } = (loading = new AbortController());
  const url = location.pathname + location.search;
  if (afresh) root.toggleAttribute("data-busy", true);
  try {
    const response = await request(url, { signal: afresh ? signal : AbortSignal.any([signal, AbortSignal.timeout(patienceMs)]) });
    const page = await parse(response);
    // What is being read or typed outlasts an outage.
    const outage = response.status >= 500 && !afresh && url === shown && !document.getElementById("failure") && document.getElementById("main");
    root.toggleAttribute("data-offline", Boolean(outage));
    if (!outage) show(page, afresh || url !== shown);
    shown = url;
  } catch {
    if (signal.aborted) return;
    root.toggleAttribute("data-offline", true);
  }
  root.removeAttribute("data-busy");
  timer = setTimeout(refresh, document.querySelector("[data-soon]") ? soonMs : refreshMs);
}

/** Updates the page, unless nobody sees it or it is one that must hold still. */
export function refresh() {
  const still = document.querySelector("[data-still], #signin") && !root.hasAttribute("data-offline");
  if (!document.hidden && !still && !root.hasAttribute("data-busy")) load(false);
}

/**
 * @param {Document} page
 * @param {boolean} afresh
 */
function show(page, afresh) {
  const [app, fresh] = [document.getElementById("app"), page.getElementById("app")];
  if (!app || !fresh) throw new Error("the answer is not a page of the console");
  document.title = page.title;
  if (!afresh && !page.getElementById("signin")) {
    morph(app, fresh);
    return;
  }
  const first = !shown;
  app.replaceWith(fresh);
  applySettings();
  scrollTo(0, history.state?.scrollY ?? 0);
  const gate = document.getElementById("signin");
  if (gate) {
    gate.hidden = false;
    gate.querySelector("input")?.focus();
  } else if (!first) {
    document.getElementById("main")?.focus({ preventScroll: true });
  }
}

/** Follows the back and forward buttons, but not a link within the page. */
export function followHistory() {
  if (location.pathname + location.search !== shown) load(true);
}

let toastTimer = 0;

/** @param {string} message */
export function toast(message) {
  const place = document.getElementById("toast");
  if (!place) return;
  place.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (place.textContent = ""), 5000);
}
