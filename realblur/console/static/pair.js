// One pair: its verdict, reasons and measures.

import { get } from "./api.js";
import { drawLevels, drawShake } from "./charts.js";
import { offerOverrule } from "./decision.js";
import { $, element, newest, pixels, row, term, write } from "./dom.js";
import { view } from "./viewer.js";

const begin = newest();

export function showNoPair(instead) {
  begin();
  view(null, instead, () => drawFacts(null));
}

export async function showPair({ scene, number }) {
  const isNewest = begin();
  const path = `scenes/${scene}/${number}`;
  try {
    const pair = await get(path);
    // Verdict and picture change together, so that neither is ever seen beside another pair's.
    if (isNewest()) view(pair.levels && path, pair.no_pictures, () => drawFacts(pair));
  } catch (error) {
    if (isNewest()) showNoPair(error.message);
  }
}

export const forgetPair = () => void begin();

function drawFacts(pair) {
  for (const id of ["pair", "measures", "checks"]) $(id).hidden = !pair;
  drawLevels(pair?.levels);
  if (!pair) return;
  write("pair-name", `${pair.scene} · shot ${pair.number} · ${pair.kind} pair`);
  Object.assign($("verdict"), { textContent: pair.verdict, className: pair.verdict });
  $("reasons").replaceChildren(...pair.reasons.map((reason) => element("li", {}, reason)));
  const accepted = pair.overrule?.verdict === "accepted";
  write("overruled", accepted ? ["The operator accepted it", pair.overrule.note].filter(Boolean).join(": ") : "");
  offerOverrule(pair);
  drawShake(pair.shake_path);
  $("sizes").replaceChildren(
    term("Blur", pixels(pair.blur_px)),
    term("Smear", pixels(pair.smear_px)),
    term("Misalignment", pixels(pair.error_px, 2)),
  );
  $("check-rows").replaceChildren(
    ...Object.entries(pair.exposures).map(([role, { shutter, iso }]) => row(role, role, `${shutter} s`, `ISO ${iso}`)),
    ...pair.checks.map(({ name, value, limit, passed }) =>
      row(passed ? "" : "bad", name, value ?? "–", limit === null ? "" : `limit ${limit}`),
    ),
  );
}
