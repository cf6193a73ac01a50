// Keeps this tab in step with the server, and says when it is waiting.
"use strict";

const STALE = 409; // the status of a request for a position that the game has left
const POLL = 1000; // milliseconds, as are the next two
const PATIENCE = 400;
const READING_TIME = 600; // after another tab's move, a click cannot have been meant for it yet

let state = null; // what is shown: the game, or a lesson
let queue = Promise.resolve(); // changes go one at a time
let caughtUpAt = -Infinity;
let offline = false;
let warming = false;
const waiting = new Set();
const timers = {};

// Shows a message of a kind, for `seconds` or until it is replaced.
function tell(kind, text, seconds) {
  Object.assign(byId(kind), { textContent: text ?? "", hidden: !text });
  clearTimeout(timers[kind]);
  if (seconds) timers[kind] = setTimeout(tell, 1000 * seconds, kind);
}

// A message is about what was last done, so it goes when anything else is.
function clearMessages() {
  tell("notice");
  if (!offline) tell("error");
}
document.addEventListener("click", ({ target }) => target.closest("button") && clearMessages(), true);

function complain(error) {
  offline = !error.status;
  const comfort = offline && state ? "This browser has the game, and Save still works. " : "";
  tell("error", comfort + error.message, offline ? 0 : 15);
}

// Waits for work, and says so if it takes long, for as long as the same position is shown.
async function patiently(text, work) {
  const job = { text, version: state?.version };
  const timer = setTimeout(() => {
    waiting.add(job);
    showWork();
  }, PATIENCE);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    waiting.delete(job);
    showWork();
  }
}

function showWork() {
  const job = [...waiting].findLast(({ version }) => version === state?.version);
  const compiling = warming ? "Getting hints ready: the first time, they have to compile." : "";
  tell("working", [job?.text, compiling].filter(Boolean).join(" "));
}

// Runs `job` after the changes before it, and shows the view that it returns, if any.
function enqueue(job) {
  document.body.dataset.busy = "yes";
  const mine = queue.then(async () => {
    await runJob(job).catch(complain);
    if (queue === mine) delete document.body.dataset.busy;
  });
  queue = mine;
  return mine;
}

async function runJob(job) {
  try {
    const view = await patiently("Working…", job());
    if (view) show(view);
  } catch (error) {
    if (error.status !== STALE) throw error;
    show(await catchUp());
    tell("notice", "The game had moved on in another tab, so that was not played.", 5);
  }
}

// A request about the game as this tab will have shown it by then.
function change(request, body = {}) {
  return enqueue(() => ask(request, { version: state.version, ...body }));
}

async function catchUp() {
  const view = await ask("state");
  caughtUpAt = performance.now();
  return view;
}

// Fetches the game if it has changed. Otherwise this tab keeps its half-made choice.
function refresh() {
  return enqueue(async () => {
    if (!state) return addressedView();
    if (state.lesson || (await ask("status")).version === state.version) return null;
    return state.agent_to_act ? ask("state") : catchUp();
  });
}

async function poll() {
  try {
    const status = await ask("status");
    warming = status.warming;
    showWork();
    if (offline) tell("error");
    if (offline || (!state?.lesson && status.version !== state?.version)) await refresh();
    offline = false;
    letAgentPlay();
  } catch (error) {
    complain(error);
  }
  setTimeout(poll, POLL);
}

// An agent thinks outside the queue, so that Undo and Pause never wait for it.
let advancing = false;
async function letAgentPlay() {
  if (advancing || !state?.agent_to_act || state.paused) return;
  const { version, phase, prompt } = state;
  advancing = true;
  await new Promise(resume => setTimeout(resume, phase === "setup" ? 40 : 700));
  try {
    if (state.version === version) await patiently(prompt, ask("advance", { version }));
  } catch (error) {
    if (error.status !== STALE) complain(error);
  }
  await refresh();
  advancing = false;
  if (!offline) letAgentPlay();
}
