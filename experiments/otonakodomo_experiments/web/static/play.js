// Shows each view that the server sends.
"use strict";

function show(view) {
  const old = state;
  const focused = document.activeElement;
  state = view;
  for (const part of document.querySelectorAll("[inert]")) part.inert = false;
  showBoard(view.svg);
  showPanel(view);
  showWords();
  showChoices();
  showTools();
  showLesson();
  showHintTools(view.version !== old?.version);
  if (view.notice && view.notice !== old?.notice) tell("notice", view.notice, 15);
  const lost = !focused.isConnected || focused.matches(":disabled, body, #prompt, #advice *");
  if (old && lost) focusChoices();
  if (old) revealTray();
  letAgentPlay();
}

function showWords() {
  const items = events => events.map(e => element("li", {}, ...sentence(e.text, e.notation)));
  const className = state.over || state.lesson?.outcome ? "result" : "";
  Object.assign(byId("prompt"), { textContent: state.prompt, className });
  byId("recent").replaceChildren(...items(state.recent));
  byId("story").replaceChildren(...items(state.story).reverse());
  byId("opening").textContent = `${state.opening} ${state.notice}`;
}

function showTools() {
  byId("undo").disabled = !state.can_undo;
  byId("pause").disabled = !state.agent_to_act;
  byId("pause").textContent = state.paused ? "Go on" : "Pause";
  if (state.lesson) return;
  if (state.phase === "setup" && state.choices.length) {
    const { version } = state;
    trayButton("Quick set-up", () => change("quick_setup", { version }), "main");
  }
  if (state.over) {
    trayButton("Review this game", () => location.assign("replay.html"), "main");
    trayButton("Play again", () => askForNewGame(state.seats));
  }
}

byId("undo").onclick = () => {
  if (state.lesson) openLesson(state.lesson.number);
  else if (state.chosen.length) choose([]);
  else change("undo", state.agent_to_act ? { version: undefined } : {}); // it may just have played
};
byId("pause").onclick = () => {
  const paused = !state.paused;
  enqueue(() => ask("pause", { paused }));
};
poll();
