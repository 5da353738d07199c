// Building the page. Text goes in only as text nodes, so no name or note is ever read as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const term = (name, value) => element("div", {}, element("dt", {}, name), element("dd", {}, value));

export const row = (className, ...cells) => element("tr", { className }, ...cells.map((c) => element("td", {}, c)));

export const pixels = (value, digits = 1) => (value == null ? "–" : `${value.toFixed(digits)} px`);

// Rewriting equal text would make a screen reader say it again.
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export function press(group, value) {
  for (const button of group.children) button.ariaPressed = button.value === String(value);
}

// Wraps `draw` so that it runs only when its arguments differ from the last call's.
export function onChange(draw) {
  let last;
  return (...values) => {
    const now = JSON.stringify(values);
    if (now === last) return;
    last = now;
    draw(...values);
  };
}

// Each call gives a test of whether it is still the newest, so that a slow answer never replaces a later one.
export function newest() {
  let count = 0;
  return () => {
    const mine = ++count;
    return () => mine === count;
  };
}

let toastTimer;

export function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 8000);
}
