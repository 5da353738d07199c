// A page of a scene's pairs, as a row of thumbnails.

import { picture } from "./api.js";
import { $, element } from "./dom.js";

const MARKS = { accepted: "✓", rejected: "✕", unreadable: "?" };

let tiles = new Map();

// Only thumbnails in sight are fetched.
const sight = new IntersectionObserver((entries) => {
  for (const { target: canvas, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    sight.unobserve(canvas);
    paint(canvas).catch(() => {}); // A pair without pictures keeps a dark tile.
  }
});

async function paint(canvas) {
  const image = await picture(canvas.dataset.path);
  Object.assign(canvas, { width: image.width, height: image.height }).getContext("2d").drawImage(image, 0, 0);
  image.close();
}

function tile({ scene, number, kind, verdict, overruled }) {
  const canvas = element("canvas", {});
  canvas.dataset.path = `scenes/${scene}/${number}/thumbnail`;
  sight.observe(canvas);
  const text = `${MARKS[verdict]}${overruled ? "*" : ""} ${number}${kind === "reference" ? " ref" : ""}`;
  const ariaLabel = `Shot ${number}, ${verdict}`;
  return element("button", { className: verdict, ariaLabel }, canvas, element("span", {}, text));
}

// `choose` is given a pair's number.
export function showStrip(page, chosen, choose) {
  const known = tiles;
  tiles = new Map();
  for (const pair of page?.pairs ?? []) {
    const key = JSON.stringify(pair);
    const button = known.get(key) ?? tile(pair);
    tiles.set(key, Object.assign(button, { ariaCurrent: pair.number === chosen, onclick: () => choose(pair.number) }));
  }
  for (const [key, button] of known) if (!tiles.has(key)) sight.unobserve(button.firstChild);
  const turn = (number, text) => (number ? [element("button", { onclick: () => choose(number) }, text)] : []);
  $("strip").replaceChildren(...turn(page?.earlier, "Earlier"), ...tiles.values(), ...turn(page?.later, "Later"));
  reveal($("strip"));
}

// Scrolls a list to its current item without moving the page.
export function reveal(list) {
  const item = list.querySelector("[aria-current=true]")?.getBoundingClientRect();
  if (!item) return;
  const box = list.getBoundingClientRect();
  const beyond = (start, end) => Math.min(item[start] - box[start], 0) + Math.max(item[end] - box[end], 0);
  list.scrollBy(beyond("left", "right"), beyond("top", "bottom"));
}
