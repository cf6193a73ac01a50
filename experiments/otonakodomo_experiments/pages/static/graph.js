// Each player's chance through a game, with its lucky rolls and its mistakes.
"use strict";

const GRAPH = { width: 440, height: 150, left: 46, right: 428, top: 12, bottom: 128 };
const SIGNS = { luck: "★", mistake: "▼" };
const MARK_SIZE = 14;
const MOST_GREY = 0.2; // of the width, for all the frames in which the judge cannot tell

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Where each frame lies across the graph. Those without chances are squeezed together.
function placeFrames(frames, first) {
  const isJudged = n => Boolean(frames[n].chances && frames[n - 1].chances);
  const steps = [...frames.keys()].slice(first + 1);
  const judged = steps.filter(isJudged).length;
  const grey = steps.length - judged;
  const squeeze = judged && grey ? Math.min(1, (judged * MOST_GREY) / (1 - MOST_GREY) / grey) : 1;
  const unit = (GRAPH.right - GRAPH.left) / (judged + grey * squeeze);
  const places = Array(first + 1).fill(GRAPH.left);
  for (const n of steps) places.push(places.at(-1) + unit * (isJudged(n) ? 1 : squeeze));
  return places;
}

// The runs of frames in which the judge can tell, and cannot, by turns.
function listStretches(frames, first) {
  const stretches = [];
  for (let n = first; n < frames.length; n++) {
    if (n === first || !frames[n].chances !== !frames[n - 1].chances) stretches.push([]);
    stretches.at(-1).push(n);
  }
  return stretches;
}

// The nearest place to a point at which a mark covers none of those that are `taken`.
function freePlace(point, taken) {
  const reach = [0, -1, 1, -2, 2, -3, 3].map(step => step * MARK_SIZE);
  const apart = (a, b) => Math.max(Math.abs(a.x - b.x), Math.abs(a.y - b.y)) > MARK_SIZE - 0.01;
  const distance = place => Math.hypot(place.x - point.x, place.y - point.y);
  const inside = ({ x, y }) =>
    x >= GRAPH.left && x <= GRAPH.right + 1 && y >= GRAPH.top && y <= GRAPH.bottom;
  const places = reach
    .flatMap(across => reach.map(down => ({ x: point.x + across, y: point.y + down })))
    .filter(place => inside(place) && taken.every(other => apart(place, other)));
  return places.sort((a, b) => distance(a) - distance(b))[0] ?? point;
}

// Draws the graph into `place`, and returns a function that moves its cursor to a frame.
// A click calls `go` with the frame and, on a mark, its moment.
function drawGraph(place, { first, frames, moments }, go) {
  const { width, height, left, right, top, bottom } = GRAPH;
  const xs = placeFrames(frames, first);
  const y = chance => bottom - (bottom - top) * chance;
  const label = (text, x, y, anchor) =>
    shape("text", { x, y, "text-anchor": anchor, fill: "var(--faint)" }, text);
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  svg.ariaLabel = "Each player's chance to win, through the game";

  // The axes
  for (const level of [0, 0.5, 1]) {
    svg.append(shape("path", { d: `M${left} ${y(level)}H${right}`, stroke: "var(--line)" }));
    svg.append(label(`${100 * level}%`, left - 6, y(level) + 4, "end"));
  }
  svg.append(label("round", left - 6, height - 6, "end"));
  const roundStarts = [...frames.keys()].filter(
    n => n > first && frames[n].headline !== frames[n - 1].headline,
  );
  let labelled = -Infinity;
  roundStarts.forEach((frame, round) => {
    if (xs[frame] - labelled < 24) return;
    labelled = xs[frame];
    svg.append(label(round + 1, xs[frame], height - 6, "middle"));
  });

  // The gaps, the cursor and the lines
  const stretches = listStretches(frames, first);
  const known = ([frame]) => frames[frame].chances;
  for (const gap of stretches.filter(stretch => !known(stretch))) {
    const from = xs[gap[0] - 1] ?? left;
    const to = xs[gap.at(-1) + 1] ?? right;
    const d = `M${from} ${top}H${to}V${bottom}H${from}`;
    svg.append(shape("path", { d, fill: "var(--line)", class: "unknown" }));
    if (to - from > 66) svg.append(label("cannot tell", (from + to) / 2, y(0.5) + 4, "middle"));
  }
  const cursor = shape("path", { d: `M0 ${top - 6}V${bottom + 4}`, stroke: "var(--purple)" });
  svg.append(cursor);
  frames[0].cards.forEach((card, seat) => {
    const stroke = `var(--${card.colours[0].colour})`;
    for (const stretch of stretches.filter(known)) {
      const points = stretch.map(n => `${xs[n]},${y(frames[n].chances[seat])}`).join(" ");
      svg.append(shape("polyline", { points, stroke, fill: "none", "stroke-width": 2 }));
    }
  });

  // The marks. One that has had to step aside is tied to its point.
  const taken = [];
  const marks = [];
  for (const moment of moments) {
    const chances = frames[moment.frame].chances;
    if (!chances) continue;
    const point = { x: xs[moment.frame], y: y(chances[moment.seat]) };
    const at = freePlace(point, taken);
    taken.push(at);
    svg.append(shape("path", { d: `M${point.x} ${point.y}L${at.x} ${at.y}`, stroke: "var(--ink)" }));
    const mark = shape("text", { x: at.x, y: at.y + 5, class: `mark ${moment.kind}` });
    mark.append(SIGNS[moment.kind], shape("title", {}, moment.text));
    mark.onclick = event => {
      event.stopPropagation();
      go(moment.frame, moment);
    };
    marks.push(mark);
  }
  svg.append(...marks);

  svg.onclick = event => {
    const box = svg.getBoundingClientRect();
    const across = ((event.clientX - box.x) * width) / box.width;
    const gaps = xs.map(x => Math.abs(x - across));
    go(gaps.lastIndexOf(Math.min(...gaps)));
  };
  place.replaceChildren(svg);
  return frame => cursor.setAttribute("transform", `translate(${xs[frame]})`);
}
