// What a language model was asked for an action, and what it replied.
"use strict";

const unfolded = new Set(); // the titles of the parts that the reader has opened

function textBox(text, className = "") {
  return element("pre", { className, tabIndex: 0 }, text);
}

// A part that stays open, or closed, from one step to the next.
function foldedText(title, text) {
  const summary = element("summary", {}, title);
  const part = element("details", { open: unfolded.has(title) }, summary, textBox(text));
  summary.onclick = () => (part.open ? unfolded.delete(title) : unfolded.add(title));
  return part;
}

function showReplies({ said = [], system }, systemPrompts) {
  const parts = [];
  if (system != null) parts.push(foldedText("The system prompt", systemPrompts[system]));
  said.forEach(({ prompt, reply, refusal }, retry) => {
    const ofTry = retry ? `, try ${retry + 1}` : "";
    parts.push(foldedText(`The prompt${ofTry}`, prompt));
    parts.push(element("h3", {}, `The reply${ofTry}`), textBox(reply || "(empty)", "reply"));
    if (refusal) parts.push(element("p", { className: "refusal" }, `Refused: ${refusal}`));
  });
  byId("said").replaceChildren(...parts);
  byId("said").hidden = !said.length;
}
