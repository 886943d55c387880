// @ts-check
// Connects clicks, forms and keys to what they do.
import { submit } from "./forms.js";
import { followHistory, load, refresh, visit } from "./pages.js";
import { applySettings, signInByLink, signOut } from "./session.js";

/** @param {string} id */
function openDialog(id) {
  const dialog = document.getElementById(id);
  if (dialog instanceof HTMLDialogElement) dialog.showModal();
}

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const link = target.closest("a[href^='/']");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    visit(link.getAttribute("href") ?? "/", link.hasAttribute("data-stay"));
  } else if (target.matches("[data-open]")) {
    openDialog(target.getAttribute("data-open") ?? "");
  } else if (target.matches("[data-close]")) {
    target.closest("dialog")?.close();
  } else if (target.matches("[data-sign-out]")) {
    signOut();
    load(true);
  }
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  submit(/** @type {HTMLFormElement} */ (event.target), event.submitter);
});

document.addEventListener("change", (event) => {
  const control = /** @type {HTMLInputElement} */ (event.target);
  if (!control.dataset.setting) return;
  localStorage.setItem(control.dataset.setting, control.value);
  applySettings();
});

/** @param {number} step */
function focusRow(step) {
  const rows = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("a.row"))];
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[at < 0 ? 0 : at + step]?.focus();
}

async function focusSearch() {
  if (!document.querySelector("[type=search]")) await visit("/runs");
  /** @type {HTMLElement | null} */ (document.querySelector("[type=search]"))?.focus();
}

/** @type {Record<string, () => void>} */
const keys = { "/": focusSearch, j: () => focusRow(1), k: () => focusRow(-1), "?": () => openDialog("settings") };
let previousKey = "";

document.addEventListener("keydown", (event) => {
  const typing = /** @type {Element} */ (event.target).closest("input, select, textarea, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const section = previousKey === "g" && document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  previousKey = event.key;
  if (section) visit(section.getAttribute("href") ?? "/");
  else if (Object.hasOwn(keys, event.key)) keys[event.key]();
  else return;
  event.preventDefault();
});

document.addEventListener("visibilitychange", refresh);
addEventListener("popstate", followHistory);
addEventListener("hashchange", () => location.hash.includes("token=") && start());

function start() {
  signInByLink();
  applySettings();
  load(true);
}

history.scrollRestoration = "manual";
start();
