// What both pages share.

/** @import { PageRequest, Reply } from "../protocol" */

export const editor = acquireVsCodeApi();

/** @param {PageRequest} request */
export function send(request) {
  editor.postMessage(request);
}

/** @param {(reply: Reply) => void} handle */
export function listen(handle) {
  window.addEventListener("message", (event) => event.origin === window.origin && handle(event.data));
  // The second click of a double one would land on whatever button has taken the first one's place.
  document.addEventListener(
    "click",
    (event) =>
      event.detail > 1 &&
      event.target instanceof Element &&
      event.target.closest("button") &&
      event.stopPropagation(),
    { capture: true },
  );
  // A button with `data-send` needs no code of its own.
  document.addEventListener("click", ({ target }) => {
    const type = target instanceof HTMLElement && target.dataset.send;
    if (type) editor.postMessage({ type });
  });
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} id
 */
export function find(tag, id) {
  return /** @type {HTMLElementTagNameMap[Tag]} */ (document.querySelector(`${tag}#${id}`));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {HTMLElement} element @param {string | null | undefined} text Without any, the element is hidden. */
export function say(element, text) {
  element.textContent = text ?? "";
  element.hidden = !text;
}
