// The chat page. It draws what Python sends, and keeps nothing.

import { allowFirst, showCard } from "./card.js";
import { editor, find, listen, make, say, send } from "./page.js";
import { showRows } from "./rows.js";
import { followEnd } from "./scrolling.js";
import { askForPull, showWatches } from "./watches.js";

/** @import { Reply, State } from "../protocol" */

const prompt = find("textarea", "prompt");
const picker = find("select", "provider");
const sendButton = find("button", "send");
const stopButton = find("button", "stop");

/** @type {State | undefined} */ let shown;

/** @param {string} id @param {string | null} text @param {boolean} isAboutSettings */
function showBanner(id, text, isAboutSettings = false) {
  const banner = find("div", id);
  const onclick = () => send({ type: "open-settings" });
  say(banner, text);
  if (isAboutSettings) banner.append(" ", make("button", { className: "quiet", onclick }, "Settings"));
}

/** @param {State} state */
function showState(state) {
  const changed = (/** @type {keyof State} */ key) =>
    JSON.stringify(state[key]) !== JSON.stringify(shown?.[key]);
  if (changed("providers")) {
    const suffixes = { ready: "", missing: " (not found)", disabled: " (turned off)" };
    const options = state.providers.map(({ name, title, state }) =>
      make("option", { value: name, disabled: state !== "ready" }, title + suffixes[state]),
    );
    const why = options.length ? "No agent CLI found" : "Invalid settings";
    picker.replaceChildren(make("option", { value: "", hidden: true }, why), ...options);
  }
  if (changed("problem")) showBanner("problem", state.problem, !state.providers.length);
  if (shown?.working && !state.working) showBanner("notice", "");
  picker.value = (state.providers.length && state.provider) || "";
  picker.disabled = state.begun;
  picker.title = state.begun ? "Start a new chat to change the provider" : "";
  say(find("span", "spent"), state.footer);
  shown = state;
  showControls(state, "");
}

/** @param {State | undefined} state @param {string} outage */
function showControls(state, outage) {
  const isWorking = Boolean(state?.working);
  sendButton.hidden = isWorking;
  sendButton.disabled = !state;
  stopButton.hidden = !isWorking;
  find("p", "working").hidden = !isWorking || Boolean(state?.card);
  find("div", "rows").ariaBusy = String(isWorking); // A screen reader then reads an answer once, when whole.
  find("div", "outage").hidden = !outage;
  find("p", "why").textContent = outage;
  showCard(state?.card);
  showWatches(state);
}

function submit() {
  if (prompt.value.trim() && !sendButton.disabled) send({ type: "ask", text: prompt.value });
}

function keepDraft() {
  send({ type: "draft", text: prompt.value });
}

/** @param {Reply} reply */
function show(reply) {
  switch (reply.type) {
    case "rows":
      if (reply.reset) showBanner("notice", "");
      if (reply.reset) followEnd();
      return showRows(reply.rows, reply.reset);
    case "state":
      return showState(reply);
    case "notice":
      if (reply.offer === "pull") askForPull();
      return showBanner("notice", reply.text, reply.offer === "settings");
    case "draft":
      if (prompt.value && !reply.replaces) return keepDraft();
      prompt.value = reply.text ?? String(editor.getState() ?? ""); // Where 0.1.0 kept it.
      prompt.scrollTop = prompt.scrollHeight;
      return;
    case "accepted":
      // Only now, so that a message that could not be sent is still there.
      if (prompt.value.startsWith(reply.text)) prompt.value = prompt.value.slice(reply.text.length);
      keepDraft();
      followEnd();
      return showBanner("notice", "");
    case "offline":
      return showControls(undefined, reply.text);
    case "down":
      return showControls(undefined, `${reply.text}\nYour conversation is kept.`);
    case "focus":
      showBanner("notice", "");
      return prompt.focus();
  }
}

listen((reply) => {
  const focused = document.hasFocus() ? document.activeElement : null;
  show(reply);
  if (focused && !focused.checkVisibility()) prompt.focus(); // A button goes when it has done its job.
});
sendButton.onclick = submit;
picker.onchange = () => {
  showBanner("notice", "");
  send({ type: "pick", provider: picker.value });
};
prompt.oninput = keepDraft;
prompt.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (event.repeat) return;
  if ((event.ctrlKey || event.metaKey) && !prompt.value) allowFirst();
  else submit();
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && !event.isComposing && !stopButton.hidden) send({ type: "stop" });
};
// When the editor focuses the view. A moment later, so that what was clicked keeps the focus.
window.onfocus = () => setTimeout(() => document.activeElement === document.body && prompt.focus());

if (document.hasFocus()) prompt.focus();
send({ type: "show-chat" });
