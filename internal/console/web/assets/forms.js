// @ts-check
// A form searches, downloads, uploads, or posts its values to the API.
import { load, parse, toast, visit } from "./pages.js";
import { request, signIn } from "./session.js";

const api = "/api/v1";

/** @type {WeakSet<HTMLFormElement>} */
const pending = new WeakSet();

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
export async function submit(form, button) {
  if (pending.has(form)) return;
  const action = form.getAttribute("action") ?? "";
  const values = valuesOf(form, button);
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value !== ""));
  pending.add(form);
  document.documentElement.toggleAttribute("data-busy", true);
  report(form, "");
  try {
    if (form.matches("#signin")) await enter(values);
    else if (form.hasAttribute("data-upload")) await upload(form, action, query);
    else if (form.hasAttribute("data-download")) await download(`${api}${action}?${query}`, button?.dataset.name ?? "");
    else if (form.getAttribute("method") === "post") await act(api + action, values);
    else await visit(query.size > 0 ? `${action}?${query}` : action);
    form.closest("dialog")?.close();
  } catch (error) {
    const unanswered = "The daemon did not answer. Look at what has happened before you try again.";
    report(form, error instanceof Refusal ? error.message : unanswered);
  }
  pending.delete(form);
  document.documentElement.removeAttribute("data-busy");
  if (!document.querySelector("[data-still], #signin")) load(false);
}

class Refusal extends Error {}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 * @returns {Record<string, string>}
 */
function valuesOf(form, button) {
  const values = Object.fromEntries([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
  for (const box of /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[type=checkbox]"))) {
    values[box.name] = String(box.checked);
  }
  return values;
}

/**
 * @param {Element} form
 * @param {string} problem
 */
function report(form, problem) {
  const output = form.querySelector("output");
  if (output) output.textContent = problem;
}

/**
 * @param {string} url
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
async function insist(url, options) {
  const response = await request(url, options);
  if (response.ok) return response;
  if (response.status === 401) throw new Refusal("That is not the console's token.");
  throw new Refusal((await response.json()).error);
}

/** @param {Record<string, string>} values */
async function enter(values) {
  signIn(values.token, values.user);
  await insist(`${api}/try`);
  await load(true);
}

/**
 * @param {string} url
 * @param {Record<string, string>} values
 */
async function act(url, values) {
  /** @type {{message: string, location?: string}} */
  const outcome = await (await insist(url, { method: "POST", body: JSON.stringify(values) })).json();
  toast(outcome.message);
  if (outcome.location) await visit(outcome.location);
  else if (document.querySelector("[data-still]")) await load(true);
}

/**
 * @param {HTMLFormElement} form
 * @param {string} url
 * @param {URLSearchParams} query
 */
async function upload(form, url, query) {
  const file = /** @type {HTMLInputElement} */ (form.querySelector("[type=file]")).files?.[0];
  if (!file) return;
  if (file.size > Number(form.dataset.upload)) throw new Refusal("The file is too large for the console. Use: chute try FILE");
  // A browser will not read a file that has been edited since it was chosen.
  await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Refusal("The file has changed since you chose it. Choose it again.")));
  query.set("name", file.name);
  const page = await parse(await insist(`${url}?${query}`, { method: "POST", body: file }));
  document.getElementById("trials")?.replaceWith(page.getElementById("trials") ?? "");
  document.getElementById("trials")?.focus();
}

/**
 * @param {string} url
 * @param {string} name
 */
async function download(url, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await insist(url)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
