# embed_texts(OUTPUT SYMBOL FILE...) writes a C source that defines `const char *const SYMBOL[]`:
# the text of each file, then NULL. SYMBOL_names has their names in the same way.
function(embed_texts output symbol)
  set(source "extern const char *const ${symbol}[];\nconst char *const ${symbol}[] = {\n")
  set(names "")
  foreach(path IN LISTS ARGN)
    file(READ "${path}" hex HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
    get_filename_component(name "${path}" NAME)
    string(APPEND names "\"${name}\", ")
    string(APPEND source "    (const char[]){${bytes} 0},\n")
  endforeach()
  string(APPEND source "    0,\n};\nextern const char *const ${symbol}_names[];\n")
  file(GENERATE OUTPUT "${output}"
       CONTENT "${source}const char *const ${symbol}_names[] = {${names}0};\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()
