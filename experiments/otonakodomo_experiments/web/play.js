// Shows what the server sends, and sends back what is clicked. The rules are all on the server.
"use strict";

const byId = id => document.getElementById(id);
let state = null;
let queue = Promise.resolve(); // requests go one at a time
let paused = false;
let timer = null;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function complain(error) {
  byId("error").textContent = error ? error.message : "";
  byId("error").hidden = !error;
}

async function ask(request, body = {}) {
  const response = await fetch("/api/" + request, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

function change(request, body) {
  clearTimeout(timer);
  document.body.dataset.busy = "yes";
  const mine = (queue = queue.then(async () => {
    try {
      state = await ask(request, body);
      complain(null);
      draw();
    } catch (error) {
      complain(error);
      paused ||= request === "advance";
    }
    if (queue !== mine) return;
    delete document.body.dataset.busy;
    if (state) proceed();
  }));
}

function proceed() {
  clearTimeout(timer);
  byId("pause").hidden = !state.agent_to_act;
  byId("pause").textContent = paused ? "Go on" : "Pause";
  if (state.agent_to_act && !paused) {
    timer = setTimeout(change, state.phase === "setup" ? 60 : 500, "advance");
  }
}

function button(choice, picture) {
  const made = element("button", { title: choice.name }, choice.label ?? "");
  made.dataset.name = choice.name;
  made.onclick = () => {
    if (!document.body.dataset.busy) change("step", { action: choice.id, afresh: choice.afresh });
  };
  if (choice.svg) made.innerHTML = choice.svg;
  if (choice.box) {
    const [x, y, side] = choice.box;
    const across = value => (100 * value) / picture.width + "%";
    const down = value => (100 * value) / picture.height + "%";
    Object.assign(made.style, { left: across(x), top: down(y) });
    Object.assign(made.style, { width: across(side), height: down(side) });
    made.className = choice.afresh ? "afresh" : choice.label ? "target" : "";
    made.ariaLabel = choice.name;
  }
  return made;
}

function draw() {
  byId("board").innerHTML = state.svg;
  const picture = byId("board").firstChild.viewBox.baseVal;
  for (const place of ["squares", "poses", "words"]) byId(place).replaceChildren();
  for (const choice of state.choices) {
    byId(choice.box ? "squares" : choice.svg ? "poses" : "words").append(button(choice, picture));
  }
  for (const field of ["prompt", "opening"]) byId(field).textContent = state[field];
  byId("log").textContent = state.log.join("\n");
  byId("seats").replaceChildren(
    ...state.seats.map((name, seat) => element("li", {}, `Player ${seat}: ${name}`)),
  );
  byId("undo").disabled = !state.can_undo;
  if (!byId("adviser").length) fillMenus();
  analyse();
}

function fillMenus() {
  const fill = (menu, names, chosen) =>
    menu.append(...names.map(name => new Option(name || "nobody", name, false, name === chosen)));
  fill(byId("adviser"), state.agents, "search");
  byId("new").querySelectorAll("select").forEach((menu, seat) => {
    fill(menu, [...(seat < 2 ? [] : [""]), "human", ...state.agents], state.seats[seat] ?? "");
  });
}

async function analyse() {
  byId("analysis").hidden = !byId("analyse").checked;
  if (!byId("analyse").checked) return;
  const asked = state;
  const row = (name, chance) =>
    element("li", {}, element("span", {}, name), (100 * chance).toFixed(1) + "%");
  const found = await ask("analysis", { agent: byId("adviser").value }).catch(error => ({
    advice: error.message,
    chances: [],
    options: [],
  }));
  if (asked !== state) return;
  byId("advice").textContent = found.advice;
  byId("chances").replaceChildren(...found.chances.map((c, seat) => row("Player " + seat, c)));
  byId("options").replaceChildren(...found.options.map(o => row(o.name, o.chance)));
}

byId("undo").onclick = () => {
  paused = !state.seats.includes("human");
  change("undo");
};
byId("pause").onclick = () => {
  paused = !paused;
  proceed();
};
byId("analyse").onchange = byId("adviser").onchange = analyse;
byId("new").onsubmit = event => {
  event.preventDefault();
  paused = false;
  const seats = [...event.target.querySelectorAll("select")].map(menu => menu.value);
  change("new", { seats: seats.filter(Boolean) });
};
byId("save").onclick = () =>
  ask("record").then(({ text }) => {
    const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
    element("a", { href, download: "dicemond-game.txt" }).click();
  }, complain);
byId("load").onclick = () => byId("file").click();
byId("file").onchange = async event => {
  const [file] = event.target.files;
  if (!file) return;
  if (file.size > 2e6) return complain(new Error("That file is too large to be a record."));
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
  change("load", { text: new TextDecoder(encoding).decode(bytes) });
  event.target.value = "";
};
change("state");
