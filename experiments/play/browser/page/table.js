// One game at the table: whose move it is, the pace, hints, undo and the review.

import { drawBoard, moveWords } from "./board.js";
import { cardButton, drawCards } from "./cards.js";
import { Refusal, ask, byId, capital, el, fill, pause, showTrouble, signed } from "./common.js";
import { drawLog, drawOpinion, drawReview, drawRules } from "./panels.js";
import { Voice } from "./voice.js";

const DRAWINGS = { cards: drawCards, board: drawBoard, text: ({ picture }) => el("pre", {}, picture.text) };
const pace = () => +byId("pace").value;

export class Table {
  // Whatever the person does starts a new `turn`, and work that belongs to an older one is dropped.
  turn = 0;
  isRunning = false;

  constructor(id) {
    this.path = `games/${encodeURIComponent(id)}`;
  }

  open() {
    return this.act(async (isCurrent) => {
      const suits = byId("suits").value;
      const [state, about] = await Promise.all([ask(this.path), ask(`${this.path}/about/${suits}`)]);
      if (!isCurrent()) return;
      this.voice = new Voice(about, state, suits);
      byId("title").textContent = state.title;
      byId("suits-label").hidden = !this.voice.hasCards;
      byId("game").hidden = byId("tools").hidden = false;
      drawRules(this.voice);
      await this.carryOn(state, isCurrent, false);
    });
  }

  close() {
    this.turn += 1;
  }

  async act(work) {
    const turn = ++this.turn;
    const isCurrent = () => turn === this.turn;
    try {
      await work(isCurrent);
    } catch (error) {
      if (!isCurrent()) return;
      showTrouble(error);
      if (!(error instanceof TypeError)) return;
      await pause(1500); // the server may be restarting
      if (isCurrent()) this.open();
    }
  }

  // Asks until the server has finished thinking.
  async patiently(deed, isCurrent, onThinking) {
    for (let tries = 0; isCurrent(); tries++) {
      const answer = await ask(`${this.path}/${deed}`, deed === "review" ? {} : { version: this.state.version });
      if (!answer.thinking) return isCurrent() ? answer : null;
      if (isCurrent()) onThinking(tries > 8 ? " A first use has to compile, which can take a minute." : "");
    }
    return null;
  }

  // Shows a state, and lets the others move until it is the person's turn.
  async carryOn(state, isCurrent, hasMoved = true) {
    while (state && isCurrent()) {
      showTrouble(null);
      this.state = state;
      byId("opinion").hidden = byId("review").hidden = byId("refusal").hidden = true;
      drawLog(state.log, this.voice);
      if (hasMoved && state.interlude && (state.ends_deal || state.picture.kind === "board")) {
        await this.showInterlude();
        if (!isCurrent()) return;
      }
      this.draw();
      if (state.results || state.legal.length) return;
      const isWatching = state.seat === null;
      if (isWatching) await this.showOpinion(isCurrent);
      if (isWatching && !this.isRunning) return;
      await pause(pace() * (state.picture.taken_by == null ? 1 : 2));
      state = await this.advance(isCurrent);
      hasMoved = true;
    }
  }

  advance(isCurrent) {
    const who = this.voice.Who(this.state.mover);
    return this.patiently("advance", isCurrent, (note) => this.say(`${who} is thinking…${note}`, true));
  }

  async showInterlude() {
    const { interlude, ends_deal: endsDeal } = this.state;
    this.drawPicture({ picture: interlude, mover: null }, []);
    this.say(this.news());
    fill(byId("moves"));
    if (!endsDeal || this.isRunning) return pause(pace() * (endsDeal ? 4 : 0.6));
    fill(byId("controls"));
    await new Promise((onclick) => {
      fill(byId("moves"), el("button.primary", { id: "next-deal", onclick }, "Next deal")).firstChild.focus({ preventScroll: true });
    });
  }

  draw() {
    const { state, voice } = this;
    const { legal, picture } = state;
    const inHand = new Set(voice.hasCards ? picture.seats[state.seat]?.cards : []);
    const buttons = legal.filter((action) => !inHand.has(voice.about.actions[action])).map((action) => this.moveButton(action));
    const areOnTable = voice.hasCards && buttons.length === legal.length;
    this.drawPicture(state, legal, areOnTable ? buttons : []);
    fill(byId("moves"), !areOnTable && buttons);
    this.say([this.news(), el("b", {}, this.standing())]);
    const button = (id, label, onclick, isOn = true) => el("button", { id, onclick, disabled: !isOn }, label);
    const isWatching = state.seat === null;
    fill(byId("controls"),
      button("undo", isWatching ? "◀ Back" : "Undo", () => this.undo(), state.can_undo),
      !state.results && !isWatching && button("hint", "Hint", () => this.hint(), legal.length > 0),
      !state.results && isWatching && [
        button("step", "Step ▶", () => this.watch(false, true)),
        button("run", this.isRunning ? "Pause" : "Play on", () => this.watch(!this.isRunning, !this.isRunning)),
      ],
      state.results && el("button.primary", { id: "show-review", onclick: () => this.review() }, "Review the game"));
    if (document.body.classList.contains("by-keys")) this.moveFocus(0);
  }

  drawPicture({ picture, mover }, legal, choices = []) {
    const { voice, earlier } = this;
    const choose = (action) => this.move(action);
    fill(byId("facts"), (picture.facts ?? []).map(([name, words]) => el("div", {}, el("dt", {}, name), el("dd", {}, voice.words(words)))));
    fill(byId("picture"), DRAWINGS[picture.kind]({ picture, mover, voice, legal, choose, earlier, choices }));
    this.earlier = picture;
    this.legal = legal;
  }

