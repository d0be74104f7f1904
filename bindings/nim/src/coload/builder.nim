## Runs `coload build` while the program compiles. Results are kept in the nimcache folder.

import std/[compilesettings, hashes, macros, os, strutils]

const
  coloadProgram {.strdefine.} = ""
  coloadTargets {.strdefine.} = ""

proc findProgram(): string =
  let inBuildTree = currentSourcePath() /../ "../../../../build/coload"
  if coloadProgram != "":
    coloadProgram
  elif fileExists(inBuildTree):
    inBuildTree
  else:
    staticExec("command -v coload")

const program* = findProgram()

proc buildImage*(code: string, blame: NimNode): string =
  ## The bundle for this C source.
  if defined(nimcheck) or defined(nimsuggest): # These run no programs.
    return ""
  if program == "":
    error("coload is not on the PATH; install it, or name it with -d:coloadProgram=PATH", blame)
  let folder = querySetting(nimcacheDir)
  let stem = folder / "kernel_" & toHex(hash(code & coloadTargets & program))
  let (source, bundle) = (stem & ".c", stem & ".bundle")
  var build = @[program, "build", source, "-o", bundle]
  if coloadTargets != "":
    build.add "--target=" & coloadTargets

  proc run(command: openArray[string]): tuple[output: string, exitCode: int] =
    var line = ""
    for word in command:
      line.add quoteShell(word) & " "
    gorgeEx(line)

  if not fileExists(bundle) or run(["test", bundle, "-nt", program]).exitCode != 0:
    discard run(["mkdir", "-p", folder])
    writeFile(source, code)
    let (output, status) = run(build)
    if status != 0:
      error("cannot build this kernel:\n" & output, blame)
  staticRead(bundle)
