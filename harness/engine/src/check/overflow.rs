//! Unsigned indices that wrap at 2^32, in buffers that are larger than that.
//!
//! Model: a sampled run also computes each address with its sums, products and shifts in 64 bits.
//! If that gives a later element of the same buffer, the kernel meant that one.
//!
//! Blind spots: a 64-bit index that is cut to 32 bits, and a wrapped one that goes on through
//! other arithmetic, memory or a call.

use warpcheck_core::{Finding, Kind};
use warpcheck_isa::Mask;

use super::bounds::Direction;
use crate::code::Op;
use crate::exec::{Exec, Stop};
use crate::lanes;

impl Exec<'_> {
    #[inline(always)]
    pub fn check_unwrapped(
        &mut self,
        op: &Op,
        access: (i64, Direction),
        active: Mask,
    ) -> Result<(), Stop> {
        let [wrapped, meant] = [0, 1].map(|input| self.registers.get::<u64>(op.slots[input]));
        if !lanes::any(active, |lane| ((wrapped[lane] ^ meant[lane]) >> 32) as u32) {
            return Ok(());
        }
        let finding = lanes::each(active)
            .find_map(|lane| self.describe_wrap(lane, [wrapped[lane], meant[lane]], access));
        finding.map_or(Ok(()), |finding| self.tolerate(finding))
    }

    #[inline(never)]
    fn describe_wrap(
        &self,
        lane: usize,
        addresses: [u64; 2],
        (offset, direction): (i64, Direction),
    ) -> Option<Finding> {
        let addresses = addresses.map(|address| address.wrapping_add_signed(offset));
        let object = self.object(self.extent(addresses[0], None, 1 << lane)?.place)?;
        let [wrapped, meant] = addresses.map(|address| address.wrapping_sub(object.base));
        (wrapped < meant && meant < object.size && wrapped as u32 == meant as u32).then_some(())?;
        let (name, verb, element) = (&object.name, direction.verb(), object.element_size()?);
        let message = format!("`{}` {verb} the wrong element of `{name}`", self.grid.name());
        let label = format!(
            "{verb} `{name}[{}]`, where 64-bit arithmetic gives `{name}[{}]`",
            wrapped / element,
            meant / element
        );
        let finding = Finding::new(Kind::IndexOverflow, message).about(&**name);
        Some(finding.at(self.site(lane, label)).help(
            "a 32-bit sum or product wraps at 2^32; convert an operand to `size_t` before it",
        ))
    }
}
