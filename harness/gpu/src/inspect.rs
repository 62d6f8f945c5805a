//! The faults that show in device memory after a run.

use warpcheck_core::{Buffer, BufferId, Finding, Kind, Role, Step, demangle};

use crate::batch::Run;
use crate::image::{Download, Source, repeat};

/// A store where none may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Damage {
    pub buffer: usize,
    pub kind: Kind,
    /// The index of the first element concerned, which may be outside the buffer.
    element: i64,
}

impl Damage {
    /// Changed canaries, and then changed inputs.
    pub fn all(run: &Run, downloads: &[Download]) -> Vec<Self> {
        let damage = |buffer: usize, kind, byte: i64| {
            let size = run.plan.buffers[buffer].element.size().max(1) as i64;
            Self { buffer, kind, element: byte.div_euclid(size) }
        };
        let each = || downloads.iter().enumerate();
        let overruns =
            each().filter_map(|(at, it)| Some(damage(at, Kind::OutOfBounds, it.trespass?)));
        let inputs = each().filter(|&(at, _)| run.plan.buffers[at].role == Role::In);
        let stores = inputs.filter_map(|(at, download)| {
            let byte = first_difference(last_written(run, at), download)?;
            Some(damage(at, Kind::InputModified, byte as i64))
        });
        overruns.chain(stores).collect()
    }

    pub fn finding(&self, run: &Run, launch: Option<usize>) -> Finding {
        let (Buffer { name, len, .. }, element) = (&run.plan.buffers[self.buffer], self.element);
        let culprit = launch.and_then(|index| run.plan.launches().nth(index));
        let kernel = culprit.map_or("a kernel".into(), |it| format!("`{}`", demangle(&it.kernel)));
        let message = match self.kind {
            Kind::InputModified => format!("{kernel} changes the input `{name}`"),
            _ if element < 0 => format!("{kernel} writes before the start of `{name}`"),
            _ => format!("{kernel} writes past the end of `{name}`"),
        };
        let note = format!("access: `{name}[{element}]` was written, and the length is {len}");
        Finding { launch, ..Finding::new(self.kind, message).about(&**name).note(note) }
    }
}

/// What the host last put in a buffer.
fn last_written<'a>(run: &Run<'a>, buffer: usize) -> Source<'a> {
    let written = run.plan.steps[..run.steps.end].iter().rev().find_map(|step| match step {
        Step::Write(BufferId(id), bytes) if *id == buffer && !bytes.is_empty() => Some(bytes),
        _ => None,
    });
    written.map_or((&run.plan.buffers[buffer].contents).into(), |bytes| Source::Bytes(bytes))
}

fn first_difference(source: Source, download: &Download) -> Option<usize> {
    let contents = &download.contents[..];
    let Source::Bytes(pattern) = source else {
        return download.image.poison.first_change(0, contents);
    };
    let (index, part) =
        contents.chunks(pattern.len()).enumerate().find(|(_, part)| !pattern.starts_with(part))?;
    Some(index * pattern.len() + part.iter().zip(pattern).position(|(got, was)| got != was)?)
}

/// The elements of an output that held the poison after every run so far.
///
/// A kernel may happen to write the very poison, so only runs with other poison prove anything.
pub(crate) struct Unwritten {
    buffer: usize,
    elements: Vec<bool>,
}

impl Unwritten {
    pub fn all(run: &Run, downloads: &[Download]) -> Vec<Self> {
        let suspect = |(index, (buffer, download)): (usize, (&Buffer, &Download))| {
            let starts_poisoned = matches!(last_written(run, index), Source::Poison);
            let is_suspect = buffer.role == Role::Out
                && starts_poisoned
                && poisoned(buffer, download).any(|poisoned| poisoned);
            is_suspect
                .then(|| Self { buffer: index, elements: poisoned(buffer, download).collect() })
        };
        run.plan.buffers.iter().zip(downloads).enumerate().filter_map(suspect).collect()
    }

    /// Clears the elements that another run wrote, and returns whether any remain.
    pub fn narrow(&mut self, run: &Run, downloads: &[Download]) -> bool {
        let again = poisoned(&run.plan.buffers[self.buffer], &downloads[self.buffer]);
        self.elements.iter_mut().zip(again).for_each(|(element, again)| *element &= again);
        self.elements.contains(&true)
    }

    pub fn finding(&self, run: &Run) -> Finding {
        let Buffer { name, len, .. } = &run.plan.buffers[self.buffer];
        let first = self.elements.iter().position(|&unwritten| unwritten).unwrap_or_default();
        let count = self.elements.iter().filter(|&&unwritten| unwritten).count();
        Finding::new(Kind::UnwrittenOutput, format!("`{name}[{first}]` is never written"))
            .about(&**name)
            .note(format!("unwritten: {count} of the {len} elements of `{name}`"))
    }
}

/// For each element, whether it still holds the poison.
fn poisoned(buffer: &Buffer, download: &Download) -> impl Iterator<Item = bool> {
    let size = buffer.element.size().max(1);
    // Long enough for an element at any of the poison's four phases.
    let mut poison = vec![0; size + 3];
    repeat(&download.image.poison.from(0), 0, &mut poison);
    download.contents.chunks_exact(size).enumerate().map(move |(index, element)| {
        let poison = &poison[index * size % 4..];
        element[0] == poison[0] && poison.starts_with(element)
    })
}
