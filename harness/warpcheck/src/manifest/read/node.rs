//! Typed access to TOML values that remembers their keys and lines.

use std::path::{Path, PathBuf};
use std::time::Duration;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::Number;
use crate::manifest::error::{Line, Problem, Result, suggest};
use crate::manifest::expression::{fit_64_bits, whole};
use crate::manifest::model::Located;

/// The offset at which each line of a text starts.
pub(super) struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        Self([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    pub fn at(&self, offset: usize) -> Line {
        Line(self.0.partition_point(|&start| start <= offset) as u32)
    }
}

/// The value of a key, or an item of the list that is its value.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
    lines: &'a Lines,
}

impl<'a> Node<'a> {
    pub fn value(self) -> &'a DeValue<'a> {
        self.value.get_ref()
    }

    pub fn line(self) -> Line {
        self.lines.at(self.value.span().start)
    }

    pub fn problem(self, message: impl std::fmt::Display) -> Problem {
        self.line().problem(message)
    }

    pub fn expected(self, what: &str) -> Problem {
        let found = match self.value() {
            DeValue::String(_) => "a string",
            DeValue::Integer(_) => "an integer",
            DeValue::Float(_) => "a float",
            DeValue::Boolean(_) => "a boolean",
            DeValue::Datetime(_) => "a date",
            DeValue::Array(_) => "a list",
            DeValue::Table(_) => "a table",
        };
        self.problem(format!("in `{}`: expected {what}, but found {found}", self.key))
    }

    pub fn string(self) -> Result<&'a str> {
        self.value().as_str().ok_or_else(|| self.expected("a string"))
    }

    pub fn located(self) -> Result<Located<String>> {
        Ok(Located { value: self.string()?.trim().to_owned(), line: self.line() })
    }

    /// A file that exists, relative to `folder`.
    pub fn file(self, folder: &Path) -> Result<Located<PathBuf>> {
        let name = self.string()?;
        let path = folder.join(name);
        if path.is_file() {
            return Ok(Located { value: path, line: self.line() });
        }
        let siblings = path.parent().and_then(|parent| Path::new(".").join(parent).read_dir().ok());
        let mut similar: Vec<String> = (siblings.into_iter().flatten().flatten())
            .filter(|entry| entry.path().extension() == path.extension())
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .collect();
        similar.sort();
        let wrong = path.file_name().unwrap_or_default().to_string_lossy();
        let hint = suggest(&wrong, similar.iter().map(String::as_str));
        Err(self.problem(format!("in `{}`: there is no file {}{hint}", self.key, path.display())))
    }

    /// What this string stands for among `choices`.
    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let given = self.string()?;
        let found = choices.iter().find(|(name, _)| *name == given.trim());
        found.map(|&(_, value)| value).ok_or_else(|| {
            let hint = suggest(given, choices.iter().map(|&(name, _)| name));
            self.problem(format!("unknown {} `{given}`{hint}", self.key))
        })
    }

    pub fn boolean(self) -> Result<bool> {
        self.value().as_bool().ok_or_else(|| self.expected("`true` or `false`"))
    }

    pub fn number(self) -> Result<Number> {
        let number = match self.value() {
            DeValue::Integer(integer) => {
                i128::from_str_radix(integer.as_str(), integer.radix()).ok().and_then(fit_64_bits)
            }
            DeValue::Float(float) => float.as_str().parse().ok().map(Number::Float),
            DeValue::Boolean(boolean) => Some((*boolean).into()),
            _ => return Err(self.expected("a number")),
        };
        number.ok_or_else(|| {
            self.problem(format!("in `{}`: the number does not fit 64 bits", self.key))
        })
    }

    pub fn positive(self) -> Result<u64> {
        let value = whole(self.number()?).filter(|&value| value > 0);
        let refuse = || self.problem(format!("`{}` must be a whole number above 0", self.key));
        value.map(|value| value as u64).ok_or_else(refuse)
    }

    /// A time limit. One of over a year is cut to that, which no clock overflows on.
    pub fn seconds(self) -> Result<Duration> {
        const YEAR: u64 = 365 * 24 * 60 * 60;
        Ok(Duration::from_secs(self.positive()?.min(YEAR)))
    }

    pub fn items(self) -> Result<impl Iterator<Item = Node<'a>>> {
        let items = self.value().as_array().ok_or_else(|| self.expected("a list"))?;
        Ok(items.iter().map(move |value| Self { value, ..self }))
    }

    pub fn list<T>(self, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.items()?.map(read).collect()
    }

    /// A table that has no keys but `known`.
    pub fn table(self, known: &[&str]) -> Result<Table<'a>> {
        let entries = self.value().as_table().ok_or_else(|| self.expected("a table"))?;
        let table = Table { entries, lines: self.lines, line: self.line(), within: Some(self.key) };
        table.only(known)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    entries: &'a DeTable<'a>,
    lines: &'a Lines,
    within: Option<&'a str>,
    pub line: Line,
}

impl<'a> Table<'a> {
    pub fn root(entries: &'a DeTable<'a>, lines: &'a Lines) -> Self {
        Self { entries, lines, within: None, line: Line(1) }
    }

    /// Refuses any key that is not `known`.
    pub fn only(self, known: &[&str]) -> Result<Self> {
        let unknown = self.entries.keys().filter(|key| !known.contains(&key.get_ref().as_ref()));
        match unknown.min_by_key(|key| key.span().start) {
            None => Ok(self),
            Some(key) => {
                let hint = suggest(key.get_ref(), known.iter().copied());
                let message = format!("unknown key `{}`{}{hint}", key.get_ref(), self.place());
                Err(self.lines.at(key.span().start).problem(message))
            }
        }
    }

    pub fn get(self, key: &'a str) -> Option<Node<'a>> {
        self.entries.get(key).map(|value| Node { key, value, lines: self.lines })
    }

    pub fn require(self, key: &'a str) -> Result<Node<'a>> {
        self.get(key)
            .ok_or_else(|| self.line.problem(format!("`{key}` is missing{}", self.place())))
    }

    pub fn optional<T>(
        self,
        key: &'a str,
        read: impl FnOnce(Node<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The list under `key`, or an empty one.
    pub fn list<T>(self, key: &'a str, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        Ok(self.optional(key, |node| node.list(read))?.unwrap_or_default())
    }

    fn place(self) -> String {
        self.within.map(|key| format!(" in `{key}`")).unwrap_or_default()
    }
}
