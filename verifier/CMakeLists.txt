file(GLOB sources CONFIGURE_DEPENDS base/*.c format/*.c rules/*.c evidence/*.c)
add_library(cordon_verifier STATIC ${sources})
target_link_libraries(cordon_verifier PUBLIC OpenSSL::Crypto)
set_target_properties(cordon_verifier PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden)

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(cordon-verify ${sources})
target_link_libraries(cordon-verify PRIVATE cordon_verifier)
install(TARGETS cordon-verify)
install_manual(cordon-verify)
# web/make.sh builds the page, with a compiler of its own.
install(FILES ${PROJECT_BINARY_DIR}/verify.html DESTINATION ${CMAKE_INSTALL_DATADIR}/cordon OPTIONAL)

# libcordon-verify exports only what library/cordon/verify.h declares.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)
add_library(cordon_verify_shared SHARED library/verify.c)
target_link_libraries(cordon_verify_shared PRIVATE cordon_verifier)
target_link_options(cordon_verify_shared PRIVATE LINKER:--version-script=${exports})
set_target_properties(cordon_verify_shared PROPERTIES OUTPUT_NAME cordon-verify
                      VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})

# The paths in the pkg-config file are relative to it, so it holds under any prefix.
file(RELATIVE_PATH headers_from_libraries
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(library/cordon-verify.pc.in cordon-verify.pc @ONLY)
install(TARGETS cordon_verify_shared LIBRARY COMPONENT library)
install(DIRECTORY library/cordon TYPE INCLUDE COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cordon-verify.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
