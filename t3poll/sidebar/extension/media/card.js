// The question that the chat puts to the user. It never takes the focus, so that typing cannot answer it.

import { find, make, send } from "./page.js";

/** @import { Card } from "../protocol" */

const holder = find("div", "card");

/** @param {Card | null | undefined} card */
export function showCard(card) {
  if (holder.dataset.id === (card?.id ?? "")) return;
  holder.dataset.id = card?.id ?? "";
  if (!card) return holder.replaceChildren();
  const buttons = card.choices.map(({ answer, label, hint }, place) => {
    const onclick = () => send({ type: "answer", id: card.id, answer });
    const title = place ? hint : "Ctrl+Enter or Cmd+Enter, in the empty message box";
    return make("button", { className: place ? "secondary" : "", title, onclick }, label);
  });
  holder.replaceChildren(
    make("div", { className: "line" }, make("b", {}, card.title), make("small", {}, card.facts)),
    make("small", { hidden: !card.why }, card.why),
    make("div", { className: "subject", innerHTML: card.html }),
    make("div", { className: "choices" }, ...buttons),
  );
}

export function allowFirst() {
  holder.querySelector("button")?.click();
}
