//! Device `printf`. Arguments are read from the buffer that the compiler packs, and the C library
//! formats each.

use std::ffi::CString;

use super::{Exec, Stop};
use crate::check::bounds::{BadAccess, Direction};
use crate::code::{Access, Base, Ordering};
use crate::memory::read_integer;

/// Output past this many bytes is dropped, as it is when a GPU's buffer fills.
const MAX_PRINTED: usize = 64 << 10;
/// The longest string, and the longest result of one conversion.
const MAX_TEXT: usize = 4096;

enum Value {
    Integer(u64),
    Float(f64),
    Text(CString),
}

/// Formats one value. `specification` is flags, width and precision alone, without the `%`.
fn format(specification: &str, conversion: char, value: &Value) -> Vec<u8> {
    let length = if matches!(value, Value::Integer(_)) && conversion != 'c' { "ll" } else { "" };
    let format = CString::new(format!("%{specification}{length}{conversion}")).unwrap_or_default();
    let mut text = vec![0u8; MAX_TEXT];
    let (to, format) = (text.as_mut_ptr().cast(), format.as_ptr());
    // SAFETY: the format has one conversion, with no `*` and no `$`, which takes a value of this
    // type; and no more than the buffer's size is written.
    let length = unsafe {
        match value {
            Value::Integer(value) if conversion == 'c' => {
                libc::snprintf(to, MAX_TEXT, format, *value as libc::c_int)
            }
            Value::Integer(value) => libc::snprintf(to, MAX_TEXT, format, *value),
            Value::Float(value) => libc::snprintf(to, MAX_TEXT, format, *value),
            Value::Text(value) => libc::snprintf(to, MAX_TEXT, format, value.as_ptr()),
        }
    };
    text.truncate((length.max(0) as usize).min(MAX_TEXT - 1));
    text
}

impl Exec<'_> {
    /// Reads a number for a system call. Only its bounds are checked.
    fn peek(&mut self, lane: usize, address: u64, size: u32) -> Result<u64, Stop> {
        let extent = self.extent(address, None, 1 << lane);
        if let Some((place, start)) = extent.and_then(|extent| extent.direct(address, size, lane)) {
            return Ok(read_integer(&self.storage(place).data.bytes()[start..][..size as usize]));
        }
        let access = Access {
            space: None,
            base: Base::Wide,
            offset: 0,
            element: size,
            width: size,
            ordering: Ordering::Plain,
        };
        Err(self.fail(
            BadAccess { access: &access, direction: Direction::Read, lane, address }
                .describe(self, extent),
        ))
    }

    pub fn read_string(&mut self, lane: usize, address: u64) -> Result<Vec<u8>, Stop> {
        let mut text = Vec::new();
        while text.len() < MAX_TEXT
            && let byte @ 1.. = self.peek(lane, address.wrapping_add(text.len() as u64), 1)?
        {
            text.push(byte as u8);
        }
        Ok(text)
    }

    /// Returns the number of arguments, as a GPU does.
    pub fn printf(&mut self, lane: usize, template: u64, arguments: u64) -> Result<u64, Stop> {
        let template = String::from_utf8_lossy(&self.read_string(lane, template)?).into_owned();
        let mut arguments = Arguments { start: arguments, used: 0, count: 0, lane };
        let (mut output, mut rest) = (Vec::new(), template.as_str());
        while let Some((plain, after)) = rest.split_once('%') {
            output.extend(plain.bytes());
            let (options, after) = after.split_at(
                after.find(|c| !"-+ #.*0123456789hlzjt".contains(c)).unwrap_or(after.len()),
            );
            let mut chars = after.chars();
            let conversion = chars.next().unwrap_or('%');
            output.extend(self.convert(options, conversion, &mut arguments)?);
            rest = chars.as_str();
        }
        output.extend(rest.bytes());
        if self.machine.log.printed.len() < MAX_PRINTED {
            self.machine.log.printed += &String::from_utf8_lossy(&output);
        }
        Ok(arguments.count)
    }

    fn convert(
        &mut self,
        options: &str,
        conversion: char,
        arguments: &mut Arguments,
    ) -> Result<Vec<u8>, Stop> {
        let mut specification = String::new();
        for option in options.chars().filter(|option| !option.is_alphabetic()) {
            match option {
                '*' => specification += &(arguments.next(self, 4)? as i32).to_string(),
                _ => specification.push(option),
            }
        }
        if specification.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 4) {
            specification.clear();
        }
        let size = if options.contains(['l', 'z', 'j', 't']) { 8 } else { 4 };
        let unused_bits = 64 - ((8 * size) >> options.matches('h').count().min(2));
        let value = match conversion {
            'd' | 'i' => Value::Integer(
                ((arguments.next(self, size)? as i64) << unused_bits >> unused_bits) as u64,
            ),
            'u' | 'o' | 'x' | 'X' | 'c' => {
                Value::Integer(arguments.next(self, size)? << unused_bits >> unused_bits)
            }
            'e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'a' | 'A' => {
                Value::Float(f64::from_bits(arguments.next(self, 8)?))
            }
            'p' => return Ok(format!("{:#x}", arguments.next(self, 8)?).into_bytes()),
            's' => match arguments.next(self, 8)? {
                0 => Value::Text(c"(null)".into()),
                pointer => Value::Text(
                    CString::new(self.read_string(arguments.lane, pointer)?).unwrap_or_default(),
                ),
            },
            other => return Ok(other.to_string().into_bytes()),
        };
        Ok(format(&specification, conversion, &value))
    }
}

/// The packed arguments of one call.
struct Arguments {
    start: u64,
    used: u64,
    count: u64,
    lane: usize,
}

impl Arguments {
    fn next(&mut self, exec: &mut Exec, size: u32) -> Result<u64, Stop> {
        let offset = self.used.next_multiple_of(size.into());
        (self.used, self.count) = (offset + u64::from(size), self.count + 1);
        exec.peek(self.lane, self.start.wrapping_add(offset), size)
    }
}
