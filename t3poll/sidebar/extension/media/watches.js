// The chat's watches, and the ways to begin another.

import { find, make, say, send } from "./page.js";

/** @import { State, Watch } from "../protocol" */

const bars = find("div", "watches");
const naming = find("div", "naming");
const pull = find("input", "pull");
const ofBranch = find("button", "watch");
const other = find("button", "watch-other");
let shown = "[]";

/** @param {Watch} watch */
function watchBar({ id, url, label, title, detail, need, canWake }) {
  const onclick = () => send({ type: "unwatch", id });
  const wake = make(
    "button",
    { className: "quiet mend", onclick: () => send({ type: "wake", id }) },
    "Wake the agent now",
  );
  const words = need ? `Needs you: ${need.reason}` : (detail ?? "");
  const [repository, number] = label.split("#");
  const name = [make("span", {}, repository ?? ""), `#${number}`];
  return make(
    "div",
    { className: need ? "watch needy" : "watch" },
    make("span", { className: "roomy" }, "Watching"),
    make("a", { href: url, title: title ? `${title}\n${url}` : url }, ...name),
    make(
      "button",
      { className: "quiet", ariaLabel: `Stop watching ${label}`, onclick },
      "Stop",
      make("span", { className: "roomy" }, " watching"),
    ),
    make("small", { hidden: !words, title: words }, words),
    ...(need ? [canWake ? wake : make("code", { className: "mend" }, need.command)] : []),
  );
}

/** @param {State | undefined} state Without one there is no chat. */
export function showWatches(state) {
  ofBranch.disabled = other.disabled = !state || state.registering;
  ofBranch.textContent = state?.registering ? "Starting to watch…" : "Watch this branch's PR";
  if (!state) return;
  ofBranch.hidden = state.coversBranch && !state.registering;
  other.textContent = ofBranch.hidden ? "Watch another PR…" : "Another PR…";
  if (shown === JSON.stringify(state.watches)) return;
  if (state.watches.length > bars.childElementCount) {
    showNaming(false);
    pull.value = "";
  }
  shown = JSON.stringify(state.watches);
  bars.replaceChildren(...state.watches.map(watchBar));
}

/** @param {boolean} isShown */
function showNaming(isShown) {
  naming.hidden = !isShown;
  other.ariaExpanded = String(isShown);
}

export function askForPull() {
  showNaming(true);
  if (!find("textarea", "prompt").matches(":focus")) pull.focus();
}

function watchNamed() {
  say(find("div", "notice"), "");
  send({ type: "watch", pull: pull.value });
}

ofBranch.onclick = () => say(find("div", "notice"), "");
other.onclick = () => {
  showNaming(Boolean(naming.hidden));
  pull.focus();
};
find("button", "watch-named").onclick = watchNamed;
pull.onkeydown = (event) => {
  if (event.key === "Enter" && !event.repeat) watchNamed();
  if (event.key !== "Escape") return;
  event.stopPropagation(); // It would stop the turn.
  showNaming(false);
  other.focus();
};
