// All the user's verdicts, as the steps that gave them. The browser holds them, not the server, so they
// outlast the tab and the connection. player/ledger.py says which hold for the data on the page.
// Every later release must read what is stored here: see docs/pages/review.md.
import {recall, remember} from "./memory.js"
import {megabytes} from "./uploads.js"

const LEDGER = "inlier-lab-verdicts-v1"

export class Ledger {
  // `known` is what the server has, as when a notebook shows an explorer in another browser.
  constructor(known, maxBytes, onChange) {
    Object.assign(this, {maxBytes, onChange, isUnsaved: false, listening: new AbortController()})
    this.stored = recall(LEDGER) ?? known ?? {origins: {}, steps: []}
    const follow = ({key, detail}) => {
      if (detail === this || (key != null && key !== LEDGER) || this.isUnsaved) return
      this.stored = recall(LEDGER) ?? {origins: {}, steps: []}
      onChange(false)
    }
    // The first is from another tab, and the second from another explorer in this one.
    for (const type of ["storage", LEDGER]) addEventListener(type, follow, {signal: this.listening.signal})
  }

  close() {
    this.listening.abort()
  }

  get steps() {
    return this.stored.steps
  }

  // By the name of the data that they were given on.
  get byName() {
    const groups = new Map()
    for (const step of this.steps) {
      const {name} = this.stored.origins[step.origin]
      if (!groups.has(name)) groups.set(name, [])
      groups.get(name).push(step)
    }
    return groups
  }

  // `entries` are those of the verdict file, and `id` names the list's entry that they are on.
  add({id: origin, ...described}, entries, id) {
    const step = {key: Math.random().toString(36).slice(2), time: Date.now(), origin, entries, id}
    this.insert({origins: {[origin]: described}, steps: [step]})
  }

  insert(added) {
    const {origins, steps} = this.latest()
    const stored = {origins: {...origins, ...added.origins}, steps: [...steps, ...added.steps].sort((a, b) => a.time - b.time)}
    if (JSON.stringify(stored).length > this.maxBytes) {
      throw new Error(`The browser holds up to ${megabytes(this.maxBytes)} of verdicts. Under Stored, save and clear some.`)
    }
    this.write(stored)
  }

  // Returns what `insert` takes to put them back.
  remove(removed) {
    const keys = new Set(removed.map(({key}) => key))
    const {origins, steps} = this.latest()
    const part = (some) => ({origins: Object.fromEntries(some.map(({origin}) => [origin, origins[origin]])), steps: some})
    this.write(part(steps.filter(({key}) => !keys.has(key))))
    return part(steps.filter(({key}) => keys.has(key)))
  }

  // Another tab may have written since it last said so.
  latest() {
    return (!this.isUnsaved && recall(LEDGER)) || this.stored
  }

  write(stored) {
    this.stored = stored
    this.isUnsaved = !remember(LEDGER, stored)
    if (!this.isUnsaved) dispatchEvent(new CustomEvent(LEDGER, {detail: this}))
    this.onChange(true)
  }
}
