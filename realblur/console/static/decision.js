// Overruling a verdict. The dialog keeps to the pair that it was opened for, whatever lands meanwhile.

import { command } from "./api.js";
import { $, toast, write } from "./dom.js";

async function decide({ scene, number, kind }, verdict, note = "") {
  const done = await command(`scenes/${scene}/${number}/overrule`, { verdict, note });
  if (done && kind === "reference") toast("The blur pairs that rest on it are judged again when ingest runs.");
  dispatchEvent(new Event("overruled"));
  return done;
}

function ask(pair, verdict, verb) {
  const draft = `note ${pair.source} ${pair.scene} ${pair.number}`;
  write("decision-title", `${verb} ${pair.scene}, shot ${pair.number}?`);
  write("confirm", verb);
  $("note").value = localStorage.getItem(draft) ?? "";
  $("note").oninput = () => localStorage.setItem(draft, $("note").value);
  $("confirm").onclick = async () => {
    if (await decide(pair, verdict, $("note").value)) localStorage.removeItem(draft);
  };
  $("decision").showModal();
}

export function offerOverrule(pair) {
  const [verdict, verb] = pair.verdict === "accepted" ? ["rejected", "Reject"] : ["accepted", "Accept"];
  write("overrule", `${verb}…`);
  $("overrule").onclick = () => ask(pair, verdict, verb);
  $("undo").hidden = !pair.overrule;
  $("undo").onclick = () => decide(pair, "undo");
}

// With the focus back on the button, a pedal that sends Enter would overrule again.
$("decision").onclose = () => $("overrule").blur();
$("cancel").onclick = () => $("decision").close();
