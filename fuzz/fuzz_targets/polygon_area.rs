#![no_main]

warpcheck::fuzz_target!(warpcheck_suite::polygon_area::checks());
