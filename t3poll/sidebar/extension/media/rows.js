// The rows of the conversation. They are changed in place, so that focus, selection and open rows stay.

import { find, make, send } from "./page.js";

/** @import { ProseRow, Row, ToolRow } from "../protocol" */

const list = find("div", "rows");
/** @type {HTMLElement[]} */ let elements = [];

/** @param {Row[]} rows @param {boolean} reset */
export function showRows(rows, reset) {
  if (reset) {
    elements = [];
    list.replaceChildren();
  }
  for (const row of rows) {
    const element = elements[row.id] ?? list.appendChild(createRow(row));
    elements[row.id] = element;
    if (row.kind === "tool") updateTool(element, row);
    else updateProse(element, row);
  }
  find("p", "welcome").hidden = elements.length > 0;
}

/** @param {Row} row */
function createRow({ kind }) {
  const body = make("div", { className: "body" });
  if (kind === "tool" || kind === "reasoning") {
    const summary = make("summary", {}, kind === "reasoning" ? "Reasoning" : "");
    return make("details", { className: `row ${kind}` }, summary, body);
  }
  const heading = kind === "error" ? [make("div", { className: "label" }, "Error")] : [];
  return make("div", { className: `row ${kind}` }, ...heading, body);
}

/** @param {HTMLElement} element @param {ToolRow} row */
function updateTool(element, row) {
  if (row.isEdit && row.status === "ok") element.toggleAttribute("open", true);
  element.dataset.status = row.status;
  element.firstElementChild?.replaceChildren(
    make("span", { className: "mark", role: "img", ariaLabel: row.status }),
    make("b", {}, row.name),
    make("span", { className: "detail", title: row.detail, innerHTML: row.detailHtml }),
    make("span", { className: "status", ariaHidden: "true" }, row.status === "ok" ? "" : row.status),
    make("small", { hidden: !row.why }, row.why),
  );
  element.lastElementChild?.replaceChildren(
    make("template", { innerHTML: row.inputHtml }).content,
    ...(row.output && row.output !== row.why ? [make("pre", { tabIndex: 0 }, row.output)] : []),
  );
}

/** @param {HTMLElement} element @param {ProseRow} row */
function updateProse(element, { html, pull }) {
  const body = /** @type {HTMLElement} */ (element.lastElementChild);
  const { content } = make("template", { innerHTML: html });
  for (const block of content.querySelectorAll("pre")) {
    const frame = make("div", { className: "code" }, make("button", { className: "copy" }, "Copy"));
    block.replaceWith(frame);
    frame.append(block);
  }
  const onclick = () => send({ type: "watch", pull });
  if (pull) content.append(" ", make("button", { className: "quiet", onclick }, "Watch again"));
  const [old, fresh] = [[...body.childNodes], [...content.childNodes]];
  let same = 0;
  while (old[same]?.isEqualNode(fresh[same] ?? null)) same += 1;
  for (const node of old.slice(same)) node.remove();
  for (const node of fresh.slice(same)) body.append(node);
}

/** @param {Event} event */
function openFile(event) {
  const file =
    event.target instanceof Element && event.target.closest("[data-file]")?.getAttribute("data-file");
  if (!file) return;
  event.preventDefault(); // In a summary, it would open the row too.
  send({ type: "open-file", file });
}

document.addEventListener("click", openFile);
document.addEventListener("keydown", (event) => event.key === "Enter" && openFile(event));
document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement && target.matches(".copy"))) return;
  await navigator.clipboard.writeText(target.nextElementSibling?.textContent ?? "");
  target.textContent = "Copied";
  setTimeout(() => target.replaceChildren("Copy"), 1500);
});
