#![no_main]

warpcheck::fuzz_target!(warpcheck_suite::laguerre::checks());
