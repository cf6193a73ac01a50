// What the browser keeps for this page. It outlives the tab and the server.
"use strict";

const kept = (() => {
  const PREFIX = "dicemond.";
  const inMemory = new Map(); // a browser may refuse storage, and things then last until a reload

  return {
    get(name) {
      if (inMemory.has(name)) return inMemory.get(name);
      try {
        return JSON.parse(localStorage.getItem(PREFIX + name));
      } catch {
        return null;
      }
    },
    set(name, value) {
      try {
        localStorage.setItem(PREFIX + name, JSON.stringify(value));
        inMemory.delete(name);
      } catch {
        inMemory.set(name, value);
      }
    },
  };
})();
