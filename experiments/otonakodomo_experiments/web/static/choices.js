// The buttons on the board and in the tray, by mouse, finger or keyboard.
"use strict";

// A click that plays. The second half of a double click never does, as what lies under the pointer
// has changed by then.
function deliberate(action) {
  return event => {
    if (event.detail < 2 && performance.now() - caughtUpAt > READING_TIME) action();
  };
}

// Sends an option's steps so far, for the position that is shown now and no other.
function choose(steps) {
  const { version, lesson } = state;
  tell("error");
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
  const title = choice.title ?? choice.label ?? choice.name;
  const label = choice.role === "pass" ? choice.name.at(-1) : choice.label;
  const made = element("button", { className: choice.role, title }, label ?? "");
  made.dataset.name = choice.name;
  made.onclick = deliberate(() => choose(choice.steps));
  if (choice.svg) made.innerHTML = choice.svg;
  else made.ariaLabel = title;
  if (choice.preview) made.onpointerenter = made.onfocus = () => showBoard(choice.preview);
  return choice.box ? onSquare(made, choice.box) : made;
}

// A die that cannot be chosen says why.
function remarkButton({ name, box, text }) {
  const made = element("button", { className: "remark", title: text, tabIndex: -1 });
  made.dataset.remark = name;
  made.onclick = () => Object.assign(byId("prompt"), { textContent: text, className: "remark" });
  return onSquare(made, box);
}

function showChoices() {
  const having = (...roles) => state.choices.filter(choice => roles.includes(choice.role));
  const [swap] = having("swap");
  const passes = having("pass").map(choiceButton);
  byId("squares").replaceChildren(
    ...state.choices.filter(choice => choice.box).map(choiceButton),
    ...state.remarks.map(remarkButton),
  );
  byId("poses").replaceChildren(...having("pose").map(choiceButton));
  byId("poses").classList.toggle("few", having("pose").length <= 12);
  byId("words").replaceChildren(...having("word").map(choiceButton));
  byId("passes").replaceChildren(...(passes.length ? ["Pass, taking the", ...passes] : []));
  byId("tray").classList.toggle("posing", having("pose").length > 0);
  byId("tray-title").textContent = having("pose").length ? state.tray : "";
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

// The arrow keys go to the nearest choice in their direction.
function moveFocus(from, [right, down]) {
  const centre = button => {
    const { x, y, width, height } = button.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  const [x, y] = centre(from);
  const cost = button => {
    const [u, v] = centre(button);
    const ahead = (u - x) * right + (v - y) * down;
    return ahead > 1 ? ahead + 2 * Math.abs((u - x) * down + (v - y) * right) : Infinity;
  };
  const others = [...from.parentElement.querySelectorAll("[data-name]")];
  others.filter(other => cost(other) < Infinity).sort((a, b) => cost(a) - cost(b))[0]?.focus();
}

byId("cancel").onclick = () => choose([]);
document.addEventListener("keydown", event => {
  const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  if (!state || document.querySelector("dialog[open]")) return;
  if (event.key === "Enter" && event.repeat) event.preventDefault(); // a held key plays only once
  if (event.key === "Escape") state.chosen.length ? choose([]) : show(state);
  if (event.key in arrows && event.target.matches(":is(#squares, #poses) > *")) {
    event.preventDefault();
    moveFocus(event.target, arrows[event.key]);
  }
});
