cmake_minimum_required(VERSION 3.19)
project(cordon VERSION 0.1.0 LANGUAGES C)

option(CORDON_PROXY "Build the proxy as well as the verifier" ON)
option(CORDON_TESTS "Build the unit tests" OFF)
option(CORDON_WERROR "Treat warnings as errors" OFF)
set(CORDON_SANITIZE "" CACHE STRING "Value of -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE CORDON_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes)
if(CORDON_WERROR)
  add_compile_options(-Werror)
endif()
if(CORDON_SANITIZE)
  add_compile_options(-fsanitize=${CORDON_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CORDON_SANITIZE})
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Hardening. FORTIFY needs the optimiser, and would hide calls from a sanitizer.
  include(CheckPIESupported)
  check_pie_supported()
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  add_compile_options(-fstack-protector-strong -fstack-clash-protection
                      "$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
  add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)
endif()

include(GNUInstallDirs)
include(cmake/manual.cmake)

find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto OPTIONAL_COMPONENTS SSL)
add_subdirectory(verifier)

if(CORDON_PROXY)
  find_package(PkgConfig REQUIRED)
  find_package(Threads REQUIRED)
  add_subdirectory(journal)
  add_subdirectory(proxy)

  install(TARGETS cordon)
  install_manual(cordon)
  install(FILES deploy/systemd/cordon.service DESTINATION lib/systemd/system)
  install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME cordon.conf)
  install(FILES deploy/agents.nft deploy/prometheus/cordon-rules.yaml
          DESTINATION ${CMAKE_INSTALL_DATADIR}/cordon)
  install(FILES README.md CONTRIBUTING.md SECURITY.md TYPE DOC)
  install(DIRECTORY clients/python/docs DESTINATION ${CMAKE_INSTALL_DOCDIR}/clients/python)
  install(FILES clients/python/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/clients/python)
  install(DIRECTORY docs schema TYPE DOC PATTERN *.py EXCLUDE PATTERN __pycache__ EXCLUDE)
endif()
include(cmake/package.cmake)
if(SKBUILD) # pip is building, by way of pyproject.toml.
  install(TARGETS cordon cordon-verify DESTINATION cordon_programs/bin COMPONENT wheel)
endif()

if(CORDON_TESTS)
  enable_testing()
  add_subdirectory(test/unit)
  # A scenario builds this against the installed library. It is named here for clang-tidy.
  add_library(library_user OBJECT EXCLUDE_FROM_ALL test/scenario/c/audit.c)
  target_include_directories(library_user PRIVATE verifier/library)
  if(CORDON_PROXY)
    add_subdirectory(test/faults)
  endif()
endif()

if(CORDON_SANITIZE MATCHES "fuzzer")
  add_subdirectory(test/fuzz)
endif()
