pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET GLOBAL libcjson)

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
embed_texts(${CMAKE_CURRENT_BINARY_DIR}/migrations.c sqlite_migrations ${migrations})

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cordon_journal STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/migrations.c)
target_link_libraries(cordon_journal PUBLIC cordon_verifier PkgConfig::CJSON Threads::Threads m
                      PRIVATE PkgConfig::SQLITE)
