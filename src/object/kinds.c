/* The kinds of image: their names, and what makes those loadable that are not. */
#include "object/object.h"

typedef struct kind_row {
    const char *name, *extension, *remedy;
} kind_row;

static const kind_row kinds[] = {
    [COLOAD_IMAGE_UNKNOWN] =
        {"unknown", "bin",
         "it is in no format that coload knows; rebuild it as PTX, a cubin or an AMD code object"},
    [COLOAD_IMAGE_PTX] = {"ptx", "ptx", ""},
    [COLOAD_IMAGE_CUBIN] = {"cubin", "cubin", ""},
    [COLOAD_IMAGE_HSACO] = {"hsaco", "hsaco", ""},
    [COLOAD_IMAGE_BITCODE] = {"bitcode", "bc",
                              "it is LLVM bitcode, not yet compiled for a device; link it (clang++ -fgpu-rdc "
                              "--hip-link), or build without -fgpu-rdc and -emit-llvm"},
    [COLOAD_IMAGE_LTO_IR] =
        {"lto-ir", "ltoir",
         "it is LTO-IR, which only NVIDIA's linker compiles; link it (nvcc -dlink -dlto), or "
         "build without -dlto"},
    [COLOAD_IMAGE_SPIRV] =
        {"spirv", "spv",
         "it is SPIR-V, which must be translated first; rebuild with --offload-arch=gfxNNN or "
         "--offload-arch=sm_NN"},
    [COLOAD_IMAGE_KPACK] =
        {"kpack", "kpackref",
         "it is a kpack reference, and the code is in a separate .kpack archive; unpack the code "
         "object from that with ROCm's kpack tools, and load it"},
    [COLOAD_IMAGE_STRIPPED] =
        {"stripped", "bin",
         "its section was stripped of its bytes; use the file that this one was split from"},
};

static const kind_row *row_of(coload_image_kind kind) {
    return &kinds[(size_t)kind < COLOAD_COUNT(kinds) ? kind : COLOAD_IMAGE_UNKNOWN];
}

const char *coload_image_kind_name(coload_image_kind kind) {
    return row_of(kind)->name;
}

const char *coload_image_kind_extension(coload_image_kind kind) {
    return row_of(kind)->extension;
}

/* Relocatable PTX has none: it loads unless it has undefined symbols. */
const char *coload_image_remedy(const coload_image *image) {
    if (image->obsolete)
        return "it is a version 2 code object, which current runtimes refuse; rebuild with "
               "-mcode-object-version=5";
    if (image->relocatable && image->kind == COLOAD_IMAGE_CUBIN)
        return "it is relocatable code; link it (nvcc -dlink), or build without -rdc=true";
    if (image->relocatable && image->kind == COLOAD_IMAGE_HSACO)
        return "it is relocatable code; link it (ld.lld -shared), or build without -c";
    return row_of(image->kind)->remedy;
}
