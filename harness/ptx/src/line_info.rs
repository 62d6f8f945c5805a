//! `.file`, `.loc` and the debug strings that name inlined functions.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::lexer::{Cursor, Result, Token};
use crate::{Location, LocationId};

/// The strings' section, whose name also serves as a label for its start.
const STRINGS: &str = ".debug_str";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    file: u32,
    line: u32,
    column: u32,
}

/// A location whose file and function may be defined further on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pending<'a> {
    position: Position,
    /// A label among the strings, and an offset from it.
    function: Option<(&'a str, u32)>,
    inlined_at: Option<LocationId>,
}

#[derive(Default)]
pub(crate) struct LineInfo<'a> {
    files: FxHashMap<u32, Arc<str>>,
    strings: Vec<u8>,
    string_labels: FxHashMap<&'a str, usize>,
    locations: Vec<Pending<'a>>,
    ids: FxHashMap<Pending<'a>, LocationId>,
    /// The current function's last location at each position: what `inlined_at` means by it.
    latest: FxHashMap<Position, LocationId>,
    /// The location of the next instruction.
    pub current: Option<LocationId>,
}

impl<'a> LineInfo<'a> {
    pub fn start_function(&mut self) {
        self.current = None;
        self.latest = FxHashMap::default();
    }

    /// The rest of `.file 1 "path", timestamp, size`, or of `.file 1 "folder" "name"`.
    pub fn file(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let index = cursor.integer()?;
        let mut path = unquote(cursor.take(Token::String, "a path in quotes")?);
        if cursor.token == Token::String {
            let joined = std::path::Path::new(&path).join(unquote(cursor.advance()));
            path = joined.to_string_lossy().into_owned();
        }
        while cursor.eat(",") {
            cursor.integer::<u64>()?;
        }
        self.files.insert(index, path.into());
        Ok(())
    }

    /// The rest of `.loc 1 2 3, function_name label, inlined_at 1 2 3`.
    pub fn loc(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let mut location =
            Pending { position: position(cursor)?, function: None, inlined_at: None };
        while cursor.eat(",") {
            if cursor.eat("function_name") {
                let label = if cursor.eat(STRINGS) { STRINGS } else { cursor.name()? };
                let offset = if cursor.eat("+") { cursor.integer()? } else { 0 };
                location.function = Some((label, offset));
            } else {
                cursor.expect("inlined_at")?;
                let position = position(cursor)?;
                let known = self.latest.get(&position).copied();
                let call = Pending { position, function: None, inlined_at: None };
                location.inlined_at = Some(known.unwrap_or_else(|| self.intern(call)));
            }
        }
        self.current = Some(self.intern(location));
        Ok(())
    }

    /// The rest of `.section name { ... }`. Only the strings are of use.
    pub fn section(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        if cursor.advance() != STRINGS {
            return cursor.skip_flat_block();
        }
        self.string_labels.insert(STRINGS, 0);
        cursor.expect("{")?;
        while !cursor.eat("}") {
            if cursor.token == Token::Word {
                self.string_labels.insert(cursor.advance(), self.strings.len());
                cursor.expect(":")?;
            } else if cursor.eat(",") || cursor.eat(".b8") {
                self.strings.push(cursor.integer_constant()? as u8);
            } else {
                return Err(cursor.expected("a label or `.b8`"));
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<Location> {
        let unknown: Arc<str> = "<unknown>".into();
        let names = self.names();
        let resolve = |pending: &Pending<'a>| Location {
            file: self.files.get(&pending.position.file).unwrap_or(&unknown).clone(),
            line: pending.position.line,
            column: pending.position.column,
            function: pending.function.and_then(|(label, offset)| {
                names.get(&(self.string_labels.get(label)? + offset as usize)).cloned()
            }),
            inlined_at: pending.inlined_at,
        };
        self.locations.iter().map(resolve).collect()
    }

    /// Each string by its offset.
    fn names(&self) -> FxHashMap<usize, Arc<str>> {
        let mut next = 0;
        let name = |bytes: &[u8]| {
            let offset = next;
            next += bytes.len() + 1;
            (offset, String::from_utf8_lossy(bytes).into())
        };
        self.strings.split(|&byte| byte == 0).map(name).collect()
    }

    fn intern(&mut self, location: Pending<'a>) -> LocationId {
        let id = *self.ids.entry(location).or_insert_with(|| {
            self.locations.push(location);
            LocationId(self.locations.len() as u32 - 1)
        });
        self.latest.insert(location.position, id);
        id
    }
}

fn position(cursor: &mut Cursor) -> Result<Position> {
    Ok(Position { file: cursor.integer()?, line: cursor.integer()?, column: cursor.integer()? })
}

/// The value of a string literal. LLVM writes each byte beyond ASCII as an octal escape.
fn unquote(literal: &str) -> String {
    let mut rest = &literal.as_bytes()[1..literal.len() - 1];
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                (((a - b'0') << 6) | ((b - b'0') << 3) | (c - b'0'), 4)
            }
            [b'\\', escaped @ (b'\\' | b'"'), ..] => (escaped, 2),
            [byte, ..] => (byte, 1),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
