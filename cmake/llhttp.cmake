# Finds llhttp for the pooled transport, and names it cordon_llhttp. Debian 12 has no such library,
# but its package node-llhttp holds the C source.
pkg_check_modules(LLHTTP QUIET IMPORTED_TARGET libllhttp>=8.1)
if(NOT LLHTTP_FOUND)
  find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp NO_DEFAULT_PATH)
  find_path(LLHTTP_HEADERS llhttp.h PATHS /usr/share/include/llhttp NO_DEFAULT_PATH)
endif()
set(available OFF)
if(LLHTTP_FOUND OR (LLHTTP_SOURCES AND LLHTTP_HEADERS))
  set(available ON)
endif()
option(CORDON_LLHTTP "Build the pooled transport for plain HTTP" ${available})

if(NOT CORDON_LLHTTP)
  return()
elseif(NOT available)
  message(FATAL_ERROR "CORDON_LLHTTP needs libllhttp-dev or node-llhttp")
elseif(LLHTTP_FOUND)
  add_library(cordon_llhttp ALIAS PkgConfig::LLHTTP)
else()
  add_library(cordon_llhttp STATIC ${LLHTTP_SOURCES}/api.c ${LLHTTP_SOURCES}/http.c
                                   ${LLHTTP_SOURCES}/llhttp.c)
  target_include_directories(cordon_llhttp SYSTEM PUBLIC ${LLHTTP_HEADERS})
  # Without this, version 8 does not check what follows a chunk.
  target_compile_definitions(cordon_llhttp PUBLIC LLHTTP_STRICT_MODE=1)
  target_compile_options(cordon_llhttp PRIVATE -w)
endif()
