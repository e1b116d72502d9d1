# Each test_NAME.c is one program, linked with the library that its name starts with. The other
# sources in verifier/ are what the verifier's tests share.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB verifier_support CONFIGURE_DEPENDS verifier/*.c)

foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  if(NOT name MATCHES "^test_(journal|proxy)(_|$)")
    add_executable(${name} ${source} ${verifier_support})
    target_link_libraries(${name} PRIVATE cordon_verifier)
  elseif(CORDON_PROXY)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE cordon_${CMAKE_MATCH_1})
  else()
    continue()
  endif()
  target_link_libraries(${name} PRIVATE PkgConfig::CHECK)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
