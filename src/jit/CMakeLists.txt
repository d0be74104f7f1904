# LLVM's own CMake package needs a C++ compiler, so ask llvm-config instead.
find_program(COLOAD_LLVM_CONFIG NAMES llvm-config-22 llvm-config-21 llvm-config-20 llvm-config-19 llvm-config)
foreach(question version includedir libfiles)
    if(COLOAD_LLVM_CONFIG)
        execute_process(COMMAND ${COLOAD_LLVM_CONFIG} --link-shared --${question}
            OUTPUT_VARIABLE llvm_${question} OUTPUT_STRIP_TRAILING_WHITESPACE)
    endif()
endforeach()
if(NOT llvm_libfiles OR llvm_version VERSION_LESS 19)
    unset(COLOAD_LLVM_CONFIG CACHE)
    message(FATAL_ERROR "The CPU device needs the shared library of LLVM 19 or later (Debian: llvm-22-dev). "
        "Install it, name its llvm-config with -DCOLOAD_LLVM_CONFIG=PATH, or build without by -DCOLOAD_JIT=OFF.")
endif()
# Debian's llvm-config names a link that belongs to the -dev package. With that folder in the run path,
# dpkg-shlibdeps would see the library twice, and on some runs leave it out of the package's dependencies.
file(REAL_PATH "${llvm_libfiles}" llvm_library)
add_library(coload_llvm INTERFACE IMPORTED GLOBAL)
target_include_directories(coload_llvm INTERFACE ${llvm_includedir})
target_link_libraries(coload_llvm INTERFACE ${llvm_library})

add_subdirectory(ir)
add_subdirectory(llvm)
add_subdirectory(soft)
add_subdirectory(ptx)
add_subdirectory(amdgpu)

add_library(coload-jit MODULE plugin.c)
target_link_libraries(coload-jit PRIVATE coload_jit_amdgpu coload_jit_llvm coload_jit_ptx)
target_link_options(coload-jit PRIVATE LINKER:--exclude-libs,ALL)
