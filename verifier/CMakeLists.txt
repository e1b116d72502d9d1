add_library(cordon_verifier STATIC
  buf.c chain.c digest.c entry.c graph.c hashmap.c header.c instant.c kinds.c merkle.c quote.c
  reach.c receipt.c rule.c scan.c shape.c utf8.c vet.c vocabulary.c walk.c walk_claims.c
  walk_rules.c)
target_link_libraries(cordon_verifier PUBLIC OpenSSL::Crypto)
