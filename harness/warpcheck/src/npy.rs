//! Opens NumPy's `.npy` format.

use std::io;

use npyz::NpyHeader;

/// An array of plain numbers has two opening brackets in its header.
const MOST_BRACKETS: usize = 6;

/// The header of an array, and its data.
pub(crate) fn split(mut file: &[u8]) -> io::Result<(NpyHeader, &[u8])> {
    // The header's parser takes exponential time in the depth of its brackets.
    let header = match *file {
        [_, _, _, _, _, _, 1, _, a, b, ref rest @ ..] => {
            rest.get(..u16::from_le_bytes([a, b]).into())
        }
        [_, _, _, _, _, _, _, _, a, b, c, d, ref rest @ ..] => {
            rest.get(..u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => None,
    };
    let header = header.ok_or_else(|| io::Error::other("it has no whole header"))?;
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
        return Err(io::Error::other("its header is not that of an array of plain numbers"));
    }
    Ok((NpyHeader::from_reader(&mut file)?, file))
}
