// The picture: a wipe, an overlay or the clipping, fitted or zoomed to pixels.

import { picture } from "./api.js";
import { $, newest, press, write } from "./dom.js";

const MODES = {
  wipe: { views: ["blur", "sharp"], labels: ["Blur", "Sharp"] },
  overlay: { views: ["overlay"], labels: ["Red: sharp", "Cyan: blur"] },
  clipping: { views: ["clipping"], labels: ["Red: blown out", "Blue: black"] },
};
const FIT = 0;
const GRIP_PX = 24;

const canvas = $("picture");
const begin = newest();
let source = null;
let layers = [];
let zoom = FIT;
let centre = { x: 0.5, y: 0.5 };
let dragged = null;

const modeKey = () => (document.body.dataset.tab === "mounts" ? "mounts mode" : "pair mode");
const mode = () => localStorage.getItem(modeKey()) ?? (modeKey() === "mounts mode" ? "overlay" : "wipe");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// Shows the pictures under `path`, or without one the words `instead`. `alongside` runs as they appear.
export async function view(path, instead = "", alongside = () => {}) {
  const isNewest = begin();
  const { views, labels } = MODES[mode()];
  source = [path, instead, alongside];
  let loaded = [];
  try {
    if (path) loaded = await Promise.all(views.map((name) => picture(`${path}/${name}`)));
  } catch (error) {
    instead = error.message;
  }
  if (!isNewest()) return loaded.forEach((layer) => layer.close());
  layers.forEach((layer) => layer.close());
  layers = loaded;
  write("empty", layers.length ? "" : instead);
  write("label-left", layers.length ? labels[0] : "");
  write("label-right", layers.length ? labels[1] : "");
  press($("modes"), mode());
  $("wipe").disabled = layers.length < 2;
  draw();
  alongside();
}

// Where the picture lies on the canvas, in CSS pixels.
function frame() {
  const { clientWidth, clientHeight } = canvas;
  const scale = zoom || Math.min(clientWidth / layers[0].width, clientHeight / layers[0].height);
  const width = layers[0].width * scale;
  const height = layers[0].height * scale;
  const within = (share, seen) => (seen >= 1 ? 0.5 : clamp(share, seen / 2, 1 - seen / 2));
  const x = within(centre.x, clientWidth / width);
  const y = within(centre.y, clientHeight / height);
  const left = Math.round(clientWidth / 2 - x * width);
  const top = Math.round(clientHeight / 2 - y * height);
  const from = Math.max(left, 0);
  const span = Math.min(width, clientWidth);
  return { x, y, left, top, width, height, from, span, split: from + span * $("wipe").valueAsNumber };
}

function draw() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  canvas.classList.toggle("zoomed", zoom !== FIT);
  press($("zooms"), zoom);
  if (!layers.length) return;
  const { left, top, width, height, split } = frame();
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.imageSmoothingEnabled = zoom === FIT;
  pen.imageSmoothingQuality = "high";
  pen.drawImage(layers[0], left, top, width, height);
  if (!layers[1]) return;
  pen.rect(split, 0, canvas.clientWidth, canvas.clientHeight);
  pen.clip();
  pen.drawImage(layers[1], left, top, width, height);
  pen.fillStyle = "#eaa845";
  pen.fillRect(split, top, 2, height);
}

canvas.onpointerdown = (event) => {
  if (!layers.length) return;
  const wipes = zoom === FIT || (layers[1] && Math.abs(event.offsetX - frame().split) < GRIP_PX);
  dragged = { wipes, x: event.offsetX, y: event.offsetY, from: frame() };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = ({ offsetX, offsetY }) => {
  if (!dragged) return;
  const { x, y, width, height, from, span } = dragged.from;
  if (dragged.wipes) $("wipe").value = (offsetX - from) / span;
  else centre = { x: x - (offsetX - dragged.x) / width, y: y - (offsetY - dragged.y) / height };
  draw();
};
canvas.onlostpointercapture = () => (dragged = null);
canvas.ondblclick = ({ offsetX, offsetY }) => {
  if (!layers.length) return;
  const { left, top, width, height } = frame();
  centre = { x: (offsetX - left) / width, y: (offsetY - top) / height };
  zoom = zoom === FIT ? 4 : FIT;
  draw();
};

for (const button of $("modes").children) {
  button.onclick = () => {
    localStorage.setItem(modeKey(), button.value);
    if (source) view(...source);
  };
}
for (const button of $("zooms").children) {
  button.onclick = () => {
    zoom = Number(button.value);
    draw();
  };
}
$("wipe").oninput = draw;
new ResizeObserver(draw).observe(canvas);
