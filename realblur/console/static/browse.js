// The Browse view. The chosen pair is in the address, as #browse/scene001/3.

import { get } from "./api.js";
import { $, element, newest, onChange, write } from "./dom.js";
import { showNoPair, showPair } from "./pair.js";
import { reveal, showStrip } from "./strip.js";

const begin = newest();
let scenes = [];
let page = null;
let chosen = null;

export function browseTo(scene, number = 1) {
  location.hash = `browse/${scene}/${number}`;
}

export function stepPair(step) {
  if (!page) return;
  const numbers = [page.earlier, ...page.pairs.map((pair) => pair.number), page.later];
  const number = numbers[numbers.indexOf(chosen.number) + step];
  if (number) browseTo(page.scene, number);
}

export function stepScene(step) {
  const other = scenes[scenes.findIndex(({ scene }) => scene === page?.scene) + step];
  if (other) browseTo(other.scene);
}

const drawScenes = onChange((listed) => {
  const count = (verdict, mark, number) => element("span", { className: verdict }, number ? `${mark} ${number}` : "");
  const button = ({ scene, accepted, rejected }) =>
    element(
      "button",
      { value: scene, onclick: () => browseTo(scene) },
      element("span", {}, scene),
      count("rejected", "✕", rejected),
      count("accepted", "✓", accepted),
    );
  const total = (verdict) => listed.reduce((sum, scene) => sum + scene[verdict], 0).toLocaleString("en");
  $("scenes").replaceChildren(...listed.map(button));
  write("totals", `Scenes: ${listed.length} · ${total("accepted")} accepted · ${total("rejected")} rejected`);
});

function draw(instead) {
  drawScenes(scenes);
  for (const button of $("scenes").children) button.ariaCurrent = button.value === page?.scene;
  reveal($("scenes"));
  showStrip(page, chosen?.number, (number) => browseTo(page.scene, number));
  if (chosen) showPair(chosen);
  else showNoPair(instead);
}

// The list of scenes is fetched again only if it `mayHaveChanged`, so that going from pair to pair stays quick.
export async function showBrowse(mayHaveChanged) {
  const isNewest = begin();
  const [, named, number = 1] = location.hash.split("/");
  let found = null;
  let instead = "The dataset has no pairs yet.";
  try {
    if (mayHaveChanged || !scenes.length) scenes = await get("scenes");
    const scene = named ?? scenes.at(-1)?.scene;
    if (scene) found = await get(`scenes/${encodeURIComponent(scene)}?number=${Number(number)}`);
  } catch (error) {
    instead = error.message;
  }
  if (!isNewest() || document.body.dataset.tab !== "browse") return;
  page = found;
  chosen = page?.pairs.find((pair) => pair.number >= number) ?? page?.pairs.at(-1);
  if (chosen) history.replaceState(null, "", `#browse/${chosen.scene}/${chosen.number}`);
  draw(instead);
}
