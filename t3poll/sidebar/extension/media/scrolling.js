// Keeps the end of the conversation in view, until the user scrolls away from it.

import { find } from "./page.js";

const scroller = find("main", "scroller");
const jump = find("button", "latest");
let isFollowing = true;
let lastTop = 0;

function settle() {
  if (!scroller.clientHeight) return; // The view is hidden.
  if (isFollowing) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  isFollowing ||= scroller.scrollHeight - lastTop - scroller.clientHeight < 4;
  jump.hidden = isFollowing;
}

export function followEnd() {
  isFollowing = true;
  settle();
}

// Rows that arrive and a box that grows also leave the end, but only the user moves up.
scroller.onscroll = () => {
  if (scroller.clientHeight && scroller.scrollTop < lastTop) isFollowing = false;
  settle();
};
// A row that is opened must stay where it is.
scroller.onclick = ({ target }) => {
  if (target instanceof Element && target.closest("summary") && !target.closest("a")) isFollowing = false;
};
jump.onclick = () => {
  followEnd();
  find("textarea", "prompt").focus();
};
const sizes = new ResizeObserver(settle);
sizes.observe(scroller);
sizes.observe(find("div", "content"));
