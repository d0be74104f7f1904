import coload

proc add(a, b: int, sum: DeviceArray[int]) {.kernel.} =
  sum[0] = a + b

let sum = newBuffer[int](1)
launch add(2, 7, sum)
echo "2 + 7 = ", sum[0]
