//! Slots: windows of device addresses, of which only the first pages are mapped.

use cudarc::driver::result::DriverError;
use cudarc::driver::sys::{self, CUdevice, CUdeviceptr};

use crate::protocol::{PAGE, WINDOW};

/// Where the windows are asked to start. Linux puts nothing here, so each worker gets the same
/// addresses, and pointers that a kernel has stored in a buffer outlive a worker.
const FIRST_WINDOW: CUdeviceptr = 0x1100_0000_0000;

struct Slot {
    address: CUdeviceptr,
    mapped: u64,
}

pub(super) struct Slots {
    device: CUdevice,
    slots: Vec<Slot>,
}

impl Slots {
    pub fn new(device: CUdevice) -> Self {
        Self { device, slots: Vec::new() }
    }

    pub fn address(&self, slot: usize) -> CUdeviceptr {
        self.slots[slot].address
    }

    /// Maps exactly these many bytes of each slot. The device must be idle.
    pub fn resize(&mut self, sizes: &[u64]) -> Result<(), DriverError> {
        // Memory is released first, so that what is released can be used. Single pages are kept.
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let wanted = sizes.get(index).copied().unwrap_or(0).max(PAGE);
            if slot.mapped != 0 && slot.mapped != wanted {
                // SAFETY: this is the whole of one mapping, which nothing is using.
                unsafe { sys::cuMemUnmap(slot.address, slot.mapped as usize) }.result()?;
                slot.mapped = 0;
            }
        }
        for (index, &size) in sizes.iter().enumerate() {
            if index == self.slots.len() {
                let (hint, mut address) = (FIRST_WINDOW + index as u64 * WINDOW, 0);
                // SAFETY: the pointer is to an integer.
                unsafe { sys::cuMemAddressReserve(&mut address, WINDOW as usize, 0, hint, 0) }
                    .result()?;
                self.slots.push(Slot { address, mapped: 0 });
            }
            if size != 0 && self.slots[index].mapped == 0 {
                self.map(self.slots[index].address, size as usize)?;
                self.slots[index].mapped = size;
            }
        }
        Ok(())
    }

    fn map(&self, address: CUdeviceptr, size: usize) -> Result<(), DriverError> {
        // SAFETY: all zeros is a valid value of this C struct, and the range is reserved and free.
        unsafe {
            let mut properties: sys::CUmemAllocationProp = std::mem::zeroed();
            properties.type_ = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = self.device;
            let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
            let access = sys::CUmemAccessDesc { location: properties.location, flags };
            let mut memory = 0;
            sys::cuMemCreate(&mut memory, size, &properties, 0).result()?;
            sys::cuMemMap(address, size, 0, memory, 0).result()?;
            // The mapping now keeps the memory alive, and unmapping frees it.
            sys::cuMemRelease(memory).result()?;
            sys::cuMemSetAccess(address, size, &access, 1).result()
        }
    }
}
