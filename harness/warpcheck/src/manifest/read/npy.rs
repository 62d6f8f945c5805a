//! Reads a buffer's contents from a NumPy `.npy` file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use npyz::{DType, Endianness, Order, TypeChar};
use warpcheck_core::{Bytes, Scalar};

use crate::Number;
use crate::manifest::scalar;

const MAX_FILE_SIZE: u64 = 1 << 30;

/// The array in `path`, flattened as `numpy.ravel` does and converted to `wanted`.
pub(super) fn read(path: &Path, wanted: Scalar) -> Result<Bytes, String> {
    convert(path, wanted).map_err(|cause| format!("cannot use {}: {cause}", path.display()))
}

fn convert(path: &Path, wanted: Scalar) -> Result<Bytes, Box<dyn std::error::Error>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_SIZE {
        return Err(format!("a file may be {} GiB at most", MAX_FILE_SIZE >> 30).into());
    }
    let mut contents = Vec::new();
    file.take(MAX_FILE_SIZE).read_to_end(&mut contents)?;
    let (header, data) = crate::npy::split(&contents)
        .map_err(|cause| format!("it is not a .npy file, as `numpy.save` writes ({cause})"))?;
    let (stored, endianness) = element(&header.dtype())
        .ok_or_else(|| format!("its dtype {} is not a plain number", header.dtype().descr()))?;
    let header_len = contents.len() - data.len();
    let raw = &mut contents[header_len..];
    let size = header.shape().iter().fold(stored.size() as u64, |size, &n| size.saturating_mul(n));
    if raw.len() as u64 != size {
        return Err(format!("its shape needs {size} bytes, but it holds {}", raw.len()).into());
    }
    if endianness == Endianness::Big {
        raw.chunks_exact_mut(stored.size()).for_each(<[u8]>::reverse);
    }

    // NumPy has no bfloat16, so people save its bits.
    let keeps_bits = stored == wanted || (stored, wanted) == (Scalar::U16, Scalar::Bf16);
    let mut bytes = Bytes::zeroed(raw.len() / stored.size() * wanted.size());
    for (index, target) in bytes.chunks_exact_mut(wanted.size()).enumerate() {
        let at = match header.order() {
            Order::C => index,
            Order::Fortran => column_major(index, header.shape()),
        };
        let source = &raw[at * stored.size()..][..stored.size()];
        if keeps_bits {
            target.copy_from_slice(source);
            continue;
        }
        let converted = Number::read(stored, source, 0).encode(wanted);
        target.copy_from_slice(&converted.map_err(|cause| format!("at index {index}, {cause}"))?);
    }
    Ok(bytes)
}

fn element(dtype: &DType) -> Option<(Scalar, Endianness)> {
    let DType::Plain(plain) = dtype else { return None };
    let name = match plain.type_char() {
        TypeChar::Bool => "bool".to_owned(),
        letter @ (TypeChar::Int | TypeChar::Uint | TypeChar::Float) => {
            format!("{}{}", letter.to_str(), 8 * plain.size_field())
        }
        _ => return None,
    };
    let &(_, scalar) = scalar::TYPES.iter().find(|&&(known, _)| known == name)?;
    Some((scalar, plain.endianness()))
}

/// Where a Fortran-ordered array keeps the element that is `index`th in C's order.
fn column_major(mut index: usize, shape: &[u64]) -> usize {
    shape.iter().rev().fold(0, |at, &extent| {
        let coordinate = index % extent as usize;
        index /= extent as usize;
        at * extent as usize + coordinate
    })
}
