//! Statements in which threads of a kernel meet: warp operations, barriers and atomics.

use super::{INPUTS, Place, Writer};

/// Each leaves a value in `%a`. `%b` is a lane in `MASK`.
const WARP_OPERATIONS: &[&str] = &[
    "shfl.sync.idx.b32 %a, $, %b, 31, MASK;",
    // A value from a lane outside the mask is undefined, so this drops it.
    "shfl.sync.bfly.b32 %a, $, 5, 31, MASK; xor.b32 %b, %lane, 5; bfe.u32 %b, MASK, %b, 1;
     setp.ne.u32 %q, %b, 0; selp.b32 %a, %a, 1, %q;",
    "setp.lt.s32 %q, $, 0; vote.sync.ballot.b32 %a, %q, MASK;",
    "setp.lt.u32 %q, $, 0x10000000; vote.sync.any.pred %q, %q, MASK; selp.b32 %a, $, $, %q;",
    "setp.lt.u32 %q, $, 0x10000000; vote.sync.all.pred %q, !%q, MASK; selp.b32 %a, $, $, %q;",
    "shr.u32 %a, $, 29; match.any.sync.b32 %a, %a, MASK;",
    "redux.sync.add.u32 %a, $, MASK;",
    "redux.sync.min.s32 %a, $, MASK;",
    "st.shared.b32 [%mine+512], $; bar.warp.sync MASK; sub.u32 %b, %b, %lane;
     mad.lo.u32 %b, %b, 4, %mine; ld.shared.b32 %a, [%b+512]; bar.warp.sync MASK;",
];

const BLOCK_OPERATIONS: &[&str] = &[
    "st.shared.b32 [%mine], $; bar.sync 0; rem.u32 %b, $, %threads; mov.u32 %c, slots;
     mad.lo.u32 %b, %b, 4, %c; ld.shared.b32 %a, [%b]; bar.sync 0;",
    "st.shared.b32 [%mine], $; barrier.sync 1; shl.b32 %b, %threads, 2; rem.u32 %b, $, %b;
     mov.u32 %c, slots; add.u32 %b, %b, %c; ld.shared.u8 %a, [%b]; barrier.sync 1;",
    "setp.lt.s32 %q, $, 0; bar.red.popc.u32 %a, 0, %q; add.u32 %common, %common, %a;",
    "setp.lt.u32 %q, $, 0x02000000; bar.red.or.pred %q, 0, %q; selp.b32 %a, $, $, %q;",
];

impl Writer<'_> {
    /// Sets up shared memory, and returns the register with the mask of the warp's lanes.
    pub(super) fn start_cooperation(&mut self) -> String {
        let (mask, seed) = (self.register(), self.random.bits() as u32);
        self.emit(".shared .align 4 .b32 slots[256]; .shared .align 4 .b32 total; .reg .b32 %mine, %common;");
        self.emit("mov.u32 %mine, slots; mad.lo.u32 %mine, %local_thread, 4, %mine;");
        self.emit(&format!(
            "mov.u32 %common, %ctaid.x; mad.lo.u32 %common, %common, 0x9e3779b9, {seed};"
        ));
        self.emit("sub.u32 %a, %local_thread, %lane; sub.u32 %a, %threads, %a;");
        self.emit(&format!("bmsk.clamp.b32 {mask}, 0, %a;"));
        self.emit("setp.eq.u32 %p, %local_thread, 0; @%p st.shared.b32 [total], 0; bar.sync 0;");
        mask
    }

    pub(super) fn end_cooperation(&mut self) {
        self.emit("bar.sync 0; ld.shared.b32 %a, [total];");
        self.absorb();
    }

    pub(super) fn warp_operation(&mut self, mask: &str) {
        let operation = self.random.pick(WARP_OPERATIONS).replace("MASK", mask);
        self.emit(&format!("shr.u32 %b, $, 27; bfe.u32 %c, {mask}, %b, 1; setp.eq.u32 %q, %c, 0; @%q mov.u32 %b, %lane;"));
        self.emit(&operation);
        self.absorb();
    }

    pub(super) fn block_operation(&mut self) {
        self.emit_one_of(BLOCK_OPERATIONS);
        self.absorb();
    }

    /// A load of an input, or an atomic whose order does not matter.
    pub(super) fn global_access(&mut self, place: &Place) {
        match self.random.below(3) {
            0 if place.mask.is_some() => self.emit("red.shared.add.u32 [total], $;"),
            1 => self.emit_one_of(&[
                "red.global.add.u32 [%outputs], $;",
                "atom.global.xor.b32 %a, [%outputs+8], $;",
                "red.max.s32 [%outputs+16], $;",
                "cvt.u64.u32 %w, $; atom.add.u64 %w, [%outputs+24], %w;",
            ]),
            _ => {
                self.emit(&format!(
                    "rem.u32 %a, $, {}; mad.wide.u32 %w, %a, 4, %inputs;",
                    2 * INPUTS
                ));
                self.emit("ld.global.nc.b32 %a, [%w];");
                self.absorb();
            }
        }
    }
}
