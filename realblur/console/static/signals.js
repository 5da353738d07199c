// Which sound each change of state makes.

import { play } from "./sound.js";

export function signal(before, now) {
  const heard = before.notices.at(-1)?.id ?? 0;
  const kinds = now.notices.filter((notice) => notice.id > heard).map((notice) => notice.kind);
  if (kinds.includes("fault")) play("fault");
  else if (kinds.includes("warning")) play("warning");
  if (before.scene && now.scene > before.scene) play("scene");
  if (now.phase === "shooting" && (before.phase !== "shooting" || now.turn !== before.turn)) play("release");
  const isNewTurn = before.phase !== "ready" || now.turn !== before.turn;
  if (now.phase === "ready" && isNewTurn) play(now.step === "blur" ? "move" : "still");
}
