// Steps through a game. A replay's file has it as `stored`; the play page's server is asked. In a
// report's frame, `stored` is null and the report calls `startReplay`.
"use strict";

function startReplay(game) {
  const last = game.frames.length - 1;
  const whole = pieces => pieces.map(index => game.pieces[index]).join("><");
  const judged = game.chances.length > 1;
  const moveCursor = judged ? drawGraph(byId("graph"), game, go) : () => {};
  let at = 0;
  let timer = null;
  let noting = null;

  // The slider, the board and the address all follow `at`. A mistake's `moment` stops one frame
  // short and draws the better choice there, so that the next is what was played.
  function go(number, moment) {
    const better = moment?.better;
    number = Math.max(0, Math.min(last, number));
    at = better ? number - 1 : number;
    const frame = game.frames[number];
    showBoard(whole((better ?? frame).svg));
    showPanel(better ? { ...frame, pool: game.frames[at - 1].pool } : frame);
    byId("line").replaceChildren(...sentence(frame.text, frame.notation));
    if (better) byId("line").prepend(element("b", {}, `Better: ${better.text}`), " Played: ");
    byId("said").replaceChildren(...(frame.said ?? []).flatMap(exchange));
    byId("at").value = at;
    byId("count").textContent = `${at} / ${last}`;
    byId("skip").disabled = at >= game.first;
    showChances();
    moveCursor(at);
    game.moments.forEach((each, row) => {
      byId("moments").children[row].firstChild.ariaCurrent = each.frame === number;
    });
    clearTimeout(noting); // browsers limit how often the address may change
    if (window === top) noting = setTimeout(() => history.replaceState(null, "", `#${at}`), 100);
    if (timer && at === last) togglePlay();
  }

  function showChances() {
    const row = game.chances[Math.max(0, at - game.first)];
    const entry = ({ name, colours }, seat) =>
      element("span", {}, dot(colours[0].colour), `${name} ${percent(row[seat])}`);
    const doubt = "The judge cannot tell the chances here.";
    byId("legend").replaceChildren(...(row ? game.frames[0].cards.map(entry) : [doubt]));
  }

  function momentRow(moment) {
    const change = `${moment.kind === "luck" ? "+" : "−"}${(100 * moment.size).toFixed(0)} points`;
    const button = element("button", { className: moment.kind }, SIGNS[moment.kind], " ");
    button.append(moment.text, element("span", { className: "figure" }, change));
    button.onclick = () => {
      go(moment.frame, moment);
      for (const id of ["tools", "board"]) byId(id).scrollIntoView({ block: "nearest" });
    };
    return element("li", {}, button);
  }

  function exchange([prompt, reply, refusal]) {
    const asked = element("details", {}, element("summary", {}, "The prompt"));
    asked.append(element("pre", {}, prompt));
    const verdict = refusal ? `Refused: ${refusal}` : "";
    return [asked, element("pre", {}, reply), element("p", { className: "faint" }, verdict)];
  }

  function togglePlay() {
    if (!timer && at === last) go(0);
    timer = timer ? clearInterval(timer) : setInterval(() => go(at + 1), game.pause ?? 800);
    byId("play").textContent = timer ? "Pause" : "Play";
  }

  function followAddress() {
    const [noted] = location.hash.match(/\d+/) ?? [];
    go(Number(noted ?? game.opens_at ?? game.first));
  }

  for (const id of ["title", "about", "result", "note"]) byId(id).textContent = game[id];
  byId("moments").replaceChildren(...game.moments.map(momentRow));
  byId("review").hidden = !judged;
  document.querySelector("aside").hidden = false;
  byId("at").max = last;
  byId("at").oninput = event => go(Number(event.target.value));
  byId("back").onclick = () => go(at - 1);
  byId("next").onclick = () => go(at + 1);
  byId("skip").onclick = () => go(game.first);
  byId("play").onclick = togglePlay;
  document.onkeydown = event => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    go(at + step);
  };
  window.onhashchange = followAddress;
  window.onpageshow = () => go(at); // after Back, a browser may have put the slider elsewhere
  followAddress();
}

addEventListener("DOMContentLoaded", () => {
  if ("stored" in window) return stored && startReplay(stored);
  byId("leave").hidden = false;
  ask("review").then(startReplay, error => (byId("result").textContent = error.message));
});
