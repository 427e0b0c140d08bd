// The settings page. Python describes its fields, and checks and stores what is typed.

import { find, listen, make, say, send } from "./page.js";

/** @import { Field, Section } from "../protocol" */

/** @type {Map<string, ReturnType<typeof createField>>} */ const fields = new Map();
/** @type {Map<string, HTMLElement>} */ const statuses = new Map();

/** @param {Field} field @returns {HTMLElement & { disabled: boolean }} */
function createControl({ control, choices }) {
  if (choices)
    return make("select", {}, ...choices.map((value) => make("option", { value }, value || "Unset")));
  if (control === "lines") return make("textarea", { rows: 2, spellcheck: false });
  return make("input", { type: control === "switch" ? "checkbox" : "text", spellcheck: false });
}

/** @param {Field} field */
function createField(field) {
  const control = createControl(field);
  const property = field.control === "switch" ? "checked" : "value";
  const about = make("p", { className: "about", id: `${field.key}.about` });
  const result = make("p", { className: "result", role: "status", hidden: true });
  const label = make("label", { htmlFor: field.key }, field.label);
  let isEdited = false;
  control.id = field.key;
  control.setAttribute("aria-describedby", about.id);
  const tell = (/** @type {"typing" | "save"} */ type) =>
    send({ type, key: field.key, value: Reflect.get(control, property) });
  control.oninput = () => {
    isEdited = true;
    say(result, "");
    tell("typing");
  };
  control.onchange = () => tell("save");
  return {
    element: make("div", { className: `field ${field.control}` }, label, about, control, result),
    /** @param {Field} current */
    update(current) {
      about.textContent = current.about;
      control.disabled = current.locked;
      if (!isEdited) Reflect.set(control, property, current.value);
    },
    /** @param {string | boolean} typed What an earlier page could not save. */
    restore(typed) {
      isEdited = Reflect.set(control, property, typed);
      control.focus();
      tell("save");
    },
    /** @param {string} [error] What was typed then stays, to be mended. */
    answer(error) {
      isEdited = Boolean(error);
      control.ariaInvalid = String(isEdited);
      say(result, error ?? "Saved");
    },
  };
}

/** @param {Section} section */
function showSection({ title, status, fields: described }) {
  if (!statuses.has(title)) {
    const note = make("small");
    const section = make("section", {}, make("h2", {}, title, note));
    for (const field of described) {
      const created = createField(field);
      fields.set(field.key, created);
      section.append(created.element);
    }
    statuses.set(title, note);
    find("div", "sections").append(section);
  }
  statuses.get(title)?.replaceChildren(status);
  for (const field of described) fields.get(field.key)?.update(field);
}

listen((reply) => {
  if (reply.type === "settings") {
    find("code", "path").textContent = reply.path;
    say(find("p", "problem"), reply.problem);
    find("button", "file").hidden = !reply.problem?.includes(reply.path);
    reply.sections.forEach(showSection);
    for (const [key, typed] of Object.entries(reply.refused)) fields.get(key)?.restore(typed);
  }
  if (reply.type === "saved") fields.get(reply.key)?.answer(reply.error);
  if (reply.type === "down") say(find("p", "problem"), reply.text);
});
// `t3poll config` may have changed the file meanwhile.
window.onfocus = () => send({ type: "show-settings" });
send({ type: "show-settings", isNew: true });
