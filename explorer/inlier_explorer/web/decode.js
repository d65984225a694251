// The inverse of protocol/encoding.py.
import {el} from "./dom.js"

const ARRAY_TYPES = {uint8: Uint8Array, float32: Float32Array, float64: Float64Array}

export function fromBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text)
  const characters = atob(text)
  const bytes = new Uint8Array(characters.length)
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i)
  return bytes
}

function bokehArray(values, dtype, shape) {
  return Bokeh.require("core/util/ndarray").ndarray(values.buffer, {dtype, shape})
}

async function readPixels(text) {
  const bitmap = await createImageBitmap(new Blob([fromBase64(text)]))
  const {width, height} = bitmap
  const canvas = el("canvas", {width, height})
  const context = canvas.getContext("2d", {willReadFrequently: true})
  context.drawImage(bitmap, 0, 0)
  const {data} = context.getImageData(0, 0, width, height)
  canvas.width = 0 // Safari limits the memory of canvases, and frees it late
  return {data, shape: [height, width]}
}

async function decodePicture(text) {
  const {data, shape} = await readPixels(text)
  return bokehArray(data, "uint32", shape)
}

async function decodeGrey(text) {
  const {data, shape} = await readPixels(text)
  const greys = new Uint8Array(data.length / 4)
  for (let i = 0; i < greys.length; i++) greys[i] = data[4 * i]
  return bokehArray(greys, "uint8", shape)
}

export async function decode(text) {
  const pictures = []
  const message = JSON.parse(text, function (key, value) {
    if (value?.$array != null) {
      const values = new ARRAY_TYPES[value.dtype](fromBase64(value.$array).buffer)
      return value.shape.length > 1 ? bokehArray(values, value.dtype, value.shape) : values
    }
    const image = value?.$picture ? decodePicture(value.$picture) : value?.$grey && decodeGrey(value.$grey)
    if (image) pictures.push(image.then((decoded) => (this[key] = decoded)))
    return value
  })
  await Promise.all(pictures)
  return message
}
