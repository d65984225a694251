// A notebook or a saved file has no server to import modules from, so they come as text, by name.
// Returns an address from which the module `name` can be imported.
export function link(sources, name, linked = {}) {
  if (!linked[name]) {
    const source = sources[name].replace(/ from "\.\/(.+)"$/gm, (_, other) => ` from "${link(sources, other, linked)}"`)
    linked[name] = URL.createObjectURL(new Blob([`${source}//# sourceURL=${name}`], {type: "text/javascript"}))
  }
  return linked[name]
}
