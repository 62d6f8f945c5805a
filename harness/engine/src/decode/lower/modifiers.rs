//! The dotted modifiers of an opcode, taken one by one so that none goes unnoticed.

use warpcheck_ptx::{Space, Type};

use crate::code::Scope;

pub struct Modifiers<'m>(Vec<&'m str>);

impl<'m> Modifiers<'m> {
    /// An opcode's name and its modifiers.
    pub fn split(opcode: &'m str) -> (&'m str, Self) {
        match opcode.split_once('.') {
            Some((name, rest)) => (name, Self(rest.split('.').collect())),
            None => (opcode, Self(Vec::new())),
        }
    }

    /// Takes the first modifier that `parse` accepts.
    pub fn take_with<T>(&mut self, parse: impl Fn(&'m str) -> Option<T>) -> Option<T> {
        let (index, value) =
            self.0.iter().enumerate().find_map(|(index, name)| Some((index, parse(name)?)))?;
        self.0.remove(index);
        Some(value)
    }

    /// Takes a modifier if it is there.
    pub fn take(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    /// Takes a modifier that must be there.
    pub fn require(&mut self, name: &str) -> Option<()> {
        self.take(name).then_some(())
    }

    pub fn one_of(&mut self, names: &[&str]) -> Option<&'m str> {
        self.take_with(|name| names.contains(&name).then_some(name))
    }

    pub fn ty(&mut self) -> Option<Type> {
        self.take_with(Type::from_name)
    }

    pub fn space(&mut self) -> Option<Space> {
        self.take_with(Space::from_name)
    }

    /// With no clusters, each block is a cluster of its own.
    pub fn scope(&mut self) -> Option<Scope> {
        self.take_with(|name| match name {
            "cta" | "cluster" => Some(Scope::Block),
            "gpu" | "gl" | "sys" => Some(Scope::Device),
            _ => None,
        })
    }

    pub fn drop_cache_hints(&mut self) {
        const HINTS: [&str; 7] = ["ca", "cg", "cs", "lu", "cv", "wb", "wt"];
        self.0.retain(|name| {
            !(HINTS.contains(name) || name.starts_with("L1::") || name.starts_with("L2::"))
        });
    }

    /// Succeeds if every modifier has been taken.
    pub fn finish(self) -> Option<()> {
        self.0.is_empty().then_some(())
    }
}
