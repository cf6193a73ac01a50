// The guided lesson. It belongs to this tab alone, and the game waits. The address names it.
"use strict";

function openLesson(number) {
  return enqueue(() => ask("lesson", { number }));
}

function leaveLesson() {
  return enqueue(() => ask("state"));
}

// The lesson in the address, or else the game.
function addressedView() {
  const number = location.hash.match(/^#lesson-(\d+)$/)?.[1] - 1;
  return number >= 0 ? ask("lesson", { number }).catch(() => ask("state")) : ask("state");
}

// Learn goes on where it was left. After the last lesson it starts again.
function noteProgress({ number, count, outcome }) {
  kept.set("lesson", outcome === "done" ? (number + 1) % count : number);
}

// The star lies within its square, and lets clicks through: to a choice, or else to a reminder.
function showStar({ star: box, star_on_die, task }) {
  const place = byId("squares");
  const onDie = star_on_die || state.choices.some(choice => choice.preview);
  const under = state.choices.find(choice => `${choice.box}` === `${box}`);
  const text = state.phase === "die" ? `This die cannot get there. ${task}` : `Not yet. ${task}`;
  if (under) place.querySelector(`[data-name=${under.name}]`).classList.add("starred");
  else if (!onDie) place.append(remarkButton({ name: "star", box, text }));
  place.append(onSquare(element("i", { className: onDie ? "star on-die" : "star" }), box));
}

function showLesson() {
  const { lesson } = state;
  const hash = lesson ? `#lesson-${lesson.number + 1}` : "";
  if (location.hash !== hash) history.replaceState(null, "", location.pathname + hash);
  byId("lesson").hidden = !lesson;
  document.body.classList.toggle("learning", Boolean(lesson));
  for (const id of ["goal", "analysis", "history"]) byId(id).hidden = Boolean(lesson);
  for (const id of ["new", "load"]) byId(id).disabled = Boolean(lesson);
  if (!lesson) return;

  const { number, count, outcome } = lesson;
  noteProgress(lesson);
  byId("lesson-title").textContent = `${number + 1} of ${count}: ${lesson.title}`;
  byId("lesson-text").textContent = lesson.text;
  byId("lesson-task").textContent = lesson.task;
  byId("lesson-back").disabled = number === 0;
  byId("lesson-skip").disabled = number === count - 1;
  if (lesson.star) showStar(lesson);
  if (outcome === "missed") trayButton("Try again", () => openLesson(number), "main");
  if (outcome !== "done") return;
  if (number + 1 < count) trayButton("Next lesson", () => openLesson(number + 1), "main");
  else trayButton("Play a game", () => leaveLesson().then(() => askForNewGame(EASY)), "main");
}

byId("learn").onclick = () => openLesson(kept.get("lesson") ?? 0);
byId("lesson-back").onclick = () => openLesson(state.lesson.number - 1);
byId("lesson-skip").onclick = () => openLesson(state.lesson.number + 1);
byId("lesson-leave").onclick = leaveLesson;
window.onhashchange = () => enqueue(addressedView);
