// The guided lesson. It belongs to this tab alone, and the game waits.
"use strict";

function openLesson(number) {
  return enqueue(() => ask("lesson", { number })).then(() => scrollTo(0, 0));
}

function leaveLesson() {
  return enqueue(() => ask("state"));
}

function showLesson() {
  const { lesson } = state;
  byId("lesson").hidden = !lesson;
  for (const id of ["goal", "analysis", "history"]) byId(id).hidden = Boolean(lesson);
  for (const id of ["new", "save", "load"]) byId(id).disabled = Boolean(lesson);
  if (!lesson) return;

  const { number, count, outcome } = lesson;
  byId("lesson-title").textContent = `${number + 1} of ${count}: ${lesson.title}`;
  byId("lesson-text").textContent = lesson.text;
  byId("lesson-task").textContent = lesson.task;
  byId("lesson-back").disabled = number === 0;
  byId("lesson-skip").disabled = number === count - 1;
  const star = element("i", { className: "star" });
  if (lesson.star) byId("squares").append(onSquare(star, lesson.star));
  if (outcome === "missed") trayButton("Try again", () => openLesson(number), "main");
  if (outcome !== "done") return;
  if (number + 1 < count) trayButton("Next lesson", () => openLesson(number + 1), "main");
  else trayButton("Play a game", () => leaveLesson().then(() => askForNewGame(EASY)), "main");
}

byId("learn").onclick = () => openLesson(0);
byId("lesson-back").onclick = () => openLesson(state.lesson.number - 1);
byId("lesson-skip").onclick = () => openLesson(state.lesson.number + 1);
byId("lesson-leave").onclick = leaveLesson;
