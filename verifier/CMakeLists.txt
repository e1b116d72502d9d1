file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cordon_verifier STATIC ${sources})
target_link_libraries(cordon_verifier PUBLIC OpenSSL::Crypto)

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(cordon-verify ${sources})
target_link_libraries(cordon-verify PRIVATE cordon_verifier)
