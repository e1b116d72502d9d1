# install_manual(PROGRAM) installs man/PROGRAM.1.in, with its flags taken from the program's --help.
# The build runs this same file as a script to write the page.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(install_manual program)
    if(CORDON_SANITIZE OR CMAKE_CROSSCOMPILING) # The program may not run here.
      return()
    endif()
    set(template ${PROJECT_SOURCE_DIR}/man/${program}.1.in)
    set(script ${PROJECT_SOURCE_DIR}/cmake/manual.cmake)
    set(page ${PROJECT_BINARY_DIR}/man/${program}.1)
    add_custom_command(
      OUTPUT ${page}
      COMMAND ${CMAKE_COMMAND} -Dprogram=$<TARGET_FILE:${program}> -Dtemplate=${template}
              -Dpage=${page} -Dversion=${PROJECT_VERSION} -P ${script}
      DEPENDS ${program} ${template} ${script} VERBATIM)
    add_custom_target(${program}-manual ALL DEPENDS ${page})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endfunction()
  return()
endif()

cmake_minimum_required(VERSION 3.19)

function(read_help out)
  execute_process(COMMAND ${program} ${ARGN} --help OUTPUT_VARIABLE text RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${program} ${ARGN} --help failed: ${status}")
  endif()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Turns the usage line into a bold one, and each flag's line into a tagged paragraph.
function(to_roff text out)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
  string(REGEX REPLACE "^Usage: ([^\n]*)" "\\\\fB\\1\\\\fR" text "${text}")
  string(REPLACE "\n\nFlags:" "" text "${text}")
  string(REGEX REPLACE "\n  (\\\\[^ \n]+) ([A-Z][^ \n]*) +" "\n.TP\n.BI \\1 \" \\2\"\n" text "${text}")
  string(REGEX REPLACE "\n  (\\\\[^ \n]+) +" "\n.TP\n.B \\1\n" text "${text}")
  string(REGEX REPLACE "\n +" "\n" text "${text}")
  string(REPLACE "\n\n" "\n.PP\n" text "${text}")
  string(STRIP "${text}" text)
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

read_help(overview)
string(REGEX MATCH "(\n  --[^\n]*)+" flags "${overview}")
to_roff("${flags}" flags)

set(commands "")
string(REGEX MATCHALL "\n  [a-z][a-z-]*" names "${overview}")
foreach(name IN LISTS names)
  string(STRIP "${name}" name)
  read_help(help ${name})
  to_roff("${help}" help)
  string(APPEND commands ".SS ${name}\n${help}\n")
endforeach()
string(STRIP "${commands}" commands)

string(TIMESTAMP date "%Y-%m-%d" UTC) # Follows SOURCE_DATE_EPOCH.
configure_file(${template} ${page} @ONLY)
file(TOUCH ${page})
