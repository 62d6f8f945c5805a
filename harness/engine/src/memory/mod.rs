//! Device memory that outlives a block: buffers, module variables, kernel parameters and the heap.

pub mod address;
pub mod folded;
mod footprint;
mod object;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpcheck_core::{Buffer, BufferId, Bytes, Contents, Unchecked, demangle};
use warpcheck_ptx::{Module, Space, Symbol, VariableId};

use crate::check::race::Shadow;
use crate::check::written::Written;
pub use footprint::{Footprint, Place, read_integer, span_of, write_integer};
pub use object::{Data, Object, ObjectKind, Storage};

/// Offsets have 32 bits, with room to spare for the width of an access.
const MAX_OBJECT: u64 = (4 << 30) - 4096;
/// Module variables that are larger in all come from broken PTX rather than from a program.
const MAX_VARIABLES: u64 = 1 << 30;
/// The driver's default, past which `malloc` returns null.
const HEAP: u64 = 8 << 20;

/// Which checks memory keeps state for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checks {
    All,
    /// Bounds and alignment alone, with large buffers [`folded`].
    Addresses,
}

pub struct Memory {
    pub objects: Vec<Object>,
    /// The object of each buffer of the plan.
    pub buffers: Vec<usize>,
    pub checks: Checks,
    variables: FxHashMap<VariableId, usize>,
    variables_size: u64,
    heap_used: u64,
}

/// A variable's name without the function or namespace around it.
pub fn variable_name(ptx_name: &str) -> Arc<str> {
    demangle(ptx_name).rsplit("::").next().unwrap_or_default().into()
}

fn refuse<T>(message: String) -> Result<T, Unchecked> {
    Err(Unchecked::Backend(message))
}

impl Memory {
    pub fn new(checks: Checks) -> Self {
        let variables = FxHashMap::default();
        Self {
            objects: Vec::new(),
            buffers: Vec::new(),
            checks,
            variables,
            variables_size: 0,
            heap_used: 0,
        }
    }

    /// Adds an object that starts `skew` bytes past an aligned address.
    pub fn add(
        &mut self,
        name: Arc<str>,
        kind: ObjectKind,
        skew: u64,
        data: Data,
    ) -> Result<usize, Unchecked> {
        let id = self.objects.len();
        if id == address::GLOBAL_OBJECTS {
            return refuse(format!("the engine holds at most {id} allocations"));
        }
        let mut object = Object::new(name, kind, address::of_global(id).wrapping_add(skew), data);
        if kind.is_writable() && kind != ObjectKind::Void && self.checks == Checks::All {
            object.storage.shadow = Some(Box::new(Shadow::global(object.base, object.size)));
        }
        self.objects.push(object);
        Ok(id)
    }

    pub fn add_buffer(&mut self, module: &Module, buffer: &Buffer) -> Result<(), Unchecked> {
        let kind = ObjectKind::Buffer {
            id: BufferId(self.buffers.len()),
            role: buffer.role,
            element: buffer.element,
        };
        let id = match &buffer.symbol {
            Some(symbol) => self.bind_symbol(module, symbol, buffer, kind)?,
            None if let Some(data) = self.folded_data(buffer) => {
                let id = self.add(Arc::clone(&buffer.name), kind, buffer.offset, data)?;
                let object = &mut self.objects[id];
                (object.size, object.direct_size, object.is_folded) = (buffer.size(), 0, true);
                id
            }
            None => {
                self.add(Arc::clone(&buffer.name), kind, buffer.offset, initial_data(buffer)?)?
            }
        };
        if buffer.contents == Contents::Uninitialized {
            self.mark_unwritten(id, buffer.size());
        }
        self.buffers.push(id);
        Ok(())
    }

    fn mark_unwritten(&mut self, id: usize, size: u64) {
        let object = &mut self.objects[id];
        if self.checks == Checks::All {
            object.storage.written.reset(object.base, object.size as usize);
            object.storage.written.mark_range(size as usize..object.size as usize);
        }
    }

    fn folded_data(&self, buffer: &Buffer) -> Option<Data> {
        match (self.checks, &buffer.contents) {
            (Checks::Addresses, Contents::Uninitialized) => folded::storage(buffer.size(), &[0]),
            (Checks::Addresses, Contents::Repeated(bytes)) => folded::storage(buffer.size(), bytes),
            _ => None,
        }
    }

    fn bind_symbol(
        &mut self,
        module: &Module,
        symbol: &str,
        buffer: &Buffer,
        kind: ObjectKind,
    ) -> Result<usize, Unchecked> {
        let fits = |variable: &warpcheck_ptx::Variable| {
            variable.name == symbol
                && matches!(variable.space, Space::Global | Space::Const)
                && variable.size >= buffer.size()
        };
        let Some(variable) = module.variables.iter().position(fits) else {
            return refuse(format!(
                "the PTX has no variable `{symbol}` of {} bytes or more",
                buffer.size()
            ));
        };
        let id = self.variable(module, VariableId(variable as u32))?;
        let (object, contents) = (&mut self.objects[id], initial_data(buffer)?);
        object.storage.data.bytes_mut()[..contents.bytes().len()].copy_from_slice(contents.bytes());
        (object.name, object.kind) = (Arc::clone(&buffer.name), kind);
        Ok(id)
    }

