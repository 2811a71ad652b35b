// How one game's seats, cards and pictures are shown.

import { capital, el } from "./common.js";

const SUITS = { E: "acorns", G: "leaves", H: "hearts", S: "bells" };
const FRENCH_SUITS = { E: "clubs", G: "spades", H: "hearts", S: "diamonds" };
const RANKS = { T: "ten", U: "Unter", O: "Ober", K: "king", A: "ace" };
const FRENCH_RANKS = { ...RANKS, U: "jack", O: "queen" };
// A French pack's own names have the rank first, as in QS.
const OWN_SUITS = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const OWN_RANKS = { ...RANKS, J: "jack", Q: "queen" };
const isSuitFirst = (name) => Object.hasOwn(SUITS, name[0]);
const IN_FRENCH = { acorns: "clubs", leaves: "spades", leaf: "spade", bells: "diamonds", unter: "jack", unters: "jacks", ober: "queen" };
const GERMAN_WORDS = new RegExp(`\\b(${Object.keys(IN_FRENCH).join("|")})\\b`, "gi");

const startsSentence = (text, place) => /(^|[.!?] |\n)$/.test(text.slice(0, place));

export class Voice {
  constructor(about, state, suits) {
    Object.assign(this, { about, seat: state.seat, names: state.names, isFrench: suits === "french" });
    this.hasCards = state.picture.kind === "cards";
    this.hasGermanCards = this.hasCards && this.has("E");
  }

  who(seat) {
    return seat === this.seat ? "you" : `Seat ${seat}`;
  }

  Who(seat) {
    return capital(this.who(seat));
  }

  isCard(name) {
    return this.hasCards && name.length === 2 && Object.hasOwn(this.about.pictures, name);
  }

  has(name) {
    return Object.hasOwn(this.about.pictures, name);
  }

  picture(name, alt = "") {
    const src = `data:image/svg+xml,${encodeURIComponent(this.about.pictures[name])}`;
    return el("img", { src, alt, draggable: "false" });
  }

  spoken(name) {
    if (!isSuitFirst(name)) return `${OWN_RANKS[name[0]] ?? name[0]} of ${OWN_SUITS[name[1]]}`;
    const [suit, rank] = name;
    const [suits, ranks] = this.isFrench ? [FRENCH_SUITS, FRENCH_RANKS] : [SUITS, RANKS];
    return `${ranks[rank] ?? rank} of ${suits[suit]}`;
  }

  // A move's label: a card, or a word.
  label(text) {
    return this.words(this.isCard(text) || !/^[a-z]{3}/.test(text) ? text : capital(text));
  }

  // A game's own words, with its seats named as on this page and its cards drawn.
  words(text) {
    const typeset = this.withSuits(this.withSeats(text)).replace(/ -(?=\d)/g, "\u00a0−");
    return typeset.split(/\b([EGHS][789TUOKA]|[2-9TJQKA][CDHS])\b/).map((part, place) => {
      if (!(place % 2 && this.isCard(part))) return part;
      const [suit, letter] = isSuitFirst(part) ? part : [part[1], part[0]];
      const rank = { T: "10", ...(this.isFrench && { U: "J", O: "Q" }) }[letter] ?? letter;
      return el("span.chip", { role: "img", "aria-label": this.spoken(part) }, this.picture(suit), rank);
    });
  }

  withSeats(text) {
    return text.replace(/\bplayer_(\d)('s)?/g, (_, seat, possessive, place) => {
      const name = !possessive ? this.who(+seat) : +seat === this.seat ? "your" : `${this.who(+seat)}'s`;
      return startsSentence(text, place) ? capital(name) : name;
    });
  }

  withSuits(text) {
    if (!this.isFrench || !this.hasGermanCards) return text;
    return text.replace(GERMAN_WORDS, (word, _, place) => {
      const french = IN_FRENCH[word.toLowerCase()];
      return startsSentence(text, place) ? capital(french) : french;
    });
  }
}
