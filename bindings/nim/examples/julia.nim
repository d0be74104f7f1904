## Draws a Julia set into julia.png, with a type and a proc that the host uses too. Needs libpng.

import coload

const side = 512

type Complex = object
  re, im: float32

func `*`(a, b: Complex): Complex =
  Complex(re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re)

func `+`(a, b: Complex): Complex =
  Complex(re: a.re + b.re, im: a.im + b.im)

proc shade(x, y: int): uint8 {.device.} =
  var z = Complex(re: 3 * x.float32 / side - 1.5, im: 1.5 - 3 * y.float32 / side)
  for step in 0 ..< 85:
    if z.re * z.re + z.im * z.im >= 4:
      return uint8(3 * step)
    z = z * z + Complex(re: -0.4, im: 0.6)
  255

proc draw(pixels: DeviceArray[uint8]) {.kernel.} =
  let (x, y) = (blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y)
  pixels[y * side + x] = shade(x, y)

let picture = newBuffer[uint8](side * side)
launch draw(picture), blocks = (side div 16, side div 16), threads = (16, 16)
let pixels = picture.read

{.passl: "-lpng".}
type PngImage {.importc: "png_image", header: "<png.h>".} = object
  version, width, height: uint32

proc png_image_write_to_file(
  image: var PngImage, path: cstring, convert: cint, pixels: pointer, stride: int32, colours: pointer
): cint {.importc, header: "<png.h>".}

var image: PngImage
(image.version, image.width, image.height) = (1'u32, side.uint32, side.uint32)
doAssert image.png_image_write_to_file("julia.png", 0, addr pixels[0], 0, nil) != 0

# Rounding may differ, and move an edge by a pixel.
var different = 0
for i, pixel in pixels:
  different += ord(pixel != shade(i mod side, i div side))
doAssert different < pixels.len div 500
echo "julia.png on ", defaultDevice().id, ": correct"
