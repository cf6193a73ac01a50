// Each player's chance through a game, with its lucky rolls and its mistakes.
"use strict";

const GRAPH = { width: 440, height: 150, left: 42, right: 428, top: 12, bottom: 128 };
const SIGNS = { luck: "★", mistake: "▼" };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Draws the graph into `place`, and returns a function that moves its cursor to a frame.
// A click calls `go` with the frame and, on a mark, its moment.
function drawGraph(place, { chances, first, frames, moments }, go) {
  const { width, height, left, right, top, bottom } = GRAPH;
  const span = chances.length - 1;
  const x = frame => left + ((right - left) * (frame - first)) / span;
  const y = chance => bottom - (bottom - top) * chance;
  const label = (text, x, y, anchor) =>
    shape("text", { x, y, "text-anchor": anchor, fill: "var(--faint)" }, text);
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  svg.ariaLabel = "Each player's chance to win, through the game";

  for (const level of [0, 0.5, 1]) {
    svg.append(shape("path", { d: `M${left} ${y(level)}H${right}`, stroke: "var(--line)" }));
    svg.append(label(`${100 * level}%`, left - 6, y(level) + 4, "end"));
  }
  const starts = [...frames.keys()].filter(
    n => n > first && frames[n].headline !== frames[n - 1].headline,
  );
  svg.append(label("round", left - 6, height - 6, "end"));
  let labelled = -Infinity;
  starts.forEach((frame, round) => {
    if (x(frame) - labelled < 24) return;
    labelled = x(frame);
    svg.append(label(round + 1, x(frame), height - 6, "middle"));
  });
  const stretches = []; // of frames in which the judge can tell, and cannot, by turns
  chances.forEach((row, n) => {
    if (!n || !row !== !chances[n - 1]) stretches.push([]);
    stretches.at(-1).push(first + n);
  });
  const known = ([frame]) => chances[frame - first];
  for (const gap of stretches.filter(stretch => !known(stretch))) {
    const [from, to] = [x(Math.max(first, gap[0] - 1)), Math.min(right, x(gap.at(-1) + 1))];
    const d = `M${from} ${top}H${to}V${bottom}H${from}`;
    svg.append(shape("path", { d, fill: "var(--line)", class: "unknown" }));
    if (to - from > 70) svg.append(label("cannot tell", (from + to) / 2, y(0.5) + 4, "middle"));
  }
  const cursor = shape("path", { d: `M0 ${top - 6}V${bottom + 4}`, stroke: "var(--purple)" });
  svg.append(cursor);

  frames[0].cards.forEach((card, seat) => {
    const stroke = `var(--${card.colours[0].colour})`;
    for (const stretch of stretches.filter(known)) {
      const points = stretch.map(n => `${x(n)},${y(chances[n - first][seat])}`).join(" ");
      svg.append(shape("polyline", { points, stroke, fill: "none", "stroke-width": 2 }));
    }
  });
  for (const moment of moments) {
    const at = { x: x(moment.frame), y: y(chances[moment.frame - first][moment.seat]) + 5 };
    const look = { "text-anchor": "middle", "font-size": 16, fill: "var(--ink)", stroke: "#fff" };
    const mark = shape("text", { ...at, ...look, "paint-order": "stroke", class: moment.kind });
    mark.append(SIGNS[moment.kind], shape("title", {}, moment.text));
    mark.onclick = event => (event.stopPropagation(), go(moment.frame, moment));
    svg.append(mark);
  }
  svg.onclick = event => {
    const box = svg.getBoundingClientRect();
    const across = (((event.clientX - box.x) * width) / box.width - left) / (right - left);
    go(first + Math.round(span * Math.max(0, across)));
  };
  place.replaceChildren(svg);
  return frame => cursor.setAttribute("transform", `translate(${x(Math.max(frame, first))})`);
}
