// Opens one of the report's `replays` over the report. The address names it, so Back closes it.
const viewer = document.getElementById("viewer");

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function followAddress() {
  const { hash } = location;
  const [, number, event] = hash.match(/^#game-(.+?)(?:-event-(\d+))?$/) ?? [];
  const packed = Object.hasOwn(replays.games, number) && replays.games[number];
  const game = packed && (await unpacked(packed));
  if (hash !== location.hash) return;
  viewer.querySelector("iframe")?.remove();
  if (!game) return viewer.close();
  const frame = Object.assign(document.createElement("iframe"), { title: game.about });
  frame.srcdoc = replays.page;
  frame.onload = () => {
    frame.contentWindow.startReplay(game, event && Number(event));
    frame.contentWindow.addEventListener("keydown", e => e.key === "Escape" && viewer.close());
    frame.focus();
  };
  viewer.append(frame);
  if (!viewer.open) viewer.showModal();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-game]");
  if (!button) return;
  const { game, event } = button.dataset;
  const hash = event ? `#game-${game}-event-${event}` : `#game-${game}`;
  if (location.hash === hash) return;
  history.pushState("opened here", "", hash);
  followAddress();
});
// The second half of a double click may land on the button that closes what the first has opened.
viewer.querySelector("button").onclick = click => click.detail < 2;
viewer.onclose = () => {
  viewer.querySelector("iframe")?.remove();
  if (history.state) history.back();
  else history.replaceState(null, "", location.href.split("#")[0]);
};
window.onpopstate = followAddress;
if (location.hash) followAddress();
