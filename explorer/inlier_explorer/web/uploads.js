// Files go to Python in pieces, each after the last has been taken.
import {fileButton} from "./dom.js"
import {recallChoices} from "./memory.js"

const PIECE_BYTES = 1500000

export function pieceAsBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "")
    reader.onerror = () => reject(new Error(`The file could not be read: ${reader.error.message}`))
    reader.readAsDataURL(blob)
  })
}

export function megabytes(bytes) {
  return `${Math.ceil(bytes / 1e5) / 10} MB`
}

export class Uploader {
  constructor(channel, notices) {
    Object.assign(this, {channel, notices})
    this.journal = [] // each choice of files and each removal, to do again after a lost connection
  }

  button(upload) {
    const properties = {accept: upload.accept, multiple: upload.max_files > 1}
    const [button, input] = fileButton(upload.label, properties, (files) => this.add(files))
    Object.assign(this, {upload, pressed: button})
    return [button, input]
  }

  add(files) {
    return this.attempt({files}, async () => {
      const {max_bytes, max_files} = this.upload
      const size = files.reduce((sum, file) => sum + file.size, 0)
      if (size > max_bytes) throw new Error(`That is ${megabytes(size)}; the limit is ${megabytes(max_bytes)}.`)
      if (files.length > max_files) throw new Error(`That is ${files.length} files; the limit is ${max_files}.`)
      await this.send(files, size)
      this.pressed.textContent = "Reading…"
      for (const text of (await this.channel.request("uploaded", {remembered: recallChoices()})).notices) this.notices.add(text)
    })
  }

  remove(index) {
    return this.attempt({index}, () => this.channel.request("unload", {index}))
  }

  async repeat(journal) {
    for (const {files, index} of journal) await (files ? this.add(files) : this.remove(index))
  }

  async attempt(entry, action) {
    if (this.pressed.disabled) return this.notices.add("An upload is under way; wait for it to end.", true)
    this.notices.clear()
    this.pressed.disabled = true
    try {
      await action()
      this.journal = this.upload.most === 1 ? [entry] : [...this.journal, entry]
    } catch (error) {
      this.notices.add(error.message, true)
    } finally {
      Object.assign(this.pressed, {disabled: false, textContent: this.upload.label})
    }
  }

  async send(files, size) {
    await this.channel.request("upload")
    let sent = 0
    for (const [index, file] of files.entries()) {
      for (let start = 0; start === 0 || start < file.size; start += PIECE_BYTES) {
        this.pressed.textContent = `Sending ${Math.round((100 * sent) / (size || 1))}%`
        const piece = file.slice(start, start + PIECE_BYTES)
        await this.channel.request("piece", {index, name: file.name, piece: await pieceAsBase64(piece)})
        sent += piece.size
      }
    }
  }
}
