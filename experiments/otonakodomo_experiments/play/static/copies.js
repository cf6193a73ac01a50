// The browser's copy of the last game from each run of the server. A later run offers it.
"use strict";

const MOST_COPIES = 20;

// The oldest first. Other tabs change them too, so they are read afresh each time.
const readCopies = () => kept.get("games") ?? [];

// Keeps the game that is shown. Once that has begun, finished games from before are let go.
function keepCopy() {
  const current = state.copy;
  const copies = readCopies().filter(({ run, text }) => run !== current.run && text !== current.text);
  const wanted = current.begun ? [...copies.filter(copy => !copy.over), current] : copies;
  kept.set("games", wanted.slice(-MOST_COPIES));
  offerCopy();
}

function offerCopy() {
  const earlier = readCopies().findLast(({ run }) => run !== state.copy.run);
  byId("kept").hidden = !earlier;
  if (!earlier) return;
  byId("kept-about").textContent = `${earlier.players} (${earlier.state})`;
  byId("kept-load").onclick = () => goOnWith(earlier);
  byId("kept-save").onclick = () => save(earlier.text);
  byId("kept-forget").onclick = () => {
    forget(earlier);
    offerCopy();
  };
}

function forget(copy) {
  kept.set("games", readCopies().filter(({ run }) => run !== copy.run));
}

async function goOnWith(copy) {
  if (!(await mayReplace())) return;
  enqueue(async () => {
    const view = await ask("load", { text: copy.text });
    forget(copy);
    return view;
  });
}

addEventListener("storage", () => state && offerCopy());
