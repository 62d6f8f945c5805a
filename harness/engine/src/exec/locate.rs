//! Finds the object that an access falls in, and the offset of each lane.

use warpcheck_isa::{Lanes, Mask, Slot};
use warpcheck_ptx::Space;

use super::{Exec, Stop};
use crate::check::bounds::{BadAccess, Direction};
use crate::code::{Access, Base};
use crate::lanes;
use crate::memory::address::{self, Region, SHARED_BASE};
use crate::memory::{Data, Footprint, ObjectKind, Place, folded};

/// The bytes that an address may reach.
#[derive(Clone, Copy)]
pub struct Extent {
    pub place: Place,
    /// The generic address of the first.
    pub base: u64,
    pub size: u64,
    /// As `size` if offsets index the storage directly, and else 0.
    direct_size: u32,
    is_folded: bool,
    /// For a window of a frame: where it starts in the frame, and the frame's size.
    in_frame: (u32, u32),
}

impl Extent {
    /// Where in its storage a lane finds `size` bytes at `address`, if they are all there.
    pub fn direct(&self, address: u64, size: u32, lane: usize) -> Option<(Place, usize)> {
        let offset = address.wrapping_sub(self.base);
        let (start, frame_size) = self.in_frame;
        (offset.saturating_add(size.into()) <= self.direct_size.into())
            .then(|| (self.place, (offset as u32 + start + lane as u32 * frame_size) as usize))
    }
}

