// What the play page and replays share. The rules are all in Python, and its text stays text.
"use strict";

const byId = id => document.getElementById(id);
const percent = chance => (chance == null ? "?" : (100 * chance).toFixed(1) + "%");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function dot(colour) {
  const made = element("span", { className: "dot" });
  made.style.background = `var(--${colour})`;
  return made;
}

// A sentence, with its line of the record. Each page that shows one also explains it.
function sentence(text, notation = "") {
  return [text, " ", element("code", {}, notation)];
}

function showBoard(svg) {
  byId("board").innerHTML = svg;
}

function showPanel({ headline, pool, cards }) {
  byId("headline").textContent = headline;
  byId("pool").replaceChildren(
    ...pool.map(face => element("span", { className: "purple", title: "A purple die" }, face)),
  );
  byId("cards").replaceChildren(...cards.map(playerCard));
}

function playerCard({ name, lit, badges, colours }) {
  return element(
    "div",
    { className: lit ? "card lit" : "card" },
    element("b", {}, name),
    ...badges.map(badge => element("span", { className: "badge" }, badge)),
    ...colours.map(({ colour, task }) => element("p", {}, dot(colour), `${colour} ${task}`)),
  );
}

// The server's answer. An error has the response's `status`, unless there was none.
async function ask(request, body = {}) {
  const response = await fetch("/api/" + request, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => {
    const command = `your otonakodomo play command again, with --port ${location.port}`;
    throw new Error(`The game's server has stopped. To go on with this game, run ${command}`);
  });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}