    /// The object of a global or constant variable, made on first need with all that it points to.
    pub fn variable(&mut self, module: &Module, id: VariableId) -> Result<usize, Unchecked> {
        let mut unlinked = Vec::new();
        let wanted = self.unlinked_variable(module, id, &mut unlinked)?;
        while let Some((variable, object)) = unlinked.pop() {
            for relocation in &module.variables[variable.index()].relocations {
                let target = match relocation.target {
                    Symbol::Function(function) => address::of_function(function),
                    Symbol::Variable(id) => self
                        .unlinked_variable(module, id, &mut unlinked)
                        .map(|id| self.objects[id].base)?,
                };
                let address = target.wrapping_add_signed(relocation.addend).to_le_bytes();
                let bytes = relocation
                    .byte
                    .map_or(&address[..], |byte| &address[usize::from(byte % 8)..][..1]);
                let data = self.objects[object]
                    .storage
                    .data
                    .bytes_mut()
                    .iter_mut()
                    .skip(relocation.at as usize);
                data.zip(bytes).for_each(|(to, from)| *to = *from);
            }
        }
        Ok(wanted)
    }

    fn unlinked_variable(
        &mut self,
        module: &Module,
        id: VariableId,
        unlinked: &mut Vec<(VariableId, usize)>,
    ) -> Result<usize, Unchecked> {
        if let Some(&object) = self.variables.get(&id) {
            return Ok(object);
        }
        let variable = &module.variables[id.index()];
        self.variables_size = self.variables_size.saturating_add(variable.size);
        if self.variables_size > MAX_VARIABLES {
            return refuse(format!("`{}` takes the module's variables past 1 GiB", variable.name));
        }
        let kind = match variable.space {
            Space::Const => ObjectKind::Constant,
            _ if variable.name.ends_with("__errcode__") => ObjectKind::ErrorCode,
            _ => ObjectKind::Variable,
        };
        let mut bytes = vec![0; variable.size as usize];
        bytes.iter_mut().zip(&variable.initializer).for_each(|(to, from)| *to = *from);
        let object = self.add(variable_name(&variable.name), kind, 0, Data::Internal(bytes))?;
        self.variables.insert(id, object);
        unlinked.push((id, object));
        Ok(object)
    }

    /// The host overwrites a buffer.
    pub fn write(&mut self, buffer: BufferId, contents: &Arc<Bytes>) {
        let object = &mut self.objects[self.buffers[buffer.0]];
        if contents.len() as u64 == object.size {
            (object.direct_size, object.is_folded) = (contents.len() as u32, false);
            object.storage.data = Data::Lent(Arc::clone(contents));
        } else {
            object
                .storage
                .data
                .bytes_mut()
                .iter_mut()
                .zip(contents.iter())
                .for_each(|(to, from)| *to = *from);
        }
        object.storage.written = Written::default();
    }

    /// The contents of a buffer, for the host.
    pub fn read(&mut self, id: BufferId, buffer: &Buffer) -> Arc<Bytes> {
        self.objects[self.buffers[id.0]].storage.data.lend(buffer.size() as usize)
    }

    /// The address of a new allocation on the heap, or null if it is full.
    pub fn allocate(&mut self, size: u64) -> Result<u64, Unchecked> {
        if size > HEAP - self.heap_used {
            return Ok(0);
        }
        self.heap_used += size;
        let id = self.add(
            "allocation".into(),
            ObjectKind::Heap,
            0,
            Data::Internal(vec![0; size as usize]),
        )?;
        self.mark_unwritten(id, size);
        Ok(self.objects[id].base)
    }

    /// Frees the allocation at `pointer`, or returns the kind of what is there instead.
    pub fn free(&mut self, pointer: u64) -> Result<(), Option<ObjectKind>> {
        match self
            .objects
            .get_mut(address::global_object(pointer))
            .filter(|object| object.base == pointer)
        {
            Some(object) if object.kind == ObjectKind::Heap => {
                self.heap_used -= object.size;
                (object.kind, object.direct_size, object.storage) =
                    (ObjectKind::Freed, 0, Storage::default());
                Ok(())
            }
            other => Err(other.map(|object| object.kind)),
        }
    }

    pub fn note_write(&mut self, place: Place) {
        if let Place::Global(id) = place {
            let object = &mut self.objects[id as usize];
            object.is_blurred = object.is_folded;
        }
    }
}

fn initial_data(buffer: &Buffer) -> Result<Data, Unchecked> {
    let size = buffer.size();
    match &buffer.contents {
        _ if size > MAX_OBJECT => {
            refuse(format!("`{}` has {size} bytes, and the engine's limit is 4 GiB", buffer.name))
        }
        Contents::Bytes(bytes) if bytes.len() as u64 == size => Ok(Data::Lent(Arc::clone(bytes))),
        Contents::Bytes(bytes) => {
            refuse(format!("`{}` has {size} bytes, and {} were given", buffer.name, bytes.len()))
        }
        Contents::Uninitialized => Ok(Data::Owned(Bytes::zeroed(size as usize))),
        Contents::Repeated(pattern) => {
            let mut bytes = Bytes::zeroed(size as usize);
            bytes.iter_mut().zip(pattern.iter().cycle()).for_each(|(to, from)| *to = *from);
            Ok(Data::Owned(bytes))
        }
    }
}
