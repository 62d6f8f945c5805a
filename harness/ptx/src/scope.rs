//! The nested scopes of one function: its registers, variables and labels.

use rustc_hash::FxHashMap;

use crate::{Body, LabelId, Operand, RegisterId, Type};

/// The most digits that the number in a register's name can have.
const MAX_DIGITS: usize = 10;

/// The type of a register, which may be a vector.
#[derive(Clone, Copy)]
pub(crate) struct RegisterType {
    pub element: Type,
    pub lanes: u32,
}

/// A label's name within one scope, which an outer scope may turn out to define.
struct LabelUse {
    ids: Vec<LabelId>,
    /// Where the text first mentions it.
    offset: usize,
    /// The instruction after its definition.
    target: Option<u32>,
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Operand>,
    /// `%r<5>` by its prefix. A register gets its id on first use, so the count costs nothing.
    families: FxHashMap<&'a str, (RegisterType, u32)>,
    labels: FxHashMap<&'a str, LabelUse>,
}

/// A function's body while it is being parsed.
#[derive(Default)]
pub(crate) struct Scopes<'a> {
    pub body: Body,
    current: Scope<'a>,
    outer: Vec<Scope<'a>>,
}

impl<'a> Scopes<'a> {
    pub fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.current));
    }

    /// Ends a scope. Only now is it known which of the labels that it uses are its own.
    pub fn close(&mut self) {
        let closed = std::mem::replace(&mut self.current, self.outer.pop().unwrap_or_default());
        for (name, label) in closed.labels {
            match label.target {
                Some(at) => label.ids.iter().for_each(|id| self.body.labels[id.index()] = at),
                None => self.label_use(name, label.offset).ids.extend(label.ids),
            }
        }
    }

    /// The body, and the first name in it that nothing defines, with its offset.
    pub fn finish(self) -> (Body, Option<(usize, &'a str)>) {
        let undefined = self.current.labels.iter().map(|(&name, label)| (label.offset, name)).min();
        (self.body, undefined)
    }

    pub fn bind(&mut self, name: &'a str, meaning: Operand) {
        self.current.names.insert(name, meaning);
    }

    pub fn declare_register(&mut self, name: &'a str, of: RegisterType) -> Operand {
        let register = allocate(&mut self.body, of);
        self.bind(name, register.clone());
        register
    }

    pub fn declare_family(&mut self, prefix: &'a str, of: RegisterType, count: u32) {
        self.current.families.insert(prefix, (of, count));
    }

    pub fn resolve(&mut self, name: &'a str) -> Option<Operand> {
        for scope in std::iter::once(&mut self.current).chain(self.outer.iter_mut().rev()) {
            if let Some(meaning) = scope.names.get(name) {
                return Some(meaning.clone());
            }
            if let Some(of) = scope.family_of(name) {
                let register = allocate(&mut self.body, of);
                scope.names.insert(name, register.clone());
                return Some(register);
            }
        }
        None
    }

    pub fn use_label(&mut self, name: &'a str, offset: usize) -> LabelId {
        if let Some(&id) = self.label_use(name, offset).ids.first() {
            return id;
        }
        let id = LabelId(self.body.labels.len() as u32);
        self.body.labels.push(0);
        self.label_use(name, offset).ids.push(id);
        id
    }

    /// Puts a label before the next instruction. Returns false if this scope has it already.
    pub fn define_label(&mut self, name: &'a str, offset: usize) -> bool {
        let next = self.body.instructions.len() as u32;
        self.label_use(name, offset).target.replace(next).is_none()
    }

    fn label_use(&mut self, name: &'a str, offset: usize) -> &mut LabelUse {
        let unused = LabelUse { ids: Vec::new(), offset, target: None };
        self.current.labels.entry(name).or_insert(unused)
    }
}

impl Scope<'_> {
    fn family_of(&self, name: &str) -> Option<RegisterType> {
        if self.families.is_empty() {
            return None;
        }
        // A prefix may itself end in a digit, so every split is tried.
        let digits = name.bytes().rev().take(MAX_DIGITS).take_while(u8::is_ascii_digit).count();
        (name.len() - digits..name.len()).find_map(|split| {
            let (prefix, number) = name.split_at(split);
            let &(of, count) = self.families.get(prefix)?;
            let canonical = number == "0" || !number.starts_with('0');
            (canonical && number.parse::<u32>().ok()? < count).then_some(of)
        })
    }
}

/// A new register. A vector register is one for each lane.
fn allocate(body: &mut Body, of: RegisterType) -> Operand {
    let mut lane = || {
        body.registers.push(of.element);
        Operand::Register(RegisterId(body.registers.len() as u32 - 1))
    };
    match of.lanes {
        1 => lane(),
        lanes => Operand::Vector((0..lanes).map(|_| lane()).collect()),
    }
}
