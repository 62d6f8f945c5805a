//! Declaring buffers, and moving their contents to and from the host.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice};
use warpcheck_core::{BufferId, Bytes, Contents, Element, Role, Step};
use warpcheck_data::{Domain, Numeric, scalar_of};

use super::draw::Use;
use super::{Arg, Case, Stop, Values, or_stop, pool};

/// Past the memory budget, a buffer of more elements than this repeats this many.
const PERIOD: u64 = 4096;

/// A buffer in device memory. Pass `&buffer` to a kernel.
#[derive(Clone, Debug)]
pub struct Buffer<T> {
    id: BufferId,
    name: Arc<str>,
    len: usize,
    contents: Contents,
    element: PhantomData<T>,
}

/// What a buffer that [`Case::declare`] makes holds at first.
#[derive(Clone, Debug)]
pub enum Initial<'a> {
    /// Nothing that a kernel may rely on.
    Uninitialized,
    /// Values of this domain.
    Drawn(&'a Domain),
    /// Exactly these bytes.
    Given(Arc<Bytes>),
}

impl<T: Pod> Buffer<T> {
    /// What it holds before any launch.
    pub fn initial(&self) -> &[T] {
        match &self.contents {
            Contents::Bytes(bytes) => bytes.elements(),
            Contents::Repeated(_) => Stop::TooLarge.raise(),
            Contents::Uninitialized => {
                Stop::Error(format!("`{}` has no initial contents", self.name)).raise()
            }
        }
    }

    /// How many elements it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its number, for the methods of [`Case`] that take buffers of any type.
    pub fn id(&self) -> BufferId {
        self.id
    }

    /// A pointer to element `index`, as a kernel's argument.
    pub fn at(&self, index: usize) -> Arg {
        Arg::pointer(self.id, index as u64 * size_of::<T>() as u64)
    }
}

impl<T> From<&Buffer<T>> for BufferId {
    fn from(buffer: &Buffer<T>) -> Self {
        buffer.id
    }
}

impl Case {
    /// Draws a buffer that kernels may only read.
    pub fn input<T: Numeric>(
        &mut self,
        name: &str,
        len: usize,
        values: impl Into<Values<T>>,
    ) -> Buffer<T> {
        let domain = self.valid(name, values.into().domain());
        self.typed(name, len, Role::In, Initial::Drawn(&domain))
    }

    /// Draws a buffer that kernels may change, and whose final contents are a result.
    pub fn inout<T: Numeric>(
        &mut self,
        name: &str,
        len: usize,
        values: impl Into<Values<T>>,
    ) -> Buffer<T> {
        let domain = self.valid(name, values.into().domain());
        self.typed(name, len, Role::InOut, Initial::Drawn(&domain))
    }

    /// A buffer that starts uninitialized, and of which kernels must write every element.
    pub fn output<T: Pod>(&mut self, name: &str, len: usize) -> Buffer<T> {
        self.typed(name, len, Role::Out, Initial::Uninitialized)
    }

    /// A buffer that starts uninitialized, and whose final contents are no result.
    pub fn scratch<T: Pod>(&mut self, name: &str, len: usize) -> Buffer<T> {
        self.typed(name, len, Role::Scratch, Initial::Uninitialized)
    }

    /// As [`Case::input`], with these elements, which may be structs.
    pub fn input_from<T: Pod>(&mut self, name: &str, elements: &[T]) -> Buffer<T> {
        self.given(name, Role::In, elements)
    }

    /// As [`Case::inout`], with these elements.
    pub fn inout_from<T: Pod>(&mut self, name: &str, elements: &[T]) -> Buffer<T> {
        self.given(name, Role::InOut, elements)
    }

    /// As [`Case::scratch`], starting with these elements.
    pub fn scratch_from<T: Pod>(&mut self, name: &str, elements: &[T]) -> Buffer<T> {
        self.given(name, Role::Scratch, elements)
    }

    fn given<T: Pod>(&mut self, name: &str, role: Role, elements: &[T]) -> Buffer<T> {
        self.typed(name, elements.len(), role, Initial::Given(pool::copied(cast_slice(elements))))
    }

