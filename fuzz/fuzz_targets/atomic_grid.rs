#![no_main]

warpcheck::fuzz_target!(warpcheck_suite::atomic_grid::checks());
