// Choosing a game, its options, a seat and the opponents.

import { ask, byId, capital, el, fill, showTrouble, signed } from "./common.js";

const PERSON = "";

export async function openLobby() {
  const { games } = await ask("offers");
  let chosen = games.find((game) => game.id === localStorage.game) ?? games[0];
  const valueOf = (input) => (input.type === "checkbox" ? input.checked : input.type === "number" && input.value ? +input.value : input.value);
  const options = () => Object.fromEntries([...byId("options").querySelectorAll("[name]")].map((input) => [input.name, valueOf(input)]));
  const seats = () => [...byId("seats").querySelectorAll("select")];

  function drawSeats() {
    const before = seats().map((select) => select.value);
    const count = Math.min(Math.max(+options().players || chosen.players, 1), 6);
    fill(byId("seats"), Array.from({ length: count }, (_, seat) => {
      const wanted = before[seat] ?? (seat ? chosen.agents[0].id : PERSON);
      const choices = [{ id: PERSON, label: "You" }, ...chosen.agents];
      return el("label", {}, `Seat ${seat}`, el("select", { onchange: (event) => seatPerson(event.target) },
        choices.map(({ id, label }) => el("option", { value: id, selected: id === wanted }, label))));
    }), el("p.quiet", {}, "With an agent in every seat, you watch."));
    seatPerson(null);
  }

  function seatPerson(changed) {
    for (const select of changed?.value === PERSON ? seats() : []) {
      if (select !== changed && select.value === PERSON) select.value = chosen.agents[0].id;
    }
    byId("begin").textContent = seats().some((select) => select.value === PERSON) ? "Sit down" : "Watch";
  }

  function choose(game) {
    chosen = game;
    localStorage.game = game.id;
    byId("more").hidden = !game.options.length;
    fill(byId("options"), game.options.map(optionField));
    fill(byId("seats"));
    drawSeats();
  }

  fill(byId("games"), games.map((game) => el("label.offer", {},
    el("input", { type: "radio", name: "game", value: game.id, checked: game === chosen, onchange: () => choose(game) }),
    el("b", {}, game.title), el("span", {}, game.about))));
  byId("options").onchange = drawSeats;
  byId("new-game").onsubmit = async (event) => {
    event.preventDefault();
    const agents = seats().map((select) => select.value);
    const seat = agents.includes(PERSON) ? agents.indexOf(PERSON) : null;
    const button = Object.assign(byId("begin"), { disabled: true, textContent: "Setting the table…" });
    try {
      location.hash = (await ask("games", { game: chosen.id, options: options(), seat, agents })).id;
    } catch (error) {
      showTrouble(error);
    }
    button.disabled = false;
    seatPerson(null);
  };
  choose(chosen);
  byId("lobby").hidden = false;
  drawRecent((await ask("games")).games);
}

function optionField({ key, value, help, choices }) {
  const type = { boolean: "checkbox", number: "number" }[typeof value] ?? "text";
  const input = choices
    ? el("select", { name: key }, choices.map((choice) => el("option", { selected: choice === value }, `${choice}`)))
    : el("input", { name: key, type, step: "any", ...(type === "checkbox" ? { checked: value } : { value }) });
  return el("label", {}, capital(key.replaceAll("_", " ").replaceAll(".", ": ")), input, help && el("span.quiet", {}, help.replaceAll("`", "")));
}

function drawRecent(games) {
  byId("earlier").hidden = !games.length;
  fill(byId("recent"), games.map((game) => {
    const result = game.results && (game.seat === null ? "watched" : `${signed(game.results[game.seat])} ${game.unit}`);
    const when = new Date(1000 * game.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    return el("li", {}, el("a", { href: `#${game.id}` }, game.title), el("span", {}, result ?? `carry on after move ${game.step}`), el("span.quiet", {}, when));
  }));
}
