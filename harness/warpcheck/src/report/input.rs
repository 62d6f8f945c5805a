//! An input and its results, in words.

use std::collections::HashMap;

use warpcheck_core::{Contents, Element, Role, Scalar};
use warpcheck_data::Number;

use crate::Case;
use crate::case::Draws;

/// How many scalars a line shows.
const MOST_SCALARS: usize = 24;
/// How many elements a report shows of a buffer, and how many a snapshot does.
const MOST_ELEMENTS: (usize, usize) = (12, 64);

/// The same names, with `#2` and so on after those that repeat.
pub(crate) fn unique_names<'a>(
    names: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = String> {
    let mut uses = HashMap::new();
    names.map(move |name| match *uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
        1 => name.to_owned(),
        count => format!("{name}#{count}"),
    })
}

/// `n=3, a=0.5`
pub(crate) fn describe_scalars(draws: &Draws) -> String {
    let shown = draws.scalars.iter().take(MOST_SCALARS).map(|drawn| match &drawn.label {
        Some(label) => format!("{}={label}", drawn.name),
        None => format!("{}={}", drawn.name, drawn.value.shortened(drawn.scalar)),
    });
    let more = (draws.scalars.len() > MOST_SCALARS).then(|| "...".to_owned());
    shown.chain(more).collect::<Vec<_>>().join(", ")
}

/// What the kernels were given, and the arrays that the case made it from.
fn inputs(case: &Case) -> impl Iterator<Item = (&str, Scalar, &[u8])> {
    let buffers = case.plan.buffers.iter().filter_map(|it| match (it.element, &it.contents) {
        (Element::Scalar(scalar), Contents::Bytes(bytes)) => Some((&*it.name, scalar, &bytes[..])),
        _ => None,
    });
    let arrays = case.draws.arrays.iter().map(|it| (&*it.name, it.scalar, &it.bytes[..]));
    let is_buffer = |name: &str| {
        let mut buffers = case.plan.buffers.iter();
        buffers.any(|it| *it.name == *name && matches!(it.element, Element::Scalar(_)))
    };
    arrays.filter(move |(name, ..)| !is_buffer(name)).chain(buffers)
}

pub(super) fn describe_data(case: &Case) -> Vec<String> {
    let describe = |(name, scalar, bytes)| describe(name, scalar, bytes, MOST_ELEMENTS.0);
    inputs(case).take(MOST_SCALARS).map(describe).collect()
}

/// The lines of an example's snapshot.
pub(crate) fn describe_results(case: &Case) -> Vec<String> {
    if !case.shown.is_empty() {
        return case.shown.clone();
    }
    let mut lines = vec![describe_scalars(&case.draws)];
    lines.retain(|scalars| !scalars.is_empty());
    let most = MOST_ELEMENTS.1;
    lines.extend(inputs(case).map(|(name, scalar, bytes)| describe(name, scalar, bytes, most)));
    for (buffer, bytes) in case.plan.buffers.iter().zip(&case.session.buffers) {
        if let (Role::Out | Role::InOut, Element::Scalar(scalar)) = (buffer.role, buffer.element) {
            lines.push(format!("-> {}", describe(&buffer.name, scalar, bytes, most)));
        }
    }

    lines.extend(case.session.printed.lines().map(|line| format!("printed: {line}")));
    lines
}

/// `x = [1, 2]`, or for more than `most` elements `x = [0; 99], but x[7] = 1` or the first ones.
fn describe(name: &str, scalar: Scalar, bytes: &[u8], most: usize) -> String {
    let elements = || bytes.chunks_exact(scalar.size());
    let len = elements().len();
    let text = |element: &[u8]| Number::read(scalar, element, 0).shortened(scalar).to_string();
    let first_ones = elements().take(most).map(text).collect::<Vec<_>>().join(", ");
    if len <= most {
        return format!("{name} = [{first_ones}]");
    }
    for usual in elements().step_by(len / 3).take(3) {
        let others = elements().enumerate().filter(|(_, element)| *element != usual);
        let others: Vec<_> = others.take(5).collect();
        if others.len() < 5 {
            let others = others.iter().map(|(at, it)| format!("{name}[{at}] = {}", text(it)));
            let others = others.collect::<Vec<_>>().join(", ");
            let but = if others.is_empty() { "" } else { ", but " };
            return format!("{name} = [{}; {len}]{but}{others}", text(usual));
        }
    }
    format!("{name} = [{first_ones}, and {} more]", len - most)
}
