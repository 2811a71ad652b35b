// What stands beside the table: the log, hints, the review and the rules.

import { byId, el, fill, signed } from "./common.js";

export function drawLog(log, voice) {
  fill(byId("log"), log.map(({ seat, words, news }) => el("li", {},
    el("b", {}, voice.Who(seat)), ": ", voice.words(words),
    news.map((line) => el("span.news", {}, voice.words(line))))).reverse());
}

export function drawRules(voice) {
  fill(byId("rules-text"), voice.about.rules.split(/\n+(?=[A-Z]|\w+ \()/).map((text) => el("p", {}, voice.words(text))));
  fill(byId("legend"), voice.about.legend.map(([name, words]) =>
    el("li", {}, name && voice.picture(name), el("span", {}, voice.words(words)))));
}

function table(columns, rows) {
  return el("table", {},
    el("thead", {}, el("tr", {}, columns.map((name) => el("th", { scope: "col" }, name)))),
    el("tbody", {}, rows.map(([first, ...rest]) =>
      el("tr", {}, el("th", { scope: "row" }, first), rest.map((cell) => el("td", {}, cell))))));
}

// Each row is a move's name, its value or chance, and a remark.
function valueTable(heading, rows, shown, voice) {
  const known = rows.map(([, value]) => value).filter((value) => value !== null);
  const high = Math.max(...known);
  const range = Math.max(high - Math.min(...known), 0.1); // so that a tiny gap looks tiny
  return el("div.scroll", { tabindex: 0 }, table(["Move", heading, "", ""], rows.map(([name, value, remark]) => [
    voice.words(name),
    value === null ? "–" : shown(value),
    value !== null && el("meter", { value: 1 - (0.96 * (high - value)) / range, "aria-hidden": "true" }),
    remark,
  ])));
}

export function drawOpinion(opinion, unit, voice) {
  const hasValues = opinion.moves.some((move) => move.value !== null);
  const rows = opinion.moves.map((move) =>
    [move.name, hasValues ? move.value : move.chance, move.name === opinion.choice && "◀ its choice"]);
  const shown = hasValues ? (value) => signed(value, 2) : (chance) => `${Math.round(100 * chance)}%`;
  const others = voice.names.map((_, seat) => seat).filter((seat) => seat !== opinion.seat);
  const holders = Object.entries(opinion.holders).map(([card, chances]) => [
    voice.words(card),
    ...others.map((seat) => el(chances[seat] >= 0.5 ? "b" : "span", {}, chances[seat] ? `${Math.round(100 * chances[seat])}%` : "–")),
  ]);
  fill(byId("opinion"),
    el("h2", {}, voice.seat === null ? `As ${voice.who(opinion.seat)} sees it` : "Hint"),
    valueTable(hasValues ? unit : "chance", rows, shown, voice),
    holders.length > 0 && el("details", { open: voice.seat !== null }, el("summary", {}, "Who probably holds what"),
      el("div.scroll", { tabindex: 0 }, table(["Card", ...others.map((seat) => voice.Who(seat))], holders))),
    el("p.quiet", {}, `By ${opinion.agent}`));
}

export function drawReview(review, step, voice, goTo) {
  const isMistake = (decision) => decision.loss >= 0.005;
  const here = review.decisions.find((decision) => decision.step === step + 1);
  const extras = ["luck", "skill"].filter((key) => key in review.seats[0]);
  const mistakes = review.decisions.filter(isMistake).slice(0, 10).map((decision) => el("li", {},
    el("button", { onclick: () => goTo(decision.step - 1), "aria-current": decision === here && "step" },
      el("b", {}, signed(-decision.loss, 2)), ` Move ${decision.step}: `, voice.seat === null && `${voice.Who(decision.player)} `,
      voice.words(decision.played), ", not ", voice.words(decision.best))));
  const values = Object.entries(here?.values ?? {}).sort((one, other) => other[1] - one[1]);
  fill(byId("review"),
    el("h2", {}, "Review"),
    table(["", "result", "lost", ...extras], review.seats.map((seat) =>
      [voice.Who(seat.player), signed(seat.result), seat.loss.toFixed(2), ...extras.map((key) => signed(seat[key], 2))])),
    here && el("h3", {}, `Move ${here.step}`),
    here && valueTable(review.unit, values.map(([name, value]) => [name, value, name === here.played && "◀ played"]),
      (value) => signed(value, 2), voice),
    el("h3", {}, "Worst mistakes first"),
    mistakes.length ? el("ol.mistakes", {}, mistakes) : el("p", {}, "No move lost anything."),
    el("p.quiet", {}, `In ${review.unit}, as ${review.judge} judges each move from what its seat knew.`));
}
