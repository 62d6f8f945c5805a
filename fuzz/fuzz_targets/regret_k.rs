#![no_main]

warpcheck::fuzz_target!(warpcheck_suite::regret_k::checks());
