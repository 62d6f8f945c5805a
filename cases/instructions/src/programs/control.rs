//! Branches, loops and calls.

use super::{Place, Writer};

impl Place {
    /// The place inside a statement that only some threads of the block may enter.
    fn inner(&self, mask: Option<String>) -> Self {
        let escapes = if mask.is_some() { Vec::new() } else { self.escapes.clone() };
        Self { depth: self.depth + 1, mask, uniform: false, escapes }
    }
}

impl Writer<'_> {
    /// The lanes of `mask` for which a predicate holds, in a new register.
    fn ballot(&mut self, predicate: &str, mask: Option<&String>) -> Option<String> {
        let (mask, ballot) = (mask?, self.register());
        self.emit(&format!("vote.sync.ballot.b32 {ballot}, {predicate}, {mask};"));
        Some(ballot)
    }

    /// A value to branch on, and whether it is the same for the whole block.
    fn decider(&mut self, place: &Place) -> (&'static str, bool) {
        match self.random.below(6) {
            0 | 1 if place.uniform => {
                self.emit("mad.lo.u32 %common, %common, 0x01000193, 0x9e3779b9;");
                ("%common", true)
            }
            2 if self.is_kernel => {
                self.emit("shr.u32 %b, %thread, 4; mul.lo.u32 %b, %b, 0x9e3779b9;");
                ("%b", false)
            }
            _ => ("$", false),
        }
    }

    pub(super) fn conditional(&mut self, place: &Place) {
        let (value, uniform) = self.decider(place);
        self.condition(value);
        let masks = ["%p", "!%p"].map(|predicate| self.ballot(predicate, place.mask.as_ref()));
        let [taken, other] = masks.map(|mask| Place { uniform, ..place.inner(mask) });
        let (otherwise, end) = (self.label(), self.label());
        self.emit(&format!("@!%p bra {otherwise};"));
        self.block(&taken);
        self.emit(&format!("bra {end}; {otherwise}:"));
        if self.random.one_in(2) {
            self.block(&other);
        }
        self.emit(&format!("{end}:"));
    }

    pub(super) fn repetition(&mut self, place: &Place) {
        let (value, uniform) = self.decider(place);
        let (counter, head, end) = (self.register(), self.label(), self.label());
        self.emit(&format!("bfe.u32 {counter}, {value}, 11, 2;"));
        // A loop either knows which lanes are still in it, or lets them break and continue.
        let mut inner = Place { uniform, ..place.inner(None) };
        match &place.mask {
            Some(outer) if uniform || self.random.one_in(2) => {
                let mask = self.register();
                self.emit(&format!(
                    "mov.b32 {mask}, {outer}; {head}: setp.ne.u32 %p, {counter}, 0;"
                ));
                self.emit(&format!("vote.sync.ballot.b32 {mask}, %p, {mask};"));
                inner.mask = Some(mask);
            }
            _ => {
                self.emit(&format!("{head}: setp.ne.u32 %p, {counter}, 0;"));
                inner.escapes.extend([head.clone(), end.clone()]);
            }
        }
        self.emit(&format!("@!%p bra {end}; sub.u32 {counter}, {counter}, 1;"));
        self.block(&inner);
        self.emit(&format!("bra {head}; {end}:"));
    }

    pub(super) fn switch(&mut self, place: &Place) {
        let (table, end, cases) = (self.label(), self.label(), [(); 3].map(|()| self.label()));
        self.emit("bfe.u32 %c, $, 7, 2;");
        let mask = place.mask.as_ref().map(|outer| {
            let mask = self.register();
            self.emit(&format!("match.any.sync.b32 {mask}, %c, {outer};"));
            mask
        });
        self.emit(&format!(
            "{table}: .branchtargets {}, {end}; brx.idx %c, {table};",
            cases.join(", ")
        ));
        let inner = Place { depth: place.depth + 2, ..place.inner(mask) };
        for case in cases {
            self.emit(&format!("{case}:"));
            self.block(&inner);
            if inner.mask.is_some() || self.random.one_in(2) {
                self.emit(&format!("bra {end};"));
            }
        }
        self.emit(&format!("{end}:"));
    }

    pub(super) fn escape(&mut self, place: &Place) {
        let label = &place.escapes[self.random.below(place.escapes.len() as u64) as usize];
        let guard = self.condition("$");
        self.emit(&format!("{guard} bra {label};"));
    }

    pub(super) fn call(&mut self) {
        let [one, other] = [(); 2].map(|()| format!("KERNEL_{}", self.random.below(self.callees)));
        let levels = self.random.below(4);
        self.emit(&format!("mad.lo.u32 %b, $, 4, {levels};"));
        if !self.random.one_in(3) {
            return self.call_with(&one, "");
        }
        let (guard, prototype) = (self.condition("$"), self.label());
        self.emit(&format!("mov.u64 %z, {one}; {guard} mov.u64 %z, {other};"));
        self.emit(&format!(
            "{prototype}: .callprototype (.param .b32 _) _ (.param .b32 _, .param .b32 _);"
        ));
        self.call_with("%z", &format!(", {prototype}"));
    }

    /// Calls a function with a variable and `%b`.
    pub(super) fn call_with(&mut self, callee: &str, prototype: &str) {
        self.emit("{ .param .b32 x; .param .b32 y; .param .b32 r;");
        self.emit("st.param.b32 [x], $; st.param.b32 [y], %b;");
        self.emit(&format!("call (r), {callee}, (x, y){prototype}; ld.param.b32 %a, [r]; }}"));
        self.absorb();
    }
}
