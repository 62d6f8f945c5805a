//! An opcode, taken apart one modifier at a time.

use warpcheck_ptx::Type;

use crate::number::{Mode, Rounding};
use crate::{Shape, Simd};

/// An instruction being decoded. A modifier that nothing takes makes it unsupported.
pub struct Opcode<'a> {
    pub name: &'a str,
    pub operands: &'a [Shape],
    pub simd: Simd,
    modifiers: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn new(opcode: &'a str, operands: &'a [Shape], simd: Simd) -> Self {
        let mut parts = opcode.split('.');
        Self { name: parts.next().unwrap_or_default(), operands, simd, modifiers: parts.collect() }
    }

    pub fn is_spent(&self) -> bool {
        self.modifiers.is_empty()
    }

    /// How many elements an operand has, or 0 if there is no such operand.
    pub fn elements(&self, operand: usize) -> usize {
        self.operands.get(operand).map_or(0, |shape| shape.elements)
    }

    /// Takes the first modifier that `parse` accepts.
    pub fn take<T>(&mut self, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.iter().enumerate();
        let (index, parsed) = modifiers.find_map(|(index, word)| Some((index, parse(word)?)))?;
        self.modifiers.remove(index);
        Some(parsed)
    }

    /// Takes the first modifier that is among `words`.
    pub fn one_of(&mut self, words: &[&'static str]) -> Option<&'static str> {
        self.take(|word| words.iter().copied().find(|&known| known == word))
    }

    /// Takes `word`, if it is there.
    pub fn flag(&mut self, word: &'static str) -> bool {
        self.one_of(&[word]).is_some()
    }

    /// Whether `word` is there. It stays in place.
    pub fn has(&self, word: &str) -> bool {
        self.modifiers.contains(&word)
    }

    /// Takes the next type.
    pub fn ty(&mut self) -> Option<Type> {
        self.take(Type::from_name)
    }

    /// Takes the next type, which must be among `types`.
    pub fn ty_in(&mut self, types: &[Type]) -> Option<Type> {
        self.ty().filter(|ty| types.contains(ty))
    }

    /// The next type, which stays in place.
    pub fn peek_ty(&self) -> Option<Type> {
        self.modifiers.iter().find_map(|word| Type::from_name(word))
    }

    /// Takes the rounding, `.ftz` and `.sat` of a floating-point instruction.
    pub fn mode(&mut self) -> Mode {
        let rounding = self.take(Rounding::from_name).unwrap_or(Rounding::Nearest);
        Mode { rounding, flush: self.flag("ftz"), saturate: self.flag("sat") }
    }
}
