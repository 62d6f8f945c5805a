//! Where a kernel's shared variables lie.
//!
//! A shared address has 32 bits. Its top bits name the object, so that an overrun cannot reach a
//! neighbour. Its low 20 bits are the offset that the object has on a GPU, which alignment tricks
//! and `wgmma` descriptors rely on.

use std::sync::Arc;

use warpcheck_ptx::{Module, VariableId};

use crate::memory::variable_name;

/// How many low bits of an address hold the packed offset.
const PACKED_BITS: u32 = 20;
const MAX_OBJECTS: usize = 1000;

/// From sm_80 on, each block has this many zeroed bytes in which cooperative groups synchronize.
const RESERVED_SIZE: u64 = 1024;

pub struct SharedLayout {
    /// The static variables, then dynamic and reserved shared memory if the kernel names them.
    pub objects: Vec<SharedObject>,
    /// Bytes in the static variables, padding included.
    pub static_size: u64,
    shift: u32,
}

pub struct SharedObject {
    pub name: Arc<str>,
    pub base: u32,
    /// `None` for dynamic shared memory.
    pub size: Option<u64>,
    /// All `extern` variables are one object.
    variables: Vec<VariableId>,
}

impl SharedObject {
    pub fn is_reserved(&self) -> bool {
        self.variables.is_empty()
    }
}

impl SharedLayout {
    pub fn new(
        module: &Module,
        variables: impl Iterator<Item = VariableId>,
        has_reserved: bool,
    ) -> Result<Self, String> {
        let variable = |id: &VariableId| &module.variables[id.index()];
        let (dynamic, fixed): (Vec<_>, Vec<_>) = variables.partition(|id| variable(id).is_extern);
        let mut groups: Vec<_> = fixed.into_iter().map(|id| vec![id]).collect();
        groups.extend((!dynamic.is_empty()).then_some(dynamic));
        if groups.len() > MAX_OBJECTS {
            return Err(format!("more than {MAX_OBJECTS} shared variables"));
        }

        // Addresses stay below 2^31, since compilers compare them as signed numbers.
        let shift = 31 - (groups.len() + 2).next_power_of_two().ilog2();
        let mut layout = Self { objects: Vec::new(), static_size: 0, shift };
        for (window, variables) in (1u32..).zip(groups) {
            let first = variable(&variables[0]);
            let size = (!first.is_extern).then_some(first.size);
            let declared = variables.iter().map(|id| variable(id).align).max().unwrap_or(1);
            let align = declared.max(if first.is_extern { 16 } else { 1 });
            let offset = layout.static_size.next_multiple_of(align.into());
            layout.static_size = offset.saturating_add(size.unwrap_or(0));
            if layout.static_size >> PACKED_BITS != 0 {
                return Err("more than 1 MiB of static shared memory".into());
            }
            let base = window << shift | offset as u32;
            layout.objects.push(SharedObject {
                name: variable_name(&first.name),
                base,
                size,
                variables,
            });
        }
        if has_reserved {
            let base = (layout.objects.len() as u32 + 1) << shift
                | ((1 << PACKED_BITS) - RESERVED_SIZE as u32);
            let name = "reserved shared memory".into();
            layout.objects.push(SharedObject {
                name,
                base,
                size: Some(RESERVED_SIZE),
                variables: Vec::new(),
            });
        }
        Ok(layout)
    }

    /// The address of a variable that the kernel names.
    pub fn address(&self, variable: VariableId) -> Option<u32> {
        self.objects
            .iter()
            .find(|object| object.variables.contains(&variable))
            .map(|object| object.base)
    }

    /// The address of a packed offset, within the last object that starts no later.
    pub fn unpack(&self, offset: u32) -> u32 {
        let packed = |object: &SharedObject| object.base % (1 << PACKED_BITS);
        let object = self.objects.iter().rfind(|object| packed(object) <= offset);
        object.map_or(offset, |object| object.base + (offset - packed(object)))
    }

    /// The index of the object nearest to `address`. It may be past the last one.
    #[inline(always)]
    pub fn object_at(&self, address: u32) -> usize {
        (address.wrapping_sub(1 << (self.shift - 1)) >> self.shift) as usize
    }
}
