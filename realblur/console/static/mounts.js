// The Mounts view: how far the two cameras are from seeing the same, and how well each is focused.

import { command } from "./api.js";
import { drawLevels } from "./charts.js";
import { $, pixels, term, write } from "./dom.js";
import { play } from "./sound.js";
import { view } from "./viewer.js";

export async function takeTestPair() {
  if ($("test-pair").disabled) return play("busy");
  Object.assign($("test-pair"), { disabled: true, textContent: "Hold still" });
  play("release");
  if (await command("alignment")) play("still");
  Object.assign($("test-pair"), { disabled: false, textContent: "Test pair" });
}

$("test-pair").onclick = takeTestPair;

function offsetTerms({ right_px: right, down_px: down, clockwise_degrees: turn, scale }) {
  return [
    term("Shift across", `${pixels(Math.abs(right))} ${right < 0 ? "left" : "right"}`),
    term("Shift up or down", `${pixels(Math.abs(down))} ${down < 0 ? "up" : "down"}`),
    term(`Rotation, ${turn < 0 ? "anticlockwise" : "clockwise"}`, `${Math.abs(turn).toFixed(2)}°`),
    term("Size", `${(100 * scale).toFixed(2)} %`),
  ];
}

function drawNumbers(alignment) {
  drawLevels(alignment?.levels);
  if (!alignment) {
    write("mounts-hint", "");
    write("mounts-time", "Aim at something far away with fine detail, and hold still.");
    return $("mounts-numbers").replaceChildren();
  }
  const { at, offset, edge_blur_px: edges } = alignment;
  write("mounts-time", `${at} · The sharp camera's picture against the blur camera's. Lower softness is sharper.`);
  write("mounts-hint", offset ? "" : "The pictures do not match. Check the lens caps, the focus and frame.mirrored.");
  $("mounts-numbers").replaceChildren(
    ...(offset ? offsetTerms(offset) : []),
    term("Sharp lens, softness", pixels(edges.sharp, 2)),
    term("Blur lens, softness", pixels(edges.blur, 2)),
  );
}

export function showMounts(alignment) {
  view(alignment && "alignment", "Shoot a test pair to see both cameras overlaid.", () => drawNumbers(alignment));
}
