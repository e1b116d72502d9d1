"""Seeded random runs: one call at a time (sequential/), and many under way (interleaved/)."""
