# embed_texts(OUTPUT SYMBOL FILE...) writes a C source that defines `const char *const SYMBOL[]`:
# the text of each file, then NULL.
function(embed_texts output symbol)
  set(source "extern const char *const ${symbol}[];\nconst char *const ${symbol}[] = {\n")
  foreach(path IN LISTS ARGN)
    file(READ "${path}" hex HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
    string(APPEND source "    (const char[]){${bytes} 0},\n")
  endforeach()
  file(GENERATE OUTPUT "${output}" CONTENT "${source}    0,\n};\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()
