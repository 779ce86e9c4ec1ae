//! A line as typed at the prompt.

#![no_main]

libfuzzer_sys::fuzz_target!(|line: &str| {
    if let Some(Err(error)) = zset_cli::parse_line(line) {
        assert!(!error.to_string().is_empty());
    }
});
