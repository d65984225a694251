// The user's verdicts on one data set, as the steps that gave them. The tab holds them, not the
// server, so one that is given while the connection is down is not lost.
class VerdictHistory {
  // `known` are the entries that the server has, as when a notebook shows an explorer again.
  constructor(fingerprint, known, maxBytes) {
    Object.assign(this, {fingerprint, maxBytes, key: `inlier-lab-verdicts-${fingerprint}`})
    this.steps = JSON.parse(tabMemory(this.key) ?? "null") ?? (known?.length ? [{entries: known}] : [])
  }

  get entries() {
    return this.steps.flatMap((step) => step.entries)
  }

  // A step is {entries, id}: entries of the verdict file, and the list's entry that they are on.
  add(step) {
    if (JSON.stringify([...this.steps, step]).length > this.maxBytes) {
      throw new Error(`A page holds up to ${megabytes(this.maxBytes)} of verdicts.`)
    }
    this.steps.push(step)
    this.store()
  }

  undo() {
    const step = this.steps.pop()
    this.store()
    return step
  }

  store() {
    const text = JSON.stringify(this.steps)
    tabMemory(this.key, text)
    this.isUnsaved = tabMemory(this.key) !== text
  }
}
