// Steps through a game. A replay's file has it as `stored`; the play page's server is asked. In a
// report's frame, `stored` is null and the report calls `startReplay`, perhaps with an event.
"use strict";

function startReplay(game, openingEvent) {
  const last = game.frames.length - 1;
  const judged = last > game.first && game.frames.some(frame => frame.chances);
  const moveCursor = judged ? drawGraph(byId("graph"), game, go) : () => {};
  let at = 0;
  let timer = null;
  let noting = null;

  // The slider, the graph and the address all follow `at`. A mistake's `moment` stops one frame
  // short and draws the better choice there, so that the next frame is what was played.
  function go(number, moment) {
    number = Math.max(0, Math.min(last, number));
    const better = moment?.better;
    const played = game.frames[number];
    at = better ? number - 1 : number;
    showFrame(better ?? played);
    byId("line").replaceChildren(...sentence(played.text, played.notation));
    if (better) byId("line").prepend(element("b", {}, `Better: ${better.text}`), " Played: ");
    if (moment) byId("line").append(" ", changeOfChance(moment));
    showReplies(played, game.system_prompts);
    byId("at").value = at;
    byId("count").textContent = `${at} / ${last}`;
    byId("skip").disabled = at >= game.first;
    moveCursor(at);
    game.moments.forEach((each, row) => {
      byId("moments").children[row].firstChild.ariaCurrent = each.frame === number;
    });
    noteInAddress(better ? `#event-${at}` : `#${at}`);
    if (timer && at === last) togglePlay();
  }

  function goToEvent(event) {
    go(event + 1, game.moments.find(moment => moment.frame === event + 1));
  }

  // All of these come from the one frame.
  function showFrame(frame) {
    showBoard(frame.svg.map(index => game.pieces[index]).join("><"));
    showPanel(frame);
    const entry = ({ name, colours }, seat) =>
      element("span", {}, dot(colours[0].colour), `${name} ${percent(frame.chances[seat])}`);
    const doubt = `The judge cannot tell the chances ${at < game.first ? "in the set-up" : "here"}.`;
    byId("legend").replaceChildren(...(frame.chances ? frame.cards.map(entry) : [doubt]));
  }

  // The two points of the graph between which a moment lies.
  function changeOfChance({ frame, seat }) {
    const [before, after] = [frame - 1, frame].map(n => percent(game.frames[n].chances?.[seat]));
    return element("span", { id: "change" }, `The chance to win goes from ${before} to ${after}.`);
  }

  function momentRow(moment) {
    const change = `${moment.kind === "luck" ? "+" : "−"}${(100 * moment.size).toFixed(0)} points`;
    const button = element("button", { className: moment.kind }, SIGNS[moment.kind], " ");
    button.append(moment.text, element("span", { className: "figure" }, change));
    button.onclick = click => {
      if (click.detail > 1) return; // the first half may have scrolled another row here
      go(moment.frame, moment);
      for (const id of ["tools", "board"]) byId(id).scrollIntoView({ block: "nearest" });
    };
    return element("li", {}, button);
  }

  function togglePlay() {
    if (!timer && at === last) go(0);
    timer = timer ? clearInterval(timer) : setInterval(() => go(at + 1), game.pause ?? 800);
    byId("play").textContent = timer ? "Pause" : "Play";
  }

  function noteInAddress(hash) {
    clearTimeout(noting); // browsers limit how often the address may change
    if (window === top) noting = setTimeout(() => history.replaceState(null, "", hash), 100);
  }

  function followAddress() {
    const [, isEvent, number] = location.hash.match(/^#(event-)?(\d+)$/) ?? [];
    if (isEvent) goToEvent(Number(number));
    else if (number) go(Number(number));
    else if (openingEvent != null) goToEvent(openingEvent);
    else go(game.opens_at ?? game.first);
  }

  function followKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    const scrollsText = event.target.closest?.("#said") && Math.abs(step) === Infinity;
    if (!step || scrollsText || event.altKey || event.shiftKey) return;
    event.preventDefault();
    go(at + step);
  }

  for (const id of ["title", "about", "result", "note"]) byId(id).textContent = game[id];
  byId("moments").replaceChildren(...game.moments.map(momentRow));
  byId("review").hidden = !judged && !game.moments.length;
  document.querySelector("aside").hidden = false;
  byId("at").max = last;
  byId("at").oninput = event => go(Number(event.target.value));
  byId("back").onclick = () => go(at - 1);
  byId("next").onclick = () => go(at + 1);
  byId("skip").onclick = () => go(game.first);
  byId("play").onclick = click => {
    if (click.detail < 2) togglePlay();
  };
  document.onkeydown = followKey;
  window.onhashchange = followAddress;
  // After Back, a browser may have put the slider elsewhere.
  window.onpageshow = () => (byId("at").value = at);
  followAddress();
}

addEventListener("DOMContentLoaded", () => {
  if ("stored" in window) return stored && startReplay(stored);
  byId("leave").hidden = false;
  ask("review").then(startReplay, error => (byId("result").textContent = error.message));
});
