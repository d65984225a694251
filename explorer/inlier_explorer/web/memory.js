// What the browser remembers. It may forbid that, or be full.
const CHOICES = "inlier-lab-choices-v1"
const REMEMBERED_UPLOADS = 50

// Read or write a text that lasts through a reload of this tab.
export function tabMemory(key, text) {
  try {
    return text == null ? sessionStorage.getItem(key) : sessionStorage.setItem(key, text)
  } catch {
    return null
  }
}

export function recall(key, storage = "localStorage") {
  try {
    return JSON.parse(window[storage].getItem(key))
  } catch {
    return null
  }
}

// Returns whether it is stored.
export function remember(key, value, storage = "localStorage") {
  try {
    window[storage].setItem(key, JSON.stringify(value))
    return true
  } catch {
    return false
  }
}

// What the user has set for their files, as player/own.py describes it. The tab's own come first,
// since two tabs may show two columns of one file.
const STORAGES = ["sessionStorage", "localStorage"]

export function recallChoices() {
  return STORAGES.flatMap((storage) => recall(CHOICES, storage) ?? [])
}

export function rememberChoices(choices) {
  for (const storage of STORAGES) {
    const others = (recall(CHOICES, storage) ?? []).filter(({key}) => key !== choices.key)
    remember(CHOICES, [choices, ...others].slice(0, REMEMBERED_UPLOADS), storage)
  }
}

export function hasChoices() {
  return recallChoices().length > 0
}

export function forgetChoices() {
  for (const storage of STORAGES) remember(CHOICES, [], storage)
}
