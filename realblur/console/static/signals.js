// What each change of state does to catch the operator's attention.

import { toast } from "./dom.js";
import { play } from "./sound.js";

export function signal(before, now) {
  const heard = before.notices.at(-1)?.id ?? 0;
  const news = (kind) => now.notices.filter((notice) => notice.id > heard && notice.kind === kind);
  if (news("fault").length) {
    play("fault");
    scrollTo(0, 0);
  } else if (news("warning").length) {
    play("warning");
    toast(news("warning").map((notice) => notice.text).join("\n"));
  }
  if (before.scene && now.scene > before.scene) play("scene");
  if (now.phase === "shooting" && (before.phase !== "shooting" || now.turn !== before.turn)) play("release");
  const isNewTurn = before.phase !== "ready" || now.turn !== before.turn;
  if (now.phase === "ready" && isNewTurn) play(now.step === "blur" ? "move" : "still");
}
