//! Accesses outside their object, misaligned ones, and stores to what must not change.
//!
//! Model: an address names the object that it was derived from (see [`crate::memory::address`]),
//! so an access is judged against that object however far it has strayed.
//!
//! Blind spots: an overrun from one field of a struct into the next, between regions carved out of
//! one buffer or of dynamic shared memory, and into padding or an unmarked neighbour in a frame.

use warpcheck_core::{Finding, Kind};
use warpcheck_ptx::Space;

use super::{article, count};
use crate::code::Access;
use crate::exec::{Exec, Extent};
use crate::memory::address::{self, Region};
use crate::memory::{Footprint, ObjectKind, Place};

/// Addresses this near to zero come from a null pointer and an index.
const NULL_REACH: u64 = 1 << 36;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

impl Direction {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
        }
    }
}

/// One lane's access, which does not fit.
pub struct BadAccess<'a> {
    pub access: &'a Access,
    pub direction: Direction,
    pub lane: usize,
    /// A generic address.
    pub address: u64,
}

/// An object as a report speaks of it.
struct Target {
    /// The name that waivers match.
    name: Option<String>,
    /// "`y`", or "a local array".
    title: String,
    space: &'static str,
    noun: &'static str,
    /// The size of an element, and whether that is declared rather than the width of the access.
    element: u64,
    is_typed: bool,
}

impl Target {
    fn of(exec: &Exec, place: Place, access: &Access) -> Self {
        let element = access.width.into();
        let Some(object) = exec.object(place) else {
            return Self {
                name: None,
                title: "a local array".into(),
                space: "local",
                noun: "array",
                element,
                is_typed: false,
            };
        };
        let (space, noun) = match object.kind {
            ObjectKind::Buffer { .. } => ("global", "buffer"),
            ObjectKind::Constant => ("constant", "variable"),
            ObjectKind::Parameter => ("parameter", "argument"),
            ObjectKind::Shared | ObjectKind::Reserved => ("shared", "variable"),
            ObjectKind::DynamicShared => ("shared", "dynamic allocation"),
            ObjectKind::Heap | ObjectKind::Freed => ("heap", "allocation"),
            _ => ("global", "variable"),
        };
        let named = !matches!(object.kind, ObjectKind::Heap | ObjectKind::Freed);
        Self {
            name: named.then(|| object.name.to_string()),
            title: if named {
                format!("`{}`", object.name)
            } else {
                "an allocation from `malloc`".into()
            },
            space,
            noun,
            element: object.element_size().unwrap_or(element),
            is_typed: object.element_size().is_some(),
        }
    }

    fn spell(&self, index: i64) -> String {
        match &self.name {
            Some(name) if self.is_typed => format!("`{name}[{index}]`"),
            _ => format!("{}-byte element {index}", self.element),
        }
    }
}

