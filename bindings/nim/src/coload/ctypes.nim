## Nim's types in C, with the same layout. Every pointer is `void *`, so that no type refers to itself, and an
## array is wrapped in a struct, so that it is a value.

import std/[macros, strutils]

type CTypes* = object
  definitions*: string
  shapes: seq[string] # the definition of each, with $1 for its name

proc refuse*(what: string, node: NimNode) {.noreturn.} =
  error("a kernel cannot use " & what, node)

proc identifier*(name: string): string =
  ## Nim's rules of equality make this unique, but for operators and generated names.
  for letter in name.nimIdentNormalize:
    result.add(if letter in Letters + Digits: $letter else: "_" & toHex(ord(letter), 2))

proc isApplied*(typ: NimNode, name: string): bool =
  typ.kind == nnkBracketExpr and typ[0].eqIdent(name)

proc structure*(node: NimNode): NimNode =
  ## The node's type, seen through aliases, `distinct`, `sink` and ranges.
  result = node.getTypeImpl
  if result.kind == nnkDistinctTy or result.isApplied("sink"):
    result = result[^1].structure
  elif result.isApplied("range"):
    result = result.getType[1].structure # the type of its lower bound

proc kindOf*(node: NimNode): NimTypeKind =
  ## Unlike typeKind, this sees through aliases and generic instances.
  let typ = node.structure
  case typ.kind
  of nnkPtrTy, nnkVarTy: ntyPtr
  of nnkObjectTy: ntyObject
  of nnkTupleTy, nnkTupleConstr: ntyTuple
  of nnkEnumTy: (if typ.typeKind == ntyBool: ntyBool else: ntyEnum)
  of nnkBracketExpr: (if typ.isApplied("lent"): ntyPtr else: parseEnum("nty" & typ[0].strVal, ntyNone))
  of nnkSym: parseEnum("nty" & typ.strVal, typ.typeKind)
  else: typ.typeKind

proc firstIndex*(arrayType: NimNode): BiggestInt =
  let indices = arrayType.getType[1].getType
  if indices.isApplied("range"): indices[1].intVal else: 0

proc define(types: var CTypes, shape: string): string =
  var index = types.shapes.find(shape)
  if index < 0:
    index = types.shapes.len
    types.shapes.add shape
    types.definitions.add "typedef " & shape % ("type" & $index) & ";\n"
  "type" & $index

proc cType*(types: var CTypes, node: NimNode, blame = node): string

proc defineStruct(types: var CTypes, typ, blame: NimNode): string =
  ## An object's fields go by name, and a tuple's by number.
  var members = ""
  for i, field in (if typ.kind == nnkObjectTy: typ[2] else: typ):
    if field.kind == nnkRecCase:
      refuse("an object variant", blame)
    let name = if typ.kind == nnkObjectTy: identifier(field[0].strVal) else: $i
    members.add types.cType(if field.kind == nnkIdentDefs: field[1] else: field, blame) & " f_" & name & "; "
  types.define("struct { " & members & "} $1")

proc cType*(types: var CTypes, node: NimNode, blame = node): string =
  let typ = node.structure
  case node.kindOf
  of ntyBool: "bool"
  of ntyChar: "uint8_t"
  of ntyInt .. ntyInt64: "int" & $(8 * typ.getSize) & "_t"
  of ntyUInt .. ntyUInt64: "uint" & $(8 * typ.getSize) & "_t"
  of ntyEnum: (if typ.getSize < 4: "uint" else: "int") & $(8 * typ.getSize) & "_t"
  of ntyFloat32: "float"
  of ntyFloat, ntyFloat64: "double"
  of ntyPtr, ntyPointer, ntyNil: "void *"
  of ntyUncheckedArray: types.define(types.cType(typ[1], blame) & " $1[]")
  of ntyArray:
    let count = typ.getSize div typ[2].getSize
    types.define("struct { " & types.cType(typ[2], blame) & " items[" & $count & "]; } $1")
  of ntyTuple, ntyObject:
    if typ.kind == nnkObjectTy and typ[1].kind != nnkEmpty:
      refuse("inheritance", blame)
    let name = types.defineStruct(typ, blame)
    let check = "_Static_assert(sizeof($1) == $2, \"packed, aligned or a union\");\n" % [name, $typ.getSize]
    if typ.getSize > 1 and check notin types.definitions:
      types.definitions.add check
    name
  else:
    refuse("the type " & node.getTypeInst.repr, blame)
