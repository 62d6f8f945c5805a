//! The kinds of access, and which of them can race.

/// A kind of access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// A plain store of the value that an unordered store has already put there.
    Echo,
    BlockRead,
    BlockWrite,
    DeviceRead,
    DeviceWrite,
    /// An asynchronous copy that has not been waited for. Nothing is ordered after it.
    InFlight,
}

pub const USES: [Use; 8] = [
    Use::Read,
    Use::Write,
    Use::Echo,
    Use::BlockRead,
    Use::BlockWrite,
    Use::DeviceRead,
    Use::DeviceWrite,
    Use::InFlight,
];

impl Use {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::BlockRead | Self::DeviceRead)
    }

    pub fn is_strong(self) -> bool {
        matches!(self, Self::BlockRead | Self::BlockWrite | Self::DeviceRead | Self::DeviceWrite)
    }

    pub const fn bit(self) -> u32 {
        1 << self as u32
    }

    /// The kinds of earlier access that this races with, unless they are ordered.
    #[inline(always)]
    pub fn rivals(self) -> u32 {
        const STRONG_WRITES: u32 = Use::BlockWrite.bit() | Use::DeviceWrite.bit();
        const WRITES: u32 = STRONG_WRITES | Use::Write.bit() | Use::InFlight.bit();
        match self {
            Self::Read | Self::BlockRead => WRITES,
            Self::DeviceRead => WRITES & !Self::DeviceWrite.bit(),
            Self::DeviceWrite => !(Self::DeviceRead.bit() | Self::DeviceWrite.bit()),
            Self::Echo => STRONG_WRITES,
            Self::Write | Self::BlockWrite | Self::InFlight => !0,
        }
    }
}
