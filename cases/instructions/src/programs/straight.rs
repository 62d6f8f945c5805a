//! Statements that involve one thread and no branch.

use super::Writer;

/// Each leaves a value in `%a`. Floats name their rounding so that ptxas fuses nothing.
const EXPRESSIONS: &[&str] = &[
    "sub.s32 %a, $, $;",
    "mad.lo.s32 %a, $, $, $;",
    "mul.hi.u32 %a, $, $;",
    "min.s32 %a, $, $;",
    "lop3.b32 %a, $, $, $, 0xe8;",
    "and.b32 %a, $, 31; shr.s32 %a, $, %a;",
    "shf.r.wrap.b32 %a, $, $, $;",
    "prmt.b32 %a, $, $, $;",
    "popc.b32 %a, $;",
    "brev.b32 %a, $;",
    "bfe.s32 %a, $, 5, 11;",
    "dp4a.s32.u32 %a, $, $, $;",
    "shr.u32 %a, $, 20; or.b32 %a, %a, 1; div.s32 %a, $, %a;",
    "or.b32 %a, $, 1; rem.u32 %a, $, %a;",
    "setp.lt.u32 %q, $, $; selp.b32 %a, $, $, %q;",
    "add.cc.u32 %b, $, $; addc.u32 %a, $, %b;",
    "mul.wide.s32 %w, $, $; shr.s64 %w, %w, 17; cvt.u32.u64 %a, %w;",
    "mov.b64 %w, {$, $}; mov.b64 %z, {$, $}; mul.lo.u64 %w, %w, %z; mov.b64 {%b, %a}, %w;",
    "mov.b32 {%h, %k}, $; mul.lo.s16 %h, %h, %k; shr.u16 %h, %h, 3; cvt.s32.s16 %a, %h;",
    "cvt.rn.f32.s32 %a, $; cvt.rz.f32.u32 %b, $; fma.rn.f32 %a, %a, 0f3e99999a, %b;",
    "cvt.rn.f32.u32 %a, $; sqrt.rn.f32 %a, %a; cvt.rni.s32.f32 %a, %a;",
    "cvt.rn.f64.s32 %w, $; div.rn.f64 %w, %w, 0d4008000000000000; mov.b64 {%a, %b}, %w;",
];

impl Writer<'_> {
    /// Mixes `%a` into a variable, which keeps variables from decaying to constants.
    pub(super) fn absorb(&mut self) {
        let variable = format!("%v{}", self.random.below(super::VARIABLES));
        let guard = if self.random.one_in(4) { self.condition("$") } else { "" };
        self.emit(&format!("{guard} mad.lo.u32 {variable}, {variable}, 5, %a;"));
    }

    /// Sets `%p` from a value, and returns a guard on it.
    pub(super) fn condition(&mut self, value: &str) -> &'static str {
        let (start, width) = (self.random.below(28), self.random.pick(&[1, 1, 1, 2, 4]));
        let test = self.random.pick(&["eq", "ne"]);
        self.emit(&format!("bfe.u32 %c, {value}, {start}, {width}; setp.{test}.u32 %p, %c, 0;"));
        self.random.pick(&["@%p", "@!%p"])
    }

    pub(super) fn arithmetic(&mut self) {
        self.emit_one_of(EXPRESSIONS);
        self.absorb();
    }

    pub(super) fn local_access(&mut self) {
        let (ty, offsets) = self.random.pick(&[("u32", 28), ("u32", 28), ("s16", 30), ("u8", 31)]);
        self.emit(&format!(
            "and.b32 %a, $, {offsets}; cvt.u64.u32 %w, %a; add.u64 %w, %w, %array;"
        ));
        let space = if self.random.one_in(3) { "" } else { ".local" };
        if space.is_empty() {
            self.emit("cvta.local.u64 %w, %w;");
        }
        self.emit(&format!("ld{space}.{ty} %a, [%w]; st{space}.{ty} [%w], $;"));
        self.absorb();
    }
}
