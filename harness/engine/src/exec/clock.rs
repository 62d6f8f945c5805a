//! The device's clocks. They count steps, and jump ahead when every thread only waits.

const TICKS_PER_STEP: u64 = 16;

/// The last of this many jumps is of years, and each is odd so that low bits change too.
const JUMPS: u32 = 20;

#[derive(Default)]
pub struct Clock {
    /// Whether a thread has read it since the scheduler last looked.
    pub was_read: bool,
    skipped: u64,
    /// How many jumps in a row have changed nothing.
    jumps: u32,
}

impl Clock {
    #[inline(always)]
    pub fn now(&self, steps: u64) -> u64 {
        steps.wrapping_mul(TICKS_PER_STEP).wrapping_add(self.skipped)
    }

    /// Call after each round. Where all blocks are stuck, returns whether time may yet free one.
    pub fn pass_time(&mut self, all_stuck: bool) -> bool {
        let may_help = std::mem::take(&mut self.was_read) && all_stuck && self.jumps < JUMPS;
        if may_help {
            self.skipped = self.skipped.wrapping_add(1001 * 5u64.pow(self.jumps));
            self.jumps += 1;
        } else if !all_stuck {
            self.jumps = 0;
        }
        may_help
    }
}