impl BadAccess<'_> {
    /// `extent` is the object that the address names, if any.
    pub fn describe(&self, exec: &Exec, extent: Option<Extent>) -> Finding {
        let Some(extent) = extent else { return self.stray(exec) };
        let target = Target::of(exec, extent.place, self.access);
        let kind = exec.object(extent.place).map(|object| object.kind);
        let (offset, width) =
            (self.address.wrapping_sub(extent.base) as i64, i64::from(self.access.width));
        let finding = if kind == Some(ObjectKind::Freed) {
            self.finding(
                exec,
                Kind::OutOfBounds,
                "memory that was freed",
                &format!("byte {offset} of the allocation"),
            )
        } else if offset >= 0 && (offset + width) as u64 <= extent.size {
            self.misaligned(exec, &target, offset)
        } else {
            let finding = self.overrun(exec, &target, offset, extent.size);
            match kind {
                Some(ObjectKind::DynamicShared) if offset >= 0 => finding.help(format!(
                    "the launch asks for {} of dynamic shared memory, and this access needs {}",
                    count(extent.size, "byte"),
                    offset + width
                )),
                _ => finding,
            }
        };
        let Target { space, noun, .. } = target;
        let bytes = format!(
            "access: {space}, bytes {offset}..{} of {} {}-byte {noun}",
            offset + width,
            article(extent.size),
            extent.size
        );
        Finding { object: target.name, ..finding.note(bytes) }
    }

    fn finding(&self, exec: &Exec, kind: Kind, what: &str, label: &str) -> Finding {
        let verb = self.direction.verb();
        Finding::new(kind, format!("`{}` {verb} {what}", exec.grid.name()))
            .at(exec.site(self.lane, format!("{verb} {label}")))
    }

    fn overrun(&self, exec: &Exec, target: &Target, offset: i64, size: u64) -> Finding {
        let length = size / target.element;
        let index = offset.div_euclid(target.element as i64);
        let side = if offset < 0 { "before the start" } else { "past the end" };
        let subject = if target.name.is_some() { &target.title } else { "it" };
        let has = if target.is_typed {
            format!("has {}", count(length, "element"))
        } else {
            format!("has room for {length}")
        };
        let label = if (0..size as i64).contains(&offset) {
            format!(
                "{} bytes from {} on, but {subject} {has}",
                self.access.width,
                target.spell(offset / target.element as i64)
            )
        } else {
            format!("{}, but {subject} {has}", target.spell(index))
        };
        let finding =
            self.finding(exec, Kind::OutOfBounds, &format!("{side} of {}", target.title), &label);
        if offset < 0 && length > i32::MAX as u64 {
            finding.help("the buffer has over 2^31 elements, so a 32-bit index overflows; compute it in 64 bits")
        } else if (u32::MAX as i64 - 0xffff..=u32::MAX.into()).contains(&index) {
            finding
                .note(format!("that index is {} taken as an unsigned 32-bit number", index as i32))
        } else if index == length as i64 && offset >= size as i64 {
            finding.help("the index equals the length; check the bound")
        } else {
            finding
        }
    }

    fn misaligned(&self, exec: &Exec, target: &Target, offset: i64) -> Finding {
        let width = u64::from(self.access.width);
        let label = format!(
            "{width} bytes at {}, which is {} past a multiple of {width}",
            if target.is_typed {
                target.spell(offset / target.element as i64)
            } else {
                format!("byte {offset}")
            },
            count(self.address % width, "byte")
        );
        self.finding(
            exec,
            Kind::Misaligned,
            &format!("{} at a misaligned address", target.title),
            &label,
        )
    }

    /// An address that names no live object of the access's state space.
    fn stray(&self, exec: &Exec) -> Finding {
        let report = |what: &str, label: &str| self.finding(exec, Kind::OutOfBounds, what, label);
        let region = address::region(self.address);
        match (region, self.access.space) {
            _ if (self.address as i64).unsigned_abs() < NULL_REACH => {
                report("through a null pointer", &format!("address {:#x}", self.address))
                    .note("a small integer that is taken for a pointer looks the same")
            }
            (Region::None, _) if self.address >> 47 == 0 => {
                report("through a pointer that is not to device memory", "a host address")
                    .help("pass a device buffer, or pass the value itself rather than its address")
            }
            (Region::Shared, None | Some(Space::Shared)) => {
                report("far outside shared memory", "an address that is near no shared variable")
            }
            (Region::Local, None | Some(Space::Local | Space::Param)) => report(
                "local memory that is not live",
                "a local of a call that has returned, or far from any",
            ),
            (Region::Shared | Region::Local, _) | (Region::Global, Some(Space::Local)) => report(
                "through a pointer into another state space",
                "an address that this instruction cannot reach",
            ),
            _ => report("through a wild pointer", "an address that is near no allocation"),
        }
    }
}

/// The finding for a store to an object that is not writable.
pub fn forbidden_store(exec: &Exec, footprint: &Footprint) -> Finding {
    let lane = crate::lanes::first(footprint.mask);
    let kernel = exec.grid.name();
    let object = exec.object(footprint.place).expect("frames are writable");
    if object.kind == ObjectKind::ErrorCode {
        let site = exec.site(lane, "records the exception here".into());
        return Finding::new(Kind::Trap, format!("`{kernel}` raises a Python exception")).at(site);
    }
    let label = format!("writes {}", object.spell(footprint.offsets[lane], footprint));
    let finding = Finding::new(
        Kind::InputModified,
        format!("`{kernel}` writes to its input `{}`", object.name),
    );
    let finding = finding.about(&*object.name).at(exec.site(lane, label));
    match object.kind {
        ObjectKind::Buffer { .. } => {
            finding.help("if it is meant to change, make it `inout` or `scratch`")
        }
        _ => finding.note("constant memory and kernel parameters are read-only"),
    }
}

/// A GPU faults on an atomic whose generic address is local.
pub fn local_atomic(exec: &Exec, lane: usize) -> Finding {
    Finding::new(
        Kind::OutOfBounds,
        format!("`{}` runs an atomic on local memory", exec.grid.name()),
    )
    .at(exec.site(lane, "the address is that of a local variable".into()))
    .note("atomics reach only global and shared memory")
}

/// The finding for a `free` of something that `malloc` did not return. `kind` is what is there.
pub fn bad_free(exec: &Exec, lane: usize, kind: Option<ObjectKind>) -> Finding {
    let what = match kind {
        Some(ObjectKind::Freed) => "an allocation twice",
        _ => "a pointer that `malloc` did not return",
    };
    Finding::new(Kind::OutOfBounds, format!("`{}` frees {what}", exec.grid.name()))
        .at(exec.site(lane, format!("frees {what}")))
}
