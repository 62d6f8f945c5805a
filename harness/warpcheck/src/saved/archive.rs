//! The file of a saved input: a NumPy `.npz` archive, with a header in JSON beside its arrays.
//!
//! Each scalar, and each buffer as the kernels got it, is an array under its own name. What was
//! drawn is there too, as `drawn/NAME`, where the case changed it, and results as `got/NAME` and
//! `wanted/NAME`. `bf16` is widened to `float32`, and a struct is a row of bytes.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Cursor, Read, Write};

use half::bf16;
use npyz::{DType, WriteOptions, WriterBuilder};
use warpcheck_core::{Bytes, Contents, Element, Scalar};
use warpcheck_data::Wanted;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{ArrayEntry, Header, VERSION};
use crate::Case;
use crate::case::Expectation;

const HEADER: &str = "warpcheck.json";

fn dtype(scalar: Scalar) -> io::Result<DType> {
    let code = match scalar {
        Scalar::Bool => "|b1",
        Scalar::I8 => "|i1",
        Scalar::U8 => "|u1",
        Scalar::I16 => "<i2",
        Scalar::U16 => "<u2",
        Scalar::I32 => "<i4",
        Scalar::U32 => "<u4",
        Scalar::I64 => "<i8",
        Scalar::U64 => "<u8",
        Scalar::F16 => "<f2",
        Scalar::Bf16 | Scalar::F32 => "<f4",
        Scalar::F64 => "<f8",
    };
    code.parse().map(DType::Plain).map_err(io::Error::other)
}

pub(super) fn write(mut header: Header, case: &Case) -> io::Result<Vec<u8>> {
    let mut writer = Writer { zip: ZipWriter::new(Cursor::default()), keys: HashSet::new() };
    let mut buffers = Vec::new();
    for buffer in &case.plan.buffers {
        if let Contents::Bytes(bytes) | Contents::Repeated(bytes) = &buffer.contents {
            let size = buffer.element.size() as u64;
            let len = bytes.len() as u64 / size;
            let key = match buffer.element {
                Element::Scalar(scalar) => writer.array(&buffer.name, scalar, &[len], bytes)?,
                Element::Struct(_) => {
                    writer.array(&buffer.name, Scalar::U8, &[len, size], bytes)?
                }
            };
            buffers.push((buffer, bytes, key));
        }
    }
    for array in &case.draws.arrays {
        let element = Element::Scalar(array.scalar);
        let same = buffers.iter().find(|(buffer, bytes, _)| {
            buffer.name == array.name && buffer.element == element && **bytes == array.bytes
        });
        let len = (array.bytes.len() / array.scalar.size()) as u64;
        let key = match same {
            Some((.., key)) => key.clone(),
            None => writer.array(
                &format!("drawn/{}", array.name),
                array.scalar,
                &[len],
                &array.bytes,
            )?,
        };
        header.arrays.push(ArrayEntry { name: array.name.to_string(), scalar: array.scalar, key });
    }
    writer.results(case)?;
    for drawn in &case.draws.scalars {
        let bytes = drawn.value.encode(drawn.scalar).map_err(io::Error::other)?;
        writer.array(&drawn.name, drawn.scalar, &[], &Bytes::from_elements(&bytes))?;
    }
    writer.zip.start_file(HEADER, SimpleFileOptions::default())?;
    serde_json::to_writer_pretty(&mut writer.zip, &header)?;
    Ok(writer.zip.finish()?.into_inner())
}

struct Writer {
    zip: ZipWriter<Cursor<Vec<u8>>>,
    keys: HashSet<String>,
}

impl Writer {
    /// Each buffer that was compared, and what it was compared with.
    fn results(&mut self, case: &Case) -> io::Result<()> {
        for Expectation { buffer, wanted } in &case.oracle.checked {
            let (declared, got) =
                (&case.plan.buffers[buffer.0], case.session.buffers.get(buffer.0));
            let (Element::Scalar(scalar), Some(got)) = (declared.element, got) else { continue };
            let (name, shape) = (&declared.name, &[declared.len]);
            self.array(&format!("got/{name}"), scalar, shape, got)?;
            let name = &format!("wanted/{name}");
            match wanted {
                Wanted::Elements(elements, _) => self.array(name, scalar, shape, elements)?,
                Wanted::Bounded(bounds) => {
                    let values: Vec<_> = bounds.iter().map(|(value, _)| *value).collect();
                    self.array(name, Scalar::F64, shape, &Bytes::from_elements(&values))?
                }
            };
        }
        Ok(())
    }
    /// Returns the array's key, which is its name unless that is taken.
    fn array(
        &mut self,
        name: &str,
        scalar: Scalar,
        shape: &[u64],
        bytes: &Bytes,
    ) -> io::Result<String> {
        let mut key = name.to_owned();
        while !self.keys.insert(key.clone()) {
            key = format!("{key}#{}", self.keys.len());
        }
        let data = match scalar {
            Scalar::Bf16 => {
                bytes.elements::<bf16>().iter().flat_map(|it| it.to_f32().to_le_bytes()).collect()
            }
            _ => Cow::Borrowed(&bytes[..]),
        };
        let options = SimpleFileOptions::default().large_file(data.len() >= 1 << 31);
        self.zip.start_file(format!("{key}.npy"), options)?;
        let array = WriteOptions::new_header_only().dtype(dtype(scalar)?).shape(shape);
        array.writer(&mut self.zip).write_header_only()?.write_all(&data)?;
        Ok(key)
    }
}

pub(super) struct Reader<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// How many more bytes may be read. A header that names one array many times runs out.
    allowance: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> io::Result<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes))
            .map_err(|_| io::Error::other("it is not an .npz file, or is cut short"))?;
        Ok(Self { zip, allowance: bytes.len().saturating_mul(4) })
    }

    fn entry(&mut self, name: &str) -> io::Result<Vec<u8>> {
        let entry = self.zip.by_name(name);
        let entry = entry.map_err(|error| io::Error::other(format!("`{name}`: {error}")))?;
        let mut bytes = Vec::new();
        entry.take(self.allowance as u64).read_to_end(&mut bytes)?;
        self.allowance -= bytes.len();
        Ok(bytes)
    }

    pub fn header(&mut self) -> io::Result<Header> {
        let header: serde_json::Value = serde_json::from_slice(&self.entry(HEADER)?)?;
        match header["version"].as_u64() {
            Some(version) if version > VERSION.into() => Err(io::Error::other(format!(
                "it has version {version} of the format, and this warpcheck knows up to {VERSION}"
            ))),
            _ => Ok(serde_json::from_value(header)?),
        }
    }

    pub fn array(&mut self, key: &str, scalar: Scalar) -> io::Result<Bytes> {
        let entry = self.entry(&format!("{key}.npy"))?;
        let (header, data) = crate::npy::split(&entry)?;
        let size = if scalar == Scalar::Bf16 { 4 } else { scalar.size() };
        let is_whole = data.len() % size == 0 && header.shape() == [(data.len() / size) as u64];
        if header.dtype() != dtype(scalar)? || !is_whole {
            return Err(io::Error::other(format!("`{key}` has the wrong type or length")));
        }
        let bytes = Bytes::from_elements(data);
        Ok(match scalar {
            Scalar::Bf16 => {
                let narrow: Vec<_> = bytes.elements().iter().copied().map(bf16::from_f32).collect();
                Bytes::from_elements(&narrow)
            }
            _ => bytes,
        })
    }
}
