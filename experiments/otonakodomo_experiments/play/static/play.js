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
  keepCopy();
  showHintTools(view.version !== old?.version);
  showWork();
  if (view.game !== old?.game) clearMessages();
  if (view.notice && view.notice !== old?.notice) tell("notice", view.notice, 15);
  const lost = !focused.isConnected || focused.matches(":disabled, body, #prompt, #advice *");
  if (old && lost) focusChoices();
  if (view.lesson && view.game !== old?.game) scrollTo(0, 0);
  if (old || view.lesson) revealTray();
  letAgentPlay();
}

function showWords() {
  const newestFirst = (events, words) => events.map(e => element("li", {}, ...words(e))).reverse();
  const className = state.over || state.lesson?.outcome ? "result" : "";
  Object.assign(byId("prompt"), { textContent: state.prompt, className });
  byId("recent").replaceChildren(...newestFirst(state.recent, e => [e.text]));
  byId("story").replaceChildren(...newestFirst(state.story, e => sentence(e.text, e.notation)));
  byId("opening").textContent = `${state.opening} ${state.notice}`;
  byId("goal").replaceChildren(...withBold(state.goal));
  byId("rules").replaceChildren(...state.rules.map(text => element("p", {}, ...withBold(text))));
}

function withBold(text) {
  return text.split("**").map((part, index) => (index % 2 ? element("b", {}, part) : part));
}

function showTools() {
  byId("undo").disabled = !state.can_undo;
  byId("redo").disabled = !state.can_redo;
  byId("pause").disabled = !state.agent_to_act;
  byId("pause").textContent = state.paused ? "Go on" : "Pause";
  if (state.lesson) return;
  if (state.phase === "setup" && state.choices.length) {
    const { version } = state;
    trayButton("Quick set-up", () => change("quick_setup", { version }), "main");
  }
  if (state.over) {
    trayButton("Review this game", () => location.assign("replay.html"), "main");
    trayButton("Play again", () => askForNewGame(state.listed));
  }
}

byId("undo").onclick = () => {
  if (state.lesson) openLesson(state.lesson.number);
  else if (state.chosen.length) choose([]);
  else change("undo", state.agent_to_act ? { version: undefined } : {}); // it may just have played
};
byId("redo").onclick = () => change("redo");
byId("pause").onclick = () => {
  const paused = !state.paused;
  enqueue(() => ask("pause", { paused }));
};
poll();
