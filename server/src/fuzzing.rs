//! Entry points for the fuzzers in tests/fuzz.