impl Exec<'_> {
    /// Fills in the footprint of the lowest lane of `mask`, and of any others in the same object.
    #[inline(always)]
    pub fn locate(
        &mut self,
        footprint: &mut Footprint,
        access: &Access,
        base: Slot,
        mask: Mask,
        direction: Direction,
    ) -> Result<(), Stop> {
        if self.locate_all(footprint, access, base, mask) {
            return Ok(());
        }
        self.locate_some(footprint, access, base, mask, direction)
    }

    /// The usual case: all lanes fit one object. Returns whether they do.
    #[inline(always)]
    fn locate_all(
        &self,
        footprint: &mut Footprint,
        access: &Access,
        base: Slot,
        mask: Mask,
    ) -> bool {
        let first = lanes::first(mask);
        match access.base {
            Base::Narrow => {
                let address =
                    self.registers.lane::<u32>(base, first).wrapping_add(access.offset as u32);
                let id = self.grid.kernel.shared.object_at(address);
                let Some(object) = self.block.shared.get(id) else { return false };
                let (addresses, origin) = (self.registers.get::<u32>(base), object.base as u32);
                let shift = (access.offset as u32).wrapping_sub(origin);
                let offsets = lanes::map(|lane| addresses[lane].wrapping_add(shift));
                footprint.fill(
                    Place::Shared(id as u32),
                    offsets,
                    address.wrapping_sub(origin),
                    mask,
                );
                footprint.fits(origin, object.direct_size)
            }
            Base::Wide => {
                let address =
                    self.registers.lane::<u64>(base, first).wrapping_add_signed(access.offset);
                let Some(extent) = self.extent(address, access.space, mask) else { return false };
                let (addresses, shift) = (
                    self.registers.get::<u64>(base),
                    (access.offset as u64).wrapping_sub(extent.base),
                );
                let offsets = lanes::map(|lane| addresses[lane].wrapping_add(shift));
                if extent.is_folded {
                    return locate_folded(footprint, &extent, &offsets, mask);
                }
                let is_near = !lanes::any(mask, |lane| (offsets[lane] >> 32) as u32);
                footprint.fill(
                    extent.place,
                    lanes::map(|lane| offsets[lane] as u32),
                    address.wrapping_sub(extent.base) as u32,
                    mask,
                );
                let fits = is_near && footprint.fits(extent.base as u32, extent.direct_size);
                spread_over_lanes(footprint, extent.in_frame);
                fits
            }
            Base::Frame => {
                footprint.fill(Place::Local(self.group.frame as u32), Lanes::default(), 0, mask);
                spread_over_lanes(footprint, (access.offset as u32, self.function.frame.size));
                true
            }
        }
    }

    /// The object that a generic address names, if an access to `space` by `lanes` can reach it.
    #[inline(always)]
    pub fn extent(&self, address: u64, space: Option<Space>, lanes: Mask) -> Option<Extent> {
        let (place, base) = match (address::region(address), space) {
            (Region::Global, None | Some(Space::Global | Space::Const | Space::Param)) => {
                let id = address::global_object(address);
                (Place::Global(id as u32), self.machine.memory.objects.get(id)?.base)
            }
            (Region::Shared, None | Some(Space::Shared)) => {
                let id = self.grid.kernel.shared.object_at(address as u32);
                (Place::Shared(id as u32), SHARED_BASE + self.block.shared.get(id)?.base)
            }
            (Region::Local, None | Some(Space::Local | Space::Param)) => {
                let (id, window) = address::local_window(address);
                let frame = self.warp.frames.get(id).filter(|frame| frame.live & lanes == lanes)?;
                let layout = &self.grid.kernel.functions[frame.function].frame;
                let bytes = layout.windows.get(window)?;
                let (base, size) = (
                    address::of_local(id, window) + u64::from(bytes.start),
                    bytes.end - bytes.start,
                );
                let (place, in_frame) = (Place::Local(id as u32), (bytes.start, layout.size));
                return Some(Extent {
                    place,
                    base,
                    size: size.into(),
                    direct_size: size,
                    is_folded: false,
                    in_frame,
                });
            }
            _ => return None,
        };
        let object = self.object(place)?;
        Some(Extent {
            place,
            base,
            size: object.size,
            direct_size: object.direct_size,
            is_folded: object.is_folded,
            in_frame: (0, 0),
        })
    }

    /// One lane's generic address.
    fn address(&self, access: &Access, base: Slot, lane: usize) -> u64 {
        match access.base {
            Base::Narrow => {
                SHARED_BASE
                    + u64::from(
                        self.registers.lane::<u32>(base, lane).wrapping_add(access.offset as u32),
                    )
            }
            _ => self.registers.lane::<u64>(base, lane).wrapping_add_signed(access.offset),
        }
    }

    #[inline(never)]
    fn locate_some(
        &mut self,
        footprint: &mut Footprint,
        access: &Access,
        base: Slot,
        mask: Mask,
        direction: Direction,
    ) -> Result<(), Stop> {
        let addresses = lanes::map(|lane| self.address(access, base, lane));
        let (lane, width) = (lanes::first(mask), u64::from(access.width));
        let extent = self.extent(addresses[lane], access.space, 1 << lane);
        let fitting = extent.map_or(0, |extent| {
            let live = match extent.place {
                Place::Local(frame) => self.warp.frames[frame as usize].live,
                place
                    if self
                        .object(place)
                        .is_some_and(|object| object.kind == ObjectKind::Freed) =>
                {
                    0
                }
                _ => mask,
            };
            let fits = |address: u64| {
                address.is_multiple_of(width)
                    && address.wrapping_sub(extent.base).saturating_add(width) <= extent.size
            };
            lanes::filter(mask & live, |lane| fits(addresses[lane]))
        });
        let Some(extent) = extent.filter(|_| lanes::has(fitting, lane)) else {
            let finding = BadAccess { access, direction, lane, address: addresses[lane] }
                .describe(self, extent);
            self.tolerate(finding)?;
            footprint.fill(self.void()?, Lanes::default(), 0, 1 << lane);
            return Ok(());
        };

        let kept = |offset| if extent.is_folded { folded::fold(offset) } else { offset as u32 };
        let offsets = lanes::map(|lane| kept(addresses[lane].wrapping_sub(extent.base)));
        footprint.fill(extent.place, offsets, offsets[lane], fitting);
        spread_over_lanes(footprint, extent.in_frame);
        Ok(())
    }

    /// Somewhere for a waived bad access to go. What it reads there is undefined.
    fn void(&mut self) -> Result<Place, Stop> {
        let memory = &mut self.machine.memory;
        let id = match memory.objects.iter().position(|object| object.kind == ObjectKind::Void) {
            Some(id) => Ok(id),
            None => memory.add("void".into(), ObjectKind::Void, 0, Data::Internal(vec![0; 32])),
        };
        let place = Place::Global(id.map_err(|why| self.machine.give_up(why))? as u32);
        self.storage(place).written.reset(0, 32);
        Ok(place)
    }
}

/// Returns whether all lanes fit.
#[inline(always)]
fn locate_folded(
    footprint: &mut Footprint,
    extent: &Extent,
    offsets: &Lanes<u64>,
    mask: Mask,
) -> bool {
    let width = u64::from(footprint.width);
    let kept = lanes::map(|lane| folded::fold(offsets[lane]));
    footprint.fill(extent.place, kept, kept[lanes::first(mask)], mask);
    !lanes::any(mask, |lane| {
        let misalignment = offsets[lane].wrapping_add(extent.base) & (width - 1);
        u32::from(offsets[lane] > extent.size - width) | misalignment as u32
    })
}

/// Turns offsets within a window of a frame into offsets in the storage of all its lanes.
#[inline(always)]
fn spread_over_lanes(footprint: &mut Footprint, (window, frame_size): (u32, u32)) {
    if frame_size != 0 {
        let spread =
            |offset: u32, lane: usize| offset.wrapping_add(window + lane as u32 * frame_size);
        footprint.offsets = lanes::map(|lane| spread(footprint.offsets[lane], lane));
        footprint.start = spread(footprint.start, lanes::first(footprint.mask));
        footprint.dense = false;
    }
}
