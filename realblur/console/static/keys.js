// The keyboard, and foot pedals, which pose as one.

import { stepPair, stepScene } from "./browse.js";
import { $ } from "./dom.js";
import { takeTestPair } from "./mounts.js";
import { fire, startOrPause } from "./shoot.js";

const PEDAL_KEYS = [" ", "enter", "pagedown"];
const pedal = (action) => Object.fromEntries(PEDAL_KEYS.map((key) => [key, action]));
const click = (id) => () => $(id).click();

const ACTIONS = {
  shoot: { ...pedal(fire), p: startOrPause, h: click("hands-free"), r: click("redo"), n: click("next") },
  mounts: pedal(takeTestPair),
  browse: {
    arrowleft: () => stepPair(-1),
    arrowright: () => stepPair(1),
    arrowup: () => stepScene(-1),
    arrowdown: () => stepScene(1),
  },
};

function actionFor(event) {
  if ($("decision").open || event.ctrlKey || event.metaKey || event.altKey) return undefined;
  return ACTIONS[document.body.dataset.tab][event.key.toLowerCase()];
}

// The default is stopped, or a pedal would also press whichever button was touched last.
addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
});
for (const type of ["focus", "blur"]) addEventListener(type, () => ($("unfocused").hidden = type === "focus"));
addEventListener("keyup", (event) => actionFor(event) && event.preventDefault());
