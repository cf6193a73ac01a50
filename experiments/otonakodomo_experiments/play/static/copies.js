// The tab's own copy of the game, which outlives the server and a reload.
"use strict";

const copies = {}; // the last record from each run of the server

// A browser may refuse storage, and the copies then last until a reload.
function withStorage(work) {
  try {
    work(sessionStorage);
  } catch {}
}

// Keeps the game that is shown, and offers the latest from an earlier run.
function keepCopy() {
  const { run, text, begun } = state.copy;
  for (const key in copies) if (key === run || copies[key] === text) delete copies[key];
  const earlier = Object.keys(copies).at(-1);
  if (begun) copies[run] = text;
  withStorage(storage => (storage.copies = JSON.stringify(copies)));

  const forget = () => delete copies[earlier];
  const goOn = () => ask("load", { text: copies[earlier] }).then(view => (forget(), view));
  byId("kept").hidden = !earlier;
  byId("kept-load").onclick = () => enqueue(goOn);
  byId("kept-save").onclick = () => save(copies[earlier]);
  byId("kept-forget").onclick = () => (forget(), keepCopy());
}

withStorage(storage => Object.assign(copies, JSON.parse(storage.copies ?? "{}")));
