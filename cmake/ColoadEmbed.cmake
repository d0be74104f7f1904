# coload_embed(<target> NAME <symbol> FILE <path>)
#
# Links a file of GPU code into <target>, and links it again whenever the file changes. The target's sources can
# include "<symbol>.h", which declares `const unsigned char <symbol>[]` and `const size_t <symbol>_size`.
# A relative <path> starts in the current source folder. The file may be the output of a custom command.
#
# When cross-compiling, set COLOAD_EXECUTABLE to a `coload` that runs on the build machine.
include_guard(GLOBAL)

function(_coload_program variable)
    set(${variable} coload::cli PARENT_SCOPE)
    if(COLOAD_EXECUTABLE)
        set(${variable} "${COLOAD_EXECUTABLE}" PARENT_SCOPE)
    endif()
endfunction()

function(coload_embed target)
    cmake_parse_arguments(PARSE_ARGV 1 embed "" "NAME;FILE" "")
    if(NOT DEFINED embed_NAME OR NOT DEFINED embed_FILE OR DEFINED embed_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "Usage: coload_embed(<target> NAME <symbol> FILE <path>)")
    endif()
    if(NOT embed_NAME MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
        message(FATAL_ERROR "coload_embed: '${embed_NAME}' is not a C identifier")
    endif()
    _coload_program(program)

    # An object file needs no compiling, but suits only the machine that writes it.
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.embedded")
    set(output "${folder}/${embed_NAME}.o")
    if(CMAKE_CROSSCOMPILING)
        set(output "${folder}/${embed_NAME}.c")
    endif()
    get_filename_component(input "${embed_FILE}" ABSOLUTE)

    file(CONFIGURE OUTPUT "${folder}/${embed_NAME}.h" @ONLY CONTENT [[
/* Written by coload_embed(). */
#pragma once
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
extern const unsigned char @embed_NAME@[];
extern const size_t @embed_NAME@_size;
#ifdef __cplusplus
}
#endif
]])
    add_custom_command(
        OUTPUT "${output}"
        COMMAND "${program}" embed "${input}" --name ${embed_NAME} -o "${output}"
        DEPENDS "${program}" "${input}"
        COMMENT "Embedding ${embed_NAME}"
        VERBATIM)
    target_sources(${target} PRIVATE "${output}")
    target_include_directories(${target} PRIVATE "${folder}")
endfunction()
