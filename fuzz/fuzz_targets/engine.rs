#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| warpcheck_suite::robustness::engine(bytes));
