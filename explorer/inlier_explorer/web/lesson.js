// A lesson's card: predict, play, explain. player/guide.py holds the student's progress.
import {el, iconButton, onceOnly} from "./dom.js"

export const LESSON_FILE = "inlier-lab-lesson" // where a tab remembers the file that it loaded, for a reload

export class LessonCard {
  constructor(ask, {onClose, onDownload}) {
    Object.assign(this, {ask, onClose, onDownload, card: null})
    this.element = el("section.lesson", {hidden: true, "aria-label": "Lesson", "aria-live": "polite"})
  }

  // The player waits at the first frame while this is true.
  get awaitsPrediction() {
    return Boolean(this.card?.on_track) && this.card.prediction == null
  }

  // Returns whether the card is of a step that has just been entered.
  show(card) {
    const isNew = card.turn !== this.card?.turn
    if (isNew) this.played = card.prediction != null
    this.card = card
    this.render()
    return isNew
  }

  finish() {
    if (this.card == null || this.played || this.card.prediction == null || !this.card.on_track) return
    this.played = true
    this.render()
  }

  // From here, the first answer is one Tab away.
  focus() {
    this.element.lastChild.focus({preventScroll: true})
  }

  close() {
    this.card = null
    this.element.hidden = true
    this.ask("lesson_step", {step: null})
    this.onClose()
  }

  render() {
    const {card} = this
    const {body, actions = []} = this.content()
    const content = el("div.content", {tabIndex: -1}, el("div.text", {}, body), el("div.actions", {}, actions))
    const shown = `${card.turn} ${content.textContent}`
    if (shown === this.shown && !this.element.hidden) return // drawing it again would move the focus
    this.shown = shown
    const hadFocus = this.element.matches(":focus-within")
    this.element.hidden = false
    this.element.replaceChildren(
      el("div.heading", {},
        el("h2", {}, card.title, el("small", {}, ` step ${card.step + 1} of ${card.steps}`)),
        card.step > 0 && iconButton("back", "Previous step", () => this.ask("lesson_step", {step: card.step - 1})),
        iconButton("save", "Save this lesson's file, to copy and edit", this.onDownload),
        iconButton("close", "Close the lesson", () => this.close())),
      content)
    if (hadFocus) this.focus()
  }

  content() {
    const {card} = this
    const go = (step, label) => el("button.primary", {onclick: onceOnly(() => this.ask("lesson_step", {step}))}, label)
    const onward = card.step < card.steps - 1 ? go(card.step + 1, "Next step") : el("button.primary", {onclick: onceOnly(() => this.close())}, "Finish")
    const say = (opening, text) => el("p", {}, el("b", {}, opening), text)
    if (!card.on_track) {
      const body = say("", "You have changed the controls. Explore, and come back when you like.")
      return {body, actions: [go(card.step, "Back to the lesson")]}
    }
    if (card.error) return {body: say("This step has no result. ", card.error), actions: [onward]}
    if (card.prediction == null) {
      const actions = (card.options.length ? card.options : ["Play"]).map((label, option) =>
        el("button.option", {onclick: onceOnly(() => this.ask("predict", {option}))}, label))
      return {body: say("Predict. ", card.predict), actions}
    }
    if (!this.played || card.explain == null) return {body: say("Watch. ", card.predict)}
    const body = [
      el("p.explain", {}, el("b", {}, this.verdict()), card.explain),
      card.broken.length > 0 && el("p.broken", {}, `This run does not bear out: ${card.broken.join("; ")}`),
    ]
    return {body, actions: [onward]}
  }

  verdict() {
    const {answer, broken, faulty, options, prediction} = this.card
    if (!answer || faulty || broken.length) return ""
    return answer === options[prediction] ? "As you predicted. " : `You said “${options[prediction]}”; it is “${answer}”. `
  }
}
