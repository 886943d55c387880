// @ts-check

/**
 * Makes a node like a fresh one. What has not changed is not touched, so focus, selections,
 * open dialogs and what was typed all stay. An element with data-keep is left as it is.
 * @param {Node} old
 * @param {Node} fresh
 */
export function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

/**
 * An input named "id" hides its form's own property of that name.
 * @param {Node} node
 * @returns {string | null}
 */
function idOf(node) {
  return node instanceof Element ? node.getAttribute("id") : null;
}

/**
 * Never moves a node, as that would close a dialog.
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map(idOf));
  const rest = [...old.childNodes];
  for (const node of [...fresh.childNodes]) {
    const id = idOf(node);
    const twin = id ? rest.findIndex((other) => idOf(other) === id) : 0;
    for (const passed of rest.splice(0, Math.max(twin, 0))) passed.remove();
    while (rest.length > 0 && idOf(rest[0]) && !wanted.has(idOf(rest[0]))) rest.shift()?.remove();
    if (rest[0]?.nodeName === node.nodeName && idOf(rest[0]) === id) {
      morph(rest[0], node);
      rest.shift();
    } else {
      old.insertBefore(node, rest[0] ?? null);
    }
  }
  for (const left of rest) left.remove();
}
