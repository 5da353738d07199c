// Requests to the console. Pictures are fetched too, since an <img> could not send the header.

import { toast } from "./dom.js";
import { play } from "./sound.js";

const headers = {
  "X-Realblur-Token": new URLSearchParams(location.search).get("token") ?? "none",
  "Content-Type": "application/json",
};

async function request(path, options) {
  const response = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
    throw new Error("The console does not answer. Check that it is running, and the network.");
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

export const get = async (path, options) => (await request(path, options)).json();

export const picture = async (path) => createImageBitmap(await (await request(path)).blob());

// Gives whether the console obeyed. The operator sees and hears a refusal.
export async function command(path, body) {
  try {
    const answer = await (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
    if (answer?.fired === false) play("busy");
    return true;
  } catch (error) {
    toast(error.message);
    play("warning");
    return false;
  } finally {
    dispatchEvent(new Event("commanded"));
  }
}
