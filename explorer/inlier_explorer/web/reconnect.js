// Coming back after a lost connection, as when a laptop has slept. The server has forgotten the tab by
// then, so the page reloads: the address holds its state, and the browser hands the user's files over.
import {tabMemory} from "./memory.js"

const [RETRY_MS, BEAT_MS, ASLEEP_MS, PING_MS] = [2000, 5000, 30000, 15000]
const HANDOVER = "inlier-lab-handover"

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds))

// One transaction on the store of handovers. Only IndexedDB carries files across a reload.
function withHandovers(action) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(HANDOVER)
    opening.onerror = () => reject(opening.error)
    opening.onupgradeneeded = () => opening.result.createObjectStore(HANDOVER)
    opening.onsuccess = () => {
      const transaction = opening.result.transaction(HANDOVER, "readwrite")
      const request = action(transaction.objectStore(HANDOVER))
      transaction.oncomplete = () => resolve(request.result)
      transaction.onabort = () => reject(transaction.error)
    }
  })
}

// For this tab's next page. If the browser refuses to store the files, that page asks for them again.
export async function handOver(handover) {
  const key = String(Math.random())
  await withHandovers((store) => store.put(handover, key)).then(() => tabMemory(HANDOVER, key), () => {})
}

// What this tab left for itself before it reloaded, if anything. It is deleted as it is read.
export async function takeHandover() {
  const key = tabMemory(HANDOVER)
  if (!key) return null
  tabMemory(HANDOVER, "")
  return withHandovers((store) => {
    const request = store.get(key)
    store.delete(key)
    return request
  }).catch(() => null)
}

export class Reconnector {
  constructor(app) {
    this.app = app
    // A socket that died in a sleep can look open for minutes, so ask after any gap in time.
    let beat = Date.now()
    setInterval(async () => {
      const slept = Date.now() - beat > ASLEEP_MS
      beat = Date.now()
      if (!slept) return
      const answered = app.channel.request("ping").then(() => true, () => true)
      if (!(await Promise.race([answered, pause(PING_MS)]))) this.reconnect()
    }, BEAT_MS)
  }

  async reconnect() {
    const {app} = this
    if (this.began) return
    this.began = true
    app.channel.send = () => {} // Bokeh would log each as an error
    app.root.dataset.state = "offline"
    app.notices.addForRun("The connection to the server is lost. The page will come back by itself.", true)
    // A script is asked for where there is one, since asking for the page would start a session.
    const probe = [...document.scripts].map(({src}) => src).find((src) => src.startsWith(location.origin))
    const isUp = () => fetch(probe ?? location.pathname, {method: "HEAD", cache: "no-store"})
      .then((response) => response.status < 500, () => false)
    do await pause(RETRY_MS)
    while (!(await isUp()))
    app.address.write()
    if (app.state.loaded.length) await handOver({journal: app.uploader.journal, values: app.state.values})
    location.reload()
  }
}
