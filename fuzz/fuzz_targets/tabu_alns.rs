#![no_main]

warpcheck::fuzz_target!(warpcheck_suite::tabu_alns::checks());
