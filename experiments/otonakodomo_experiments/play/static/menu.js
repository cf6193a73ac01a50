// Starting, saving and loading games. Nothing replaces a game without a question.
"use strict";

const EASY = ["human", "greedy"];
const MAX_FILE = 2e6; // bytes

// The value of the button that closes a dialog; empty for Escape.
function answerTo(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => (dialog.onclose = () => resolve(dialog.returnValue)));
}

// Whether the server's game may be replaced. If it is in progress, the player is asked.
async function mayReplace() {
  const { begun, over } = state.copy;
  return !begun || over || Boolean(await answerTo(byId("load-dialog")));
}

async function askForNewGame(seats) {
  const menus = [...byId("new-dialog").querySelectorAll("select")];
  menus.forEach((menu, seat) => {
    const agents = state.menu.map(({ name, label, fits }) =>
      element("option", { value: name, disabled: !fits }, label, fits ? "" : " (9x9 only)"),
    );
    const nobody = seat < 2 ? [] : [new Option("Nobody", "")];
    menu.replaceChildren(...nobody, new Option("A person", "human"), ...agents);
    menu.value = seats[seat] ?? "";
    if (menu.selectedIndex < 0) menu.value = "human";
  });
  byId("new-warning").textContent = state.over ? "" : "Start replaces the game in progress.";
  byId("restore").hidden = !state.can_restore;
  const answer = await answerTo(byId("new-dialog"));
  const chosen = menus.map(menu => menu.value).filter(Boolean);
  if (answer === "start") enqueue(() => ask("new", { seats: chosen }));
  if (answer === "restore") enqueue(() => ask("restore"));
}

function save(text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  element("a", { href, download: "dicemond-game.txt" }).click();
}

async function load(file) {
  if (file.size > MAX_FILE) return tell("error", "That file is too large to be a record.", 15);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
  if (!(await mayReplace())) return;
  enqueue(() => ask("load", { text: new TextDecoder(encoding).decode(bytes) }));
}

byId("new").onclick = () => askForNewGame(state.listed);
byId("save").onclick = () => save(state.copy.text);
byId("load").onclick = () => byId("file").click();
byId("file").onchange = async ({ target }) => {
  if (target.files.length) await load(target.files[0]);
  target.value = "";
};
