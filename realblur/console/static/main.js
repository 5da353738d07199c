// Follows the console's state, and shows the view that the address names.

import { get } from "./api.js";
import { browseTo, showBrowse } from "./browse.js";
import { $, newest, onChange, write } from "./dom.js";
import { showGauges } from "./gauges.js";
import "./keys.js";
import { showMounts } from "./mounts.js";
import { forgetPair, showNoPair, showPair } from "./pair.js";
import { showShoot } from "./shoot.js";
import { signal } from "./signals.js";
import { play } from "./sound.js";
import { showStrip } from "./strip.js";

const POLL_MS = 200;
const PATIENCE_MS = 5000;
const TABS = ["shoot", "browse", "mounts"];

const begin = newest();
let state = null;

const tab = () => TABS.find((name) => location.hash.startsWith(`#${name}`)) ?? "shoot";

function showLatest(page) {
  const last = page?.pairs.at(-1);
  showStrip(page, last?.number, (number) => browseTo(page.scene, number));
  if (last) showPair(last);
  else showNoPair("Each pair appears here as it is judged.");
}

const showTab = onChange((name, _run, shown) => {
  if (name === "shoot") showLatest(shown);
  else if (name === "browse") showBrowse(true);
  else {
    forgetPair();
    showMounts(shown);
  }
});

function show() {
  document.body.dataset.tab = tab();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab()}`;
  if (!state) return;
  showGauges(state);
  showShoot(state);
  showTab(tab(), state.run, tab() === "mounts" ? state.alignment : state.latest);
}

function showContact(problem) {
  if (problem && $("offline").hidden) play("fault");
  $("offline").hidden = !problem;
  write("offline", problem);
  document.body.classList.toggle("offline", Boolean(problem));
}

async function refresh() {
  const isNewest = begin();
  const answer = await get("state", { signal: AbortSignal.timeout(PATIENCE_MS) }).catch((error) => error);
  if (!isNewest()) return;
  showContact(answer instanceof Error ? answer.message : "");
  if (answer instanceof Error) return;
  if (state?.run === answer.run) signal(state.rig, answer.rig);
  state = answer;
  show();
}

function poll() {
  refresh().finally(() => setTimeout(poll, POLL_MS));
}

addEventListener("hashchange", () => {
  if (tab() === "browse" && document.body.dataset.tab === "browse") showBrowse(false);
  show();
});
addEventListener("commanded", refresh);
addEventListener("overruled", () => tab() === "browse" && showBrowse(true));
// A screen that sleeps takes the pedal and the sounds with it. Browsers offer this on loopback only.
addEventListener("click", () => navigator.wakeLock?.request().catch(() => {}));
show();
poll();
