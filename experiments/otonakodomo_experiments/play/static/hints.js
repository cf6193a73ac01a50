// Hints and the analysis: options in words and on the board, with a button to play them.
"use strict";

let asked = { key: null, answer: null }; // the last analysis, which serves both

function analysis() {
  const body = { version: state.version, agent: byId("adviser").value };
  const key = JSON.stringify(body);
  if (asked.key !== key) asked = { key, answer: ask("analysis", body) };
  return patiently("Thinking…", asked.answer).catch(error => {
    asked.key = null;
    if (error.status !== STALE) complain(error);
  });
}

async function suggest(option, source) {
  const { version } = state;
  if (state.chosen.length) await choose([]);
  if (state.version !== version) return;
  const play = element("button", { id: "play-hint", className: "main" }, "Play it");
  play.onclick = deliberate(() => choose(option.steps));
  play.disabled = !state.choices.length;
  byId("advice").replaceChildren(
    element("h3", {}, source),
    element("p", {}, option.text),
    play,
    " ",
    element("button", { onclick: () => show(state) }, "Put away"),
  );
  showBoard(option.svg);
  setAdvising(true);
  byId("advice").scrollIntoView({ block: "nearest" });
}

function setAdvising(on) {
  byId("advice").hidden = !on;
  byId("tray").classList.toggle("advising", on);
  byId("squares").classList.toggle("previewing", on);
}

async function hint() {
  const { version, lesson } = state;
  if (lesson) {
    const body = { number: lesson.number, steps: lesson.played, hint: true };
    const found = await ask("lesson", body).catch(complain);
    if (!found || state.version !== version) return;
    if (found.lesson.hint) suggest(found.lesson.hint, "One way");
    else tell("notice", "It cannot be done from here. Undo starts this lesson again.", 6);
    return;
  }
  const found = await analysis();
  if (found && state.version === version) suggest(found.options[0], `${found.adviser} suggests`);
}

async function showAnalysis() {
  if (!byId("analysis").open || state.lesson) return;
  const { version, cards } = state;
  const found = await analysis();
  if (!found || state.version !== version) return;
  const figure = chance => element("span", { className: "figure" }, percent(chance));
  const row = (option, rank) => {
    const source = rank ? "Another choice" : `${found.adviser} suggests`;
    const words = element("span", {}, ...(rank ? [] : [element("b", {}, `${source}: `)]));
    words.append(option.text);
    const onclick = () => suggest(option, source);
    return element("li", {}, element("button", { onclick }, words, figure(option.chance)));
  };
  const chanceRow = (chance, seat) =>
    element("li", {}, `Chance to win: ${cards[seat].name}`, figure(chance));
  byId("chances").replaceChildren(...found.chances.map(chanceRow));
  byId("options").replaceChildren(...found.options.map(row));
  byId("note").textContent = found.note ?? "";
}

function showHintTools(moved) {
  const menu = byId("adviser");
  if (state.advisers && (menu.dataset.judge !== state.judge || !menu.length)) {
    menu.replaceChildren(...state.advisers.map(name => new Option(name)));
    menu.value = menu.dataset.judge = state.judge;
  }
  if (moved) for (const list of ["chances", "options"]) byId(list).replaceChildren();
  byId("hint").disabled = !state.choices.length;
  setAdvising(false);
  showAnalysis();
}

byId("hint").onclick = hint;
byId("analysis").ontoggle = byId("adviser").onchange = showAnalysis;
