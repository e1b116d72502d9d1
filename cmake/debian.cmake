# CPack runs this on the staged files, to add what Debian asks of a package and of no other install.
set(share ${CPACK_TEMPORARY_INSTALL_DIRECTORY}/usr/share)
set(doc ${share}/doc/${CPACK_PACKAGE_NAME})
set(debian ${CMAKE_CURRENT_LIST_DIR}/../deploy/debian)

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog
     "${CPACK_PACKAGE_NAME} (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
     "  * Built from source. The changes are in the repository's history.\n\n"
     " -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
configure_file(${debian}/copyright ${doc}/copyright COPYONLY)
if(EXISTS "${CPACK_EMBEDDED_COPYRIGHT}")
  configure_file(${CPACK_EMBEDDED_COPYRIGHT} ${doc}/copyright.llhttp COPYONLY)
endif()
configure_file(${debian}/lintian-overrides ${share}/lintian/overrides/${CPACK_PACKAGE_NAME} COPYONLY)

file(GLOB pages ${share}/man/man1/*.1)
execute_process(COMMAND gzip -9n ${doc}/changelog ${pages} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_INSTALL_DIRECTORY}
                COMMAND_ERROR_IS_FATAL ANY)