    fn typed<T: Pod>(&mut self, name: &str, len: usize, role: Role, initial: Initial) -> Buffer<T> {
        let element = scalar_of::<T>().map_or(Element::Struct(size_of::<T>()), Element::Scalar);
        let id = self.declare(name, element, len as u64, role, initial);
        let declared = &self.plan.buffers[id.0];
        let (name, contents) = (Arc::clone(&declared.name), declared.contents.clone());
        Buffer { id, name, len, contents, element: PhantomData }
    }

    /// A buffer whose type is known only at run time.
    pub fn declare(
        &mut self,
        name: &str,
        element: Element,
        len: u64,
        role: Role,
        initial: Initial,
    ) -> BufferId {
        let id = BufferId(self.plan.buffers.len());
        let name: Arc<str> = name.into();
        let size = len.saturating_mul(element.size() as u64);
        let whole = self.reserve(size) || len <= PERIOD || matches!(initial, Initial::Given(_));
        if !whole {
            or_stop(self.session.start_sampling());
        }
        let contents = match initial {
            _ if element.size() == 0 => self.abort(format_args!("`{name}` has empty elements")),
            Initial::Uninitialized => Contents::Uninitialized,
            Initial::Given(bytes) if bytes.len() as u64 == size => Contents::Bytes(bytes),
            Initial::Drawn(domain) if element == Element::Scalar(domain.scalar()) && whole => {
                Contents::Bytes(self.draws.array(&name, domain, len as usize, Use::Buffer(id.0)))
            }
            Initial::Drawn(domain) if element == Element::Scalar(domain.scalar()) => {
                Contents::Repeated(self.draws.array(&name, domain, PERIOD as usize, Use::Period))
            }
            _ => {
                self.abort(format_args!("the contents of `{name}` do not fit its type and length"))
            }
        };
        let buffer =
            warpcheck_core::Buffer { name, element, len, role, contents, offset: 0, symbol: None };
        self.plan.buffers.push(buffer);
        id
    }

    /// Makes a buffer start `elements` past an aligned address. Call it before any launch.
    pub fn offset(&mut self, buffer: impl Into<BufferId>, elements: u64) {
        let buffer = &mut self.plan.buffers[buffer.into().0];
        buffer.offset = elements % 256 * buffer.element.size() as u64 % 256;
    }

    /// Makes a buffer the `__constant__` or `__device__` variable `name`. Call it before any launch.
    pub fn symbol(&mut self, buffer: impl Into<BufferId>, name: &str) {
        self.session.unbound_symbols.push((buffer.into(), name.to_owned()));
    }

    /// Lets `edit` change what the buffers hold at first, to make permutations, offsets and the
    /// like. It gets every buffer so far, in order, with zeros where one is uninitialized.
    pub fn prepare(&mut self, edit: impl FnOnce(&mut [Arc<Bytes>]) -> Result<(), String>) {
        // Without the edit, the addresses that a kernel computes from its data would prove nothing.
        if self.session.is_oversized {
            Stop::TooLarge.raise();
        }
        let mut edited = self.initial_contents();
        or_stop(self.call_hook("prepare", edit, &mut edited));
        for (buffer, edited) in self.plan.buffers.iter_mut().zip(edited) {
            if let Contents::Bytes(bytes) = &mut buffer.contents {
                *bytes = edited;
            }
        }
    }

    /// Runs the launches so far, and returns what `buffer` then holds.
    pub fn read<T: Pod>(&mut self, buffer: &Buffer<T>) -> Vec<T> {
        self.plan.steps.push(Step::Read(buffer.id));
        or_stop(self.catch_up())[buffer.id.0].elements().to_vec()
    }

    /// Replaces what `buffer` holds, after the launches so far.
    pub fn write<T: Pod>(&mut self, buffer: &Buffer<T>, elements: &[T]) {
        if elements.len() != buffer.len {
            let (name, len, given) = (&buffer.name, buffer.len, elements.len());
            self.abort(format_args!("`{name}` has {len} elements, but {given} were written"));
        }
        self.settle_expectations();
        self.plan.steps.push(Step::Write(buffer.id, pool::copied(cast_slice(elements))));
    }

    pub(super) fn initial_contents(&self) -> Vec<Arc<Bytes>> {
        let initial = |buffer: &warpcheck_core::Buffer| match &buffer.contents {
            Contents::Bytes(bytes) => Arc::clone(bytes),
            _ => pool::zeroed(buffer.size() as usize),
        };
        self.plan.buffers.iter().map(initial).collect()
    }
}
