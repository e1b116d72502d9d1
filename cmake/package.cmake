# The Debian package: `cpack` in the build folder. Without the proxy it is named cordon-verify.
set(debian ${PROJECT_SOURCE_DIR}/deploy/debian)
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "Cordon maintainers <maintainers@cordon.example>"
    CACHE STRING "The package's maintainer")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/triggers ${PROJECT_BINARY_DIR}/debian/shlibs)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "cordon-verify and its C library check the signed, hash-chained journal of a\nrun, offline.")
if(CORDON_PROXY)
  set(CPACK_PACKAGE_NAME cordon)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "proxy that contains and records traffic between AI agents")
  string(PREPEND CPACK_DEBIAN_PACKAGE_DESCRIPTION
         "Cordon enforces who may talk to whom, and records each event before it\ntakes effect.\n\n")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS nftables)
  foreach(relation PROVIDES CONFLICTS REPLACES)
    set(CPACK_DEBIAN_PACKAGE_${relation} cordon-verify)
  endforeach()
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/postinst ${debian}/prerm ${debian}/postrm)
else()
  set(CPACK_PACKAGE_NAME cordon-verify)
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "offline verifier of Containment Journal evidence")
endif()
if(LLHTTP_SOURCES AND CORDON_LLHTTP)
  # The program then holds llhttp's code, so the package carries its licence.
  set(CPACK_EMBEDDED_COPYRIGHT /usr/share/doc/node-llhttp/copyright)
endif()
file(WRITE ${PROJECT_BINARY_DIR}/debian/shlibs
     "libcordon-verify 0 ${CPACK_PACKAGE_NAME} (>= ${PROJECT_VERSION})\n")

set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/debian.cmake)
include(CPack)
