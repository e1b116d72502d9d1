add_library(cordon_verifier STATIC
  base64.c buf.c chain.c digest.c entry.c graph.c hashmap.c header.c instant.c kinds.c kinds_lists.c
  merkle.c presume.c quote.c reach.c receipt.c record.c rule.c scan.c shape.c source.c
  utf8.c verdict.c vet.c vocabulary.c walk.c walk_claims.c walk_rules.c)
target_link_libraries(cordon_verifier PUBLIC OpenSSL::Crypto)

add_executable(cordon-verify main.c)
target_link_libraries(cordon-verify PRIVATE cordon_verifier)
