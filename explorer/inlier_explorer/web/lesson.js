// A lesson's card: predict, play, explain. player/guide.py holds the student's progress.
import {el, iconButton, onceOnly} from "./dom.js"

export const LESSON_FILE = "inlier-lab-lesson" // where a tab remembers the file that it loaded, for a reload

// A saved replay's stand-in for the server. It holds one run, so only the steps on that run can be played.
export function replayedLesson(cards, show) {
  const predictions = new Map()
  const others = cards.filter((card) => !card.on_track)
  const playable = cards.filter((card) => card.on_track).map((card) => card.step)
  let [present, turn] = [0, 0]
  return (name, {step, option}) => {
    if (name === "predict") predictions.set(present, option)
    else if (step == null) return
    else [present, turn] = [step, turn + 1]
    const [earlier, later] = [playable.findLast((one) => one < present), playable.find((one) => one > present)]
    show({...cards[present], prediction: predictions.get(present), turn, others, earlier, later})
  }
}

export class LessonCard {
  // `download` is null in a saved replay.
  constructor(ask, {onClose, download}) {
    Object.assign(this, {ask, onClose, download, card: null})
    this.student = el("input.student", {type: "text", maxLength: 100, placeholder: "Your name", "aria-label": "Your name"})
    this.element = el("section.lesson", {hidden: true, "aria-label": "Lesson", "aria-live": "polite"})
  }

  // The player waits at the first frame while this is true.
  get awaitsPrediction() {
    return Boolean(this.card?.on_track) && this.card.prediction == null
  }

  // The one frame that the step is about, counted from 1; or 0.
  get frame() {
    return this.card?.on_track ? this.card.frame : 0
  }

  // The steps that the buttons lead to, if any.
  get neighbours() {
    const {step, steps, earlier, later} = this.card
    return this.download ? {earlier: step > 0 ? step - 1 : null, later: step < steps - 1 ? step + 1 : null} : {earlier, later}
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
    this.element.querySelector(".content").focus({preventScroll: true})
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
    const {earlier} = this.neighbours
    const content = el("div.content", {tabIndex: -1}, el("div.text", {}, body), el("div.actions", {}, actions))
    const shown = `${card.turn} ${content.textContent}`
    if (shown === this.shown && !this.element.hidden) return // drawing it again would move the focus
    this.shown = shown
    const hadFocus = this.element.matches(":focus-within")
    this.element.hidden = false
    this.element.replaceChildren(
      el("div.heading", {},
        el("h2", {}, card.title, el("small", {}, ` step ${card.step + 1} of ${card.steps}`)),
        earlier != null && iconButton("back", "Previous step", () => this.ask("lesson_step", {step: earlier})),
        this.download && iconButton("save", "Save this lesson's file, to copy and edit", () => this.download("lesson_file")),
        iconButton("close", "Close the lesson", () => this.close())),
      content,
      card.others?.length ? this.otherQuestions() : "")
    if (hadFocus) this.focus()
  }

  content() {
    const {card} = this
    const go = (step, label) => el("button.primary", {onclick: onceOnly(() => this.ask("lesson_step", {step}))}, label)
    const {later} = this.neighbours
    const finish = el("button.primary", {onclick: onceOnly(() => this.close())}, "Finish")
    const save = el("button", {onclick: () => this.download("lesson_answers", {student: this.student.value})}, "Save my answers")
    const onward = later != null ? [go(later, "Next step")] : this.download ? [this.student, save, finish] : [finish]
    const say = (opening, text) => el("p", {}, el("b", {}, opening), text)
    if (!card.on_track && !this.download) return {body: say("", "This run was saved with other settings than the lesson's.")}
    if (!card.on_track) {
      const body = say("", "You have changed the controls. Explore, and come back when you like.")
      return {body, actions: [go(card.step, "Back to the lesson")]}
    }
    if (card.error) return {body: say("This step has no result. ", card.error), actions: onward}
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
    return {body, actions: onward}
  }

  otherQuestions() {
    const question = ({step, predict, options}) => el("li", {value: step + 1}, predict, options.length ? ` (${options.join(" / ")})` : "")
    return el("details.questions", {}, el("summary", {}, "The questions on other runs"), el("ol", {}, this.card.others.map(question)))
  }

  verdict() {
    const {answer, broken, faulty, options, prediction} = this.card
    if (!answer || faulty || broken.length) return ""
    return answer === options[prediction] ? "As you predicted. " : `You said “${options[prediction]}”; it is “${answer}”. `
  }
}
