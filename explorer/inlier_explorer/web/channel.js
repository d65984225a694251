// Requests to player/conversation.py. Each waits until the last has been heard, because the
// ipywidgets transport keeps only the newest of the messages that a busy kernel has not taken.
export class Channel {
  constructor(send) {
    this.send = send
    this.unheard = []
    this.unanswered = new Map()
    this.count = 0
  }

  request(ask, fields = {}) {
    const id = this.count++
    this.unheard.push(JSON.stringify({ask, id, ...fields}))
    if (this.unheard.length === 1) this.send(this.unheard[0])
    return new Promise((resolve, reject) => this.unanswered.set(id, {resolve, reject}))
  }

  onHeard() {
    this.unheard.shift()
    if (this.unheard.length) this.send(this.unheard[0])
  }

  onReply({id, value, error}) {
    const waiting = this.unanswered.get(id)
    this.unanswered.delete(id)
    if (error) waiting?.reject(new Error(error))
    else waiting?.resolve(value)
  }
}
