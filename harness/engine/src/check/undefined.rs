//! Undefined values: unwritten memory, unwritten registers, and shuffles from absent lanes.
//!
//! Model: correct code copies such values and drops them, so reading one is no fault. A first run
//! gives them zeros and notes where they arise. Replays on the same schedule then give them other
//! garbage, and one is a finding if that changes a result, or whether and where the kernel faults.
//!
//! Blind spots: a value that matters only when it equals none of the few kinds of garbage tried,
//! and reads that the optimizer has deleted, which a `-G` build keeps.

use rustc_hash::FxHashSet;
use warpcheck_core::{Finding, Kind};
use warpcheck_isa::Mask;
use warpcheck_ptx::FunctionId;

use crate::code::UndefinedRegister;
use crate::exec::Exec;
use crate::lanes;
use crate::memory::{Footprint, ObjectKind};

/// Words that read as NaN or -1, as a large positive number, as a large negative one, and as a
/// flag that is set. The finite ones are needed because `fmaxf` hides a NaN.
pub const GARBAGE: [u32; 4] = [u32::MAX, 0x4b4b_4b4b, 0xcbcb_cbcb, 1];

/// An instruction at which undefined values arise.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    function: FunctionId,
    instruction: u32,
    in_register: bool,
}

pub struct Source {
    pub origin: Origin,
    /// What to report if it matters.
    pub finding: Finding,
}

impl Source {
    /// Compilers leave many registers unwritten on paths that never use them.
    pub fn is_register(&self) -> bool {
        self.origin.in_register
    }
}

/// What undefined values are in one run.
#[derive(Clone, Default)]
pub struct Garbage {
    pub word: u32,
    /// The origins that get `word`. The rest get zeros.
    pub only: FxHashSet<Origin>,
}

#[derive(Default)]
pub struct Undefined {
    garbage: Garbage,
    seen: FxHashSet<Origin>,
    /// In the order in which they first arose.
    pub sources: Vec<Source>,
}

impl Undefined {
    pub fn new(garbage: Garbage) -> Self {
        Self { garbage, ..Self::default() }
    }
}

impl Exec<'_> {
    /// The garbage for a value that arises at op `pc` of the running function.
    fn garbage(
        &mut self,
        pc: u32,
        in_register: bool,
        describe: impl FnOnce(&Self) -> Finding,
    ) -> u32 {
        let instruction = self.function.ops[pc as usize].instruction;
        let origin = Origin { function: self.function.id, instruction, in_register };
        // A replay reports nothing of its own.
        let undefined = &mut self.machine.undefined;
        if undefined.garbage.only.is_empty() && undefined.seen.insert(origin) {
            let finding = Finding { launch: Some(self.grid.index), ..describe(self) };
            self.machine.undefined.sources.push(Source { origin, finding });
        }
        let Garbage { word, only } = &self.machine.undefined.garbage;
        if only.contains(&origin) { *word } else { 0 }
    }

    /// Puts garbage in the unwritten bytes that the lanes of `missing` are about to read.
    #[cold]
    pub fn read_unwritten(&mut self, footprint: &Footprint, missing: Mask) {
        let describe = |exec: &Self| exec.describe_unwritten(footprint, lanes::first(missing));
        let garbage = self.garbage(self.group.pc, false, describe);
        let storage = self.storage(footprint.place);
        for byte in lanes::each(missing).flat_map(|lane| footprint.bytes(lane)) {
            if !storage.written.has_all(byte..byte + 1) {
                storage.data.bytes_mut()[byte] = garbage.to_le_bytes()[byte % 4];
            }
        }
    }

    fn describe_unwritten(&self, footprint: &Footprint, lane: usize) -> Finding {
        let kernel = self.grid.name();
        let object = self.object(footprint.place);
        let (what, element) = match object {
            None => ("local memory".into(), "a local variable".into()),
            Some(object) if object.kind == ObjectKind::Void => {
                ("memory out of bounds".into(), "a value".into())
            }
            Some(object) => {
                (format!("`{}`", object.name), object.spell(footprint.offsets[lane], footprint))
            }
        };
        let finding = Finding::new(
            Kind::UninitializedRead,
            format!("`{kernel}` uses {what} before it is written"),
        );
        let finding =
            finding.at(self.site(lane, format!("reads {element}, which nothing has written")));
        Finding { object: object.map(|object| object.name.to_string()), ..finding }
    }

    /// Gives a new frame's register garbage, since some path reads it before any write.
    pub fn leave_unwritten(&mut self, register: &UndefinedRegister) {
        let garbage = self.garbage(register.pc, true, |exec| {
            let message =
                format!("`{}` uses a variable before it is given a value", exec.grid.name());
            let mut site = exec.site_at(
                register.pc,
                lanes::first(exec.group.mask),
                "reads the variable".into(),
            );
            site.thread = None;
            Finding::new(Kind::UninitializedRead, message).at(site)
        });
        self.registers.fill(
            register.class,
            register.slot,
            lanes::ALL,
            u64::from(garbage) * 0x1_0000_0001,
        );
    }

    /// What `lane` gets from a shuffle whose `source` lane takes no part.
    #[cold]
    pub fn shuffle_from_absent(&mut self, lane: usize, source: usize) -> u32 {
        self.garbage(self.group.pc, false, |exec| {
            let why = match (
                lanes::has(exec.warp.existing, source),
                lanes::has(exec.warp.live, source),
            ) {
                (false, _) => "does not exist: the block's size is not a multiple of 32",
                (true, false) => "has exited",
                (true, true) => "is not in the member mask",
            };
            let message = format!(
                "`{}` uses a value shuffled from a lane that takes no part",
                exec.grid.name()
            );
            let site = exec.site(lane, format!("lane {lane} reads lane {source}, which {why}"));
            Finding::new(Kind::InvalidSync, message).at(site)
        })
    }
}
