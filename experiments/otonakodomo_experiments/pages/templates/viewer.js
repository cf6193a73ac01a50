// Opens one of the report's `replays` over the report. The address names it, so Back closes it.
const viewer = document.getElementById("viewer");

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function followAddress() {
  const { hash } = location;
  const packed = replays.games[hash.match(/^#game-(\d+)$/)?.[1]];
  const game = packed && (await unpacked(packed));
  if (hash !== location.hash) return;
  viewer.querySelector("iframe")?.remove();
  if (!game) return viewer.close();
  const frame = Object.assign(document.createElement("iframe"), { title: game.about });
  frame.srcdoc = replays.page;
  frame.onload = () => {
    frame.contentWindow.startReplay(game);
    frame.contentWindow.addEventListener("keydown", e => e.key === "Escape" && viewer.close());
    frame.focus();
  };
  viewer.append(frame);
  if (!viewer.open) viewer.showModal();
}

for (const button of document.querySelectorAll("[data-game]")) {
  button.onclick = () => {
    if (location.hash === `#game-${button.dataset.game}`) return; // a double click's second half
    history.pushState("opened here", "", `#game-${button.dataset.game}`);
    followAddress();
  };
}
viewer.onclose = () => {
  viewer.querySelector("iframe")?.remove();
  if (history.state) history.back();
  else history.replaceState(null, "", location.href.split("#")[0]);
};
window.onpopstate = followAddress;
if (location.hash) followAddress();
