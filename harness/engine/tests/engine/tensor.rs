//! `wmma` and `wgmma` get the checks of any other access. `cases/instructions` has their values.

use warpcheck_core::{Backend, Kind, Request, Role};
use warpcheck_engine::Engine;

use crate::{plan, program, words};

/// The kinds found when `threads` threads run `body` on a buffer of `len` words.
fn kinds(body: &str, threads: u64, len: usize) -> Vec<Kind> {
    let plan = plan(1, threads, vec![words("data", len, Role::InOut)]);
    let outcome = Engine::new().run(&program(1, body), &plan, &Request::default());
    assert!(outcome.unchecked.is_none(), "{outcome:?}");
    outcome.findings.iter().map(|finding| finding.kind).collect()
}

const FRAGMENT: &str = "{%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}";

fn load(stride: u32) -> String {
    format!("wmma.load.a.sync.aligned.row.m16n16k16.f16 {FRAGMENT}, [%b0], {stride};")
}

#[test]
fn a_load_needs_its_lines_and_not_the_padding_after_the_last() {
    let needed = (15 * 24 + 16) / 2;
    assert_eq!(kinds(&load(24), 32, needed), []);
    assert_eq!(kinds(&load(24), 32, needed - 1), [Kind::OutOfBounds]);
}

#[test]
fn a_stride_that_is_no_multiple_of_sixteen_bytes_is_misaligned() {
    assert_eq!(kinds(&load(18), 32, 256), [Kind::Misaligned]);
}

#[test]
fn a_load_needs_the_whole_warp() {
    let body = format!("setp.lt.u32 %p0, %t, 16; @%p0 {} bar.sync 0;", load(16));
    assert_eq!(kinds(&body, 32, 256), [Kind::InvalidSync]);
}

#[test]
fn two_warps_that_update_one_tile_race() {
    let body = format!(
        "wmma.load.c.sync.aligned.row.m16n16k16.s32 {FRAGMENT}, [%b0]; add.u32 %r0, %r0, %t;
        wmma.store.d.sync.aligned.col.m16n16k16.s32 [%b0], {FRAGMENT};"
    );
    assert_eq!(kinds(&body, 32, 256), []);
    assert_eq!(kinds(&body, 64, 256).first(), Some(&Kind::DataRace));
}

/// Fills a tile of 2 KiB that follows another variable, and multiplies it by its own first rows.
fn product(barrier: &str, stride: u64) -> String {
    let descriptor = (stride / 16) << 32 | (128 / 16) << 16;
    format!(
        ".shared .align 128 .b8 before[384]; .shared .align 128 .b8 tile[2048];
        st.shared.u32 [before], 0; mov.u32 %r8, tile; mad.lo.u32 %r9, %t, 16, %r8;
        st.shared.v4.u32 [%r9], {{%t, %t, %t, %t}}; fence.proxy.async; {barrier}
        bfe.u32 %r8, %r8, 4, 14; cvt.u64.u32 %rd0, %r8; or.b64 %rd0, %rd0, {descriptor};
        wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {{%r0, %r1, %r2, %r3}}, %rd0, %rd0, 0;
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
        mad.wide.u32 %rd1, %t, 4, %b0; st.u32 [%rd1], %r0;"
    )
}

#[test]
fn a_descriptor_is_checked_against_the_variable_that_it_starts_in() {
    assert_eq!(kinds(&product("bar.sync 0;", 256), 128, 128), []);
    assert_eq!(kinds(&product("bar.sync 0;", 272), 128, 128), [Kind::OutOfBounds]);
    assert_eq!(kinds(&product("", 256), 128, 128).first(), Some(&Kind::DataRace));
}
