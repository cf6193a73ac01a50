// The buttons on the board and in the tray, by mouse, finger or keyboard.
"use strict";

// Only the first of a run of clicks presses a button. The others would act again, or press whatever
// has appeared under the pointer meanwhile. The browser does the counting.
addEventListener("click", dropRepeatedClick, true);
function dropRepeatedClick(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

// A click that plays.
function deliberate(action) {
  return () => performance.now() - caughtUpAt > READING_TIME && action();
}

// Sends an option's steps so far, for the position that is shown now and no other.
function choose(steps) {
  const { version, lesson } = state;
  return enqueue(async () => {
    if (state.version !== version) return null; // this tab's own last click overtook it
    if (!lesson) return ask("choose", { version, steps });
    return ask("lesson", { number: lesson.number, steps: [...lesson.played, ...steps] });
  });
}

function onSquare(made, [x, y, side]) {
  const area = byId("board").firstChild.viewBox.baseVal;
  made.style.left = percent((x - area.x) / area.width);
  made.style.top = percent((y - area.y) / area.height);
  made.style.width = percent(side / area.width);
  made.style.height = percent(side / area.height);
  return made;
}

function choiceButton(choice) {
  const title = choice.title ?? choice.label;
  const label = choice.role === "pass" ? choice.name.at(-1) : choice.label;
  const made = element("button", { className: choice.role, title }, label ?? "");
  made.dataset.name = choice.name;
  made.onclick = deliberate(() => choose(choice.steps));
  if (choice.svg) made.innerHTML = choice.svg;
  else made.ariaLabel = title;
  if (choice.preview) made.onpointerenter = made.onfocus = () => showBoard(choice.preview);
  return choice.box ? onSquare(made, choice.box) : made;
}

// A square that cannot be chosen says why.
function remarkButton({ name, box, text }) {
  const made = element("button", { className: "remark", title: text, tabIndex: -1 });
  made.dataset.remark = name;
  made.onclick = () => Object.assign(byId("prompt"), { textContent: text, className: "remark" });
  return onSquare(made, box);
}

function showChoices() {
  const having = (...roles) => state.choices.filter(choice => roles.includes(choice.role));
  const [swap] = having("swap");
  const inReadingOrder = ({ box: [x, y] }, { box: [u, v] }) => y - v || x - u;
  const onBoard = state.choices.filter(choice => choice.box).sort(inReadingOrder);
  const passes = having("pass").map(choiceButton);
  byId("squares").replaceChildren(...onBoard.map(choiceButton), ...state.remarks.map(remarkButton));
  byId("poses").replaceChildren(...having("pose").map(choiceButton));
  for (const group of ["squares", "poses"]) makeTabStop(byId(group).querySelector("[data-name]"));
  byId("poses").classList.toggle("few", having("pose").length <= 12);
  byId("words").replaceChildren(...having("word").map(choiceButton));
  byId("passes").replaceChildren(...(passes.length ? ["Pass, taking the", ...passes] : []));
  byId("tray").classList.toggle("posing", having("pose").length > 0);
  byId("tray-title").textContent = having("pose").length ? state.tray : "";
  byId("swap").hidden = !state.has_swaps;
  byId("swap").disabled = !swap;
  byId("swap").onclick = swap && deliberate(() => choose(swap.steps));
  byId("cancel").disabled = !state.chosen.length;
  const preview = having("pose")[0]?.preview;
  if (preview) showBoard(preview);
}

function trayButton(label, action, className = "") {
  byId("words").append(element("button", { className, onclick: deliberate(action) }, label));
}

// After a step the focus goes to the likeliest choice, which is never a pass.
function focusChoices() {
  const places = [".goal, .mover", ".target", ".pose", "#words button", ".setter", "#prompt"];
  const first = places.map(place => document.querySelector(place)).find(Boolean);
  first.focus({ preventScroll: true });
}

// On a phone the tray can be below the screen's edge, when all that is left to do is in it.
function revealTray() {
  const onBoard = state.choices.some(choice => choice.box && choice.role !== "other");
  if (!onBoard && state.phase !== "setup" && byId("offer").querySelector("button")) {
    byId("tray").scrollIntoView({ block: "nearest" });
  }
}

const neighbours = button => [...button.parentElement.querySelectorAll("[data-name]")];

// The board is one stop for Tab, and so are the pictures. The arrow keys move within each.
function makeTabStop(stop) {
  for (const button of stop ? neighbours(stop) : []) button.tabIndex = button === stop ? 0 : -1;
}

// Left and right go through all the choices in reading order, up and down to the nearest.
function moveFocus(from, [right, down]) {
  const all = neighbours(from);
  if (right) return all.at((all.indexOf(from) + right) % all.length).focus();
  const cost = button => {
    const ahead = (button.offsetTop - from.offsetTop) * down;
    return ahead > 1 ? ahead + 2 * Math.abs(button.offsetLeft - from.offsetLeft) : Infinity;
  };
  all.filter(other => cost(other) < Infinity).sort((a, b) => cost(a) - cost(b))[0]?.focus();
}

for (const group of ["squares", "poses"]) {
  byId(group).addEventListener("focusin", e => e.target.dataset.name && makeTabStop(e.target));
}
byId("cancel").onclick = () => choose([]);
document.addEventListener("keydown", event => {
  const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  if (!state || document.querySelector("dialog[open]")) return;
  if (event.key === "Enter" && event.repeat) event.preventDefault(); // a held key plays only once
  if (event.key === "Escape") {
    clearMessages();
    if (state.chosen.length) choose([]);
    else show(state);
  }
  if (event.key in arrows && event.target.matches(":is(#squares, #poses) > *")) {
    event.preventDefault();
    moveFocus(event.target, arrows[event.key]);
  }
});
