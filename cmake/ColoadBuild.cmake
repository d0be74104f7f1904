# coload_build(<output> SOURCES <file>... [TARGETS <target>...] [INCLUDE_DIRECTORIES <folder>...]
#              [DEFINITIONS <name>[=<value>]...] [OPTIONS <option>...])
#
# A rule that makes the bundle <output> with `coload build`, and makes it again when a source or a header that it
# includes changes. A relative <output> is in the current binary folder, and a relative input in the source folder.
#
# coload_add_kernels(<target> NAME <symbol> SOURCES <file>... ...)
#
# Builds in the same way, and links the bundle into <target> as coload_embed does.
include_guard(GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/ColoadEmbed.cmake)

# Functions keep the policies that they were defined under; depfiles need those of 3.20.
cmake_policy(PUSH)
cmake_policy(VERSION 3.24)

function(coload_build output)
    cmake_parse_arguments(PARSE_ARGV 1 build "" "" "SOURCES;TARGETS;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
    if(NOT DEFINED build_SOURCES OR DEFINED build_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "Usage: coload_build(<output> SOURCES <file>... [TARGETS <target>...] "
            "[INCLUDE_DIRECTORIES <folder>...] [DEFINITIONS <name>[=<value>]...] [OPTIONS <option>...])")
    endif()
    _coload_program(program)
    cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    cmake_path(GET output FILENAME name)

    set(sources "")
    foreach(source IN LISTS build_SOURCES)
        cmake_path(ABSOLUTE_PATH source)
        list(APPEND sources "${source}")
    endforeach()
    foreach(folder IN LISTS build_INCLUDE_DIRECTORIES)
        cmake_path(ABSOLUTE_PATH folder)
        list(APPEND build_OPTIONS "-I${folder}")
    endforeach()
    list(TRANSFORM build_DEFINITIONS PREPEND -D)
    list(TRANSFORM build_TARGETS PREPEND --target=)

    add_custom_command(
        OUTPUT "${output}"
        COMMAND "${program}" build ${sources} ${build_TARGETS} ${build_DEFINITIONS} ${build_OPTIONS}
            --depfile "${output}.d" -o "${output}"
        DEPENDS "${program}" ${sources}
        DEPFILE "${output}.d"
        COMMENT "Building kernels ${name}"
        VERBATIM)
endfunction()

function(coload_add_kernels target keyword symbol)
    if(NOT keyword STREQUAL "NAME")
        message(FATAL_ERROR "Usage: coload_add_kernels(<target> NAME <symbol> SOURCES <file>... ...)")
    endif()
    set(bundle "${CMAKE_CURRENT_BINARY_DIR}/${target}.embedded/${symbol}.bundle")
    coload_build("${bundle}" ${ARGN})
    coload_embed(${target} NAME "${symbol}" FILE "${bundle}")
endfunction()

cmake_policy(POP)
