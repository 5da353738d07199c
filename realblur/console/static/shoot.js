// The Shoot view: the next step, the scene's progress and the controls.

import { command } from "./api.js";
import { $, element, onChange, write } from "./dom.js";

const CUES = { meter: "Aim", reference: "Hold still", blur: "Move" };
const HEADLINES = {
  idle: "Not shooting",
  checking: "Checking",
  preparing: "Wait",
  judging: "Judging",
  paused: "Paused",
  finished: "Finishing",
};
const PROMPTS = {
  idle: "Start checks the rig, which fires both cameras once.",
  finished: "Ingest is judging the last shots.",
};

let rig;

const isWaiting = () => rig.phase === "idle" || rig.phase === "paused";

export const fire = () => command("rig/fire");
export const startOrPause = () => command(isWaiting() ? "rig/start" : "rig/pause");

$("primary").onclick = () => (isWaiting() ? command("rig/start") : fire());
$("pause").onclick = () => command("rig/pause");
$("redo").onclick = () => command("rig/redo_reference");
$("next").onclick = () => command("rig/next_scene");
$("end").onclick = () => command("rig/stop");
$("hands-free").onclick = () => command("rig/hands_free", { on: !rig.hands_free });
$("iso").onchange = () => {
  command("rig/iso", { iso: $("iso").value });
  $("iso").blur();
};

function primaryLabel() {
  if (rig.phase === "idle") return "Start";
  if (rig.phase === "paused") return rig.faults.length ? "Try again" : "Go on";
  return rig.phase === "ready" && rig.countdown !== null ? `Fires in ${Math.ceil(rig.countdown)}` : "Fire";
}

function showStep({ session, simulated }) {
  const cue = rig.phase === "ready" || rig.phase === "shooting" ? rig.step : "";
  const place = rig.open && rig.scene ? `scene ${rig.scene}, shot ${rig.number}` : "";
  Object.assign($("step").dataset, { cue, phase: rig.phase });
  write("place", [session, simulated && "simulated", place].filter(Boolean).join(" · "));
  write("headline", CUES[cue] ?? HEADLINES[rig.phase]);
  const mend = rig.phase === "paused" && (rig.faults.length ? "Mend the fault, then try again." : "Nothing will fire.");
  write("prompt", mend || (PROMPTS[rig.phase] ?? rig.prompt));
  write("advice", cue === "blur" ? rig.advice : "");
  write("primary", primaryLabel());
  $("primary").disabled = !isWaiting() && rig.phase !== "ready";
}

const drawProgress = onChange(({ wanted, shot, accepted, rejected }, open) => {
  const pending = shot - accepted - rejected;
  const [done, waiting] = $("progress").children;
  done.style.width = `${(100 * accepted) / (wanted || 1)}%`;
  waiting.style.width = `${(100 * pending) / (wanted || 1)}%`;
  $("progress").hidden = !open;
  const others = [pending && `${pending} waiting`, rejected && `${rejected} rejected`].filter(Boolean);
  write("counts", open ? [`${accepted} of ${wanted} accepted`, ...others].join(" · ") : "");
});

const drawIsos = onChange((isos, iso, isAuto) => {
  const auto = new Option(isAuto && iso ? `Auto ISO: ${iso}` : "Auto ISO", "auto");
  $("iso").replaceChildren(auto, ...isos.map((usable) => new Option(`ISO ${usable}`, usable)));
  $("iso").value = isAuto || !iso ? "auto" : iso;
});

const drawNotices = onChange((notices) => {
  const lines = notices.map(({ kind, at, text }) => element("li", { className: kind }, `${at} ${text}`));
  $("notices").replaceChildren(...lines.reverse());
});

export function showShoot(state) {
  rig = state.rig;
  showStep(state);
  drawProgress(rig.progress, rig.open);
  drawIsos(state.isos, rig.iso, rig.auto_iso);
  drawNotices(rig.notices);
  for (const control of $("controls").children) control.disabled = !rig.open;
  $("pause").disabled ||= rig.phase === "paused";
  $("hands-free").ariaPressed = rig.hands_free;
}
