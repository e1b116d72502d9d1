# cordon-faulty: the cordon program with a clock, a disk and an allocator that tests steer.
# test/scenario/harness/faults.py is the other end.
add_executable(cordon-faulty ${PROJECT_SOURCE_DIR}/proxy/cli/main.c clock.c disk.c memory.c plan.c
                             resolver.c)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
target_link_libraries(cordon-faulty PRIVATE cordon_proxy PkgConfig::SQLITE ${CMAKE_DL_LIBS})

foreach(name clock_gettime time malloc calloc realloc reallocarray strdup vasprintf __vasprintf_chk
             tsearch curl_global_init)
  target_link_options(cordon-faulty PRIVATE LINKER:--wrap=${name})
endforeach()
