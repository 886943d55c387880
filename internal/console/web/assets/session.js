// @ts-check
// The token stays in this origin's storage, which unlike a cookie is not shared with the machine's other ports.

/** Takes the token and the user's name from a link, and leaves neither in the address. */
export function signInByLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token")) return;
  signIn(given.get("token") ?? "", given.get("user") ?? "");
  history.replaceState(null, "", location.pathname + location.search);
}

/**
 * @param {string} token
 * @param {string} user
 */
export function signIn(token, user) {
  localStorage.setItem("token", token.replace(/[^!-~]/g, ""));
  if (user) localStorage.setItem("user", user);
}

export function signOut() {
  localStorage.removeItem("token");
}

/**
 * Is fetch, as the user.
 * @param {string} url
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
export function request(url, options = {}) {
  const headers = {
    Authorization: `Bearer ${localStorage.getItem("token") ?? ""}`,
    "Chute-User": encodeURIComponent(localStorage.getItem("user") ?? ""),
  };
  return fetch(url, { ...options, headers, mode: "same-origin", credentials: "same-origin" });
}

/** Shows the settings that the browser has kept. */
export function applySettings() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  for (const control of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("[data-setting]"))) {
    control.value = localStorage.getItem(control.dataset.setting ?? "") ?? "";
  }
}