  moveButton(action) {
    const { picture, legal } = this.state;
    const name = this.voice.about.actions[action];
    if (this.voice.isCard(name)) return cardButton(name, picture, this.voice, legal, () => this.move(action));
    const label = picture.kind === "board" ? moveWords(picture, action) : picture.kind === "cards" ? capital(name) : name;
    const note = picture.about_moves?.[name];
    return el("button.move", { "data-action": picture.kind !== "board" && action, "data-name": name, onclick: () => this.move(action) },
      el("b", {}, label), note && el("span", {}, note));
  }

  news() {
    const last = this.state.log.at(-1);
    if (!last) return [];
    const lines = last.news.length ? last.news : [`${this.voice.Who(last.seat)}: ${last.words}`];
    return lines.map((line) => el("span", {}, this.voice.words(line)));
  }

  standing() {
    const { results, seat, unit, mover, legal, picture } = this.state;
    const thrown = picture.throw ? `${this.voice.Who(mover)} threw ${picture.throw}. ` : "";
    if (results && seat === null) return `The game is over: ${results.map((each, who) => `Seat ${who} ${signed(each)}`).join(", ")}.`;
    if (results) return `The game is over. Your result: ${signed(results[seat])} ${Math.abs(results[seat]) === 1 ? unit.replace(/s$/, "") : unit}.`;
    if (legal.length) return this.voice.words(thrown + (picture.question ?? "Your move."));
    return mover === seat ? `${thrown}You have only one move.` : thrown || `${this.voice.Who(mover)} is to move.`;
  }

  say(words, isThinking = false) {
    fill(byId("status"), words).classList.toggle("thinking", isThinking);
  }

  async move(action) {
    if (!this.legal.length) return;
    const request = () => ask(`${this.path}/move`, { version: this.state.version, action });
    if (this.legal.includes(action)) {
      this.legal = [];
      return this.act(async (isCurrent) => this.carryOn(await request(), isCurrent));
    }
    try {
      await request();
    } catch (error) {
      if (!(error instanceof Refusal)) return showTrouble(error);
      fill(byId("refusal"), this.voice.words(capital(error.message))).hidden = false;
    }
  }

  undo() {
    this.isRunning = false;
    this.act(async (isCurrent) => {
      // An agent's move may be on its way, and then the version that we know is a step behind.
      const { version } = await ask(this.path);
      await this.carryOn(await ask(`${this.path}/undo`, { version }), isCurrent, false);
    });
  }

  watch(isRunning, steps) {
    this.isRunning = isRunning;
    this.act(async (isCurrent) => this.carryOn(steps ? await this.advance(isCurrent) : await ask(this.path), isCurrent, steps));
  }

  hint() {
    this.act(async (isCurrent) => {
      await this.showOpinion(isCurrent);
      if (isCurrent()) byId("opinion").scrollIntoView({ block: "nearest", behavior: "smooth" });
    });
  }

  async showOpinion(isCurrent) {
    const panel = byId("opinion");
    const wait = (note) => (fill(panel, el("p.thinking", {}, `Thinking…${note}`)).hidden = false);
    const opinion = await this.patiently("hint", isCurrent, wait);
    if (!opinion) return;
    drawOpinion(opinion, this.state.unit, this.voice);
    panel.hidden = false;
    const action = this.voice.about.actions.indexOf(opinion.choice);
    document.querySelector(`[data-action="${action}"]`)?.classList.add("advised");
  }

  review() {
    this.act(async (isCurrent) => {
      const review = await this.patiently("review", isCurrent, (note) => this.say(`Judging each move…${note}`, true));
      if (review) await this.showStep(review, (review.decisions[0]?.step ?? 1) - 1, isCurrent);
    });
  }

  async showStep(review, step, isCurrent) {
    const frame = await ask(`${this.path}/frames/${step}`);
    if (!isCurrent()) return;
    const { log } = this.state;
    const goTo = (other) => this.act((isStill) => this.showStep(review, other, isStill));
    const focused = document.activeElement?.id;
    this.drawPicture(frame, []);
    drawReview(review, step, this.voice, goTo);
    byId("review").hidden = false;
    const judged = review.decisions.find((decision) => decision.step === step + 1);
    const verdict = judged && (judged.loss < 0.005 ? "No move was better." : `${judged.best} was better by ${judged.loss.toFixed(2)} ${review.unit}.`);
    const played = step < log.length ? `Move ${step + 1} of ${log.length}. ${this.voice.Who(log[step].seat)}: ${log[step].words}` : "The end.";
    this.say([el("span", {}, this.voice.words(played)), verdict && el("b", {}, this.voice.words(capital(verdict)))]);
    fill(byId("controls"),
      el("button", { id: "back", onclick: () => goTo(step - 1), disabled: step === 0 }, "◀ Back"),
      el("button", { id: "step", onclick: () => goTo(step + 1), disabled: step === log.length }, "Next ▶"),
      el("button", { onclick: () => this.open() }, "Close the review"));
    if (focused) byId(focused)?.focus({ preventScroll: true });
  }

  moveFocus(by) {
    const moves = [...document.querySelectorAll("#play [data-action]")];
    if (!moves.length) return by && (by > 0 ? byId("step") : byId("back"))?.click();
    const place = moves.indexOf(document.activeElement);
    moves.at(place < 0 ? 0 : (place + by) % moves.length).focus({ preventScroll: true });
  }
}
