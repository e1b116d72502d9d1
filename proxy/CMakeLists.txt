pkg_check_modules(MHD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.80)
pkg_check_modules(JOSE REQUIRED IMPORTED_TARGET jose>=11)
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/cli/main.c)
file(GLOB pooled CONFIGURE_DEPENDS transport/pooled/*.c)
list(REMOVE_ITEM sources ${pooled})
file(GLOB assets CONFIGURE_DEPENDS console/assets/*)
embed_texts(${CMAKE_CURRENT_BINARY_DIR}/assets.c console_assets ${assets})
embed_texts(${CMAKE_CURRENT_BINARY_DIR}/team_schema.c team_schema
            ${PROJECT_SOURCE_DIR}/schema/team.schema.json)
add_library(cordon_proxy STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/assets.c
            ${CMAKE_CURRENT_BINARY_DIR}/team_schema.c)
target_link_libraries(cordon_proxy PUBLIC cordon_journal PkgConfig::MHD PkgConfig::CURL
                      PkgConfig::JOSE PkgConfig::SODIUM PkgConfig::YAML OpenSSL::SSL ZLIB::ZLIB)

include(${PROJECT_SOURCE_DIR}/cmake/llhttp.cmake)
if(CORDON_LLHTTP)
  target_sources(cordon_proxy PRIVATE ${pooled})
  target_compile_definitions(cordon_proxy PRIVATE CORDON_LLHTTP)
  target_link_libraries(cordon_proxy PUBLIC cordon_llhttp)
endif()

add_executable(cordon cli/main.c)
target_link_libraries(cordon PRIVATE cordon_proxy)
