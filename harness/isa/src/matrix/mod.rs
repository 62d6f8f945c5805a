//! `mma`, `wmma.mma` and `movmatrix`.

/// Evaluates an expression for each index of an array. Unlike `from_fn`, it always vectorizes.
macro_rules! each {
    ($index:ident < $len:expr => $value:expr) => {{
        let mut array = [Default::default(); $len];
        let mut $index = 0;
        while $index < $len {
            array[$index] = $value;
            $index += 1;
        }
        // Or else the optimizer vectorizes a loop around this one, with gathers.
        std::hint::black_box(());
        array
    }};
}

mod floats;
mod fragment;
mod product;

pub use fragment::{Element, Fragment, Matrix, MatrixShape};

use std::array::from_fn;

use warpcheck_ptx::Type;

use crate::lift::{Closure, Form, Meaning, vectorized};
use crate::number::{Mode, Rounding};
use crate::opcode::Opcode;
use crate::{Lanes, Operation, Simd, WARP};
use floats::Order;
use product::{Product, Sum};

pub fn decode(op: &mut Opcode) -> Option<Form> {
    if !op.flag("sync") || !op.flag("aligned") {
        return None;
    }
    if op.name == "movmatrix" {
        let is_known = op.flag("m8n8") && op.flag("trans") && op.flag("b16");
        return Meaning::WholeWarp(is_known.then(transpose)?).uniform(Type::B32, 1);
    }
    let is_wmma = op.name == "wmma";
    let fragments = if is_wmma { wmma_fragments(op)? } else { mma_fragments(op)? };
    let sizes = fragments.map(if is_wmma { Fragment::wmma_registers } else { Fragment::registers });
    if sizes != from_fn(|operand| op.elements(operand)) {
        return None;
    }
    let closure = match fragments[1].element {
        Element::F64 => {
            doubles(fragments, op.take(Rounding::from_name).unwrap_or(Rounding::Nearest))
        }
        _ => by_tiles(fragments, sizes, take_sum(op, fragments[1].element)?, op.simd),
    };
    typed(closure, fragments, sizes)
}

/// What each warp does for each eight columns of a `wgmma` with these types of D, A and B. Its
/// operands are those of an `mma` of 16 by 8, with four registers of A and two of B.
pub fn warpgroup_step([d, a, b]: [Element; 3], saturate: bool, simd: Simd) -> Option<Operation> {
    let fragments = fragments(MatrixShape { m: 16, n: 8, k: 256 / a.bits() }, [d, a, b, d])?;
    let sum = match a {
        Element::F64 => return None,
        Element::B1 => Sum::Bits { xor: false },
        Element::E4m3 | Element::E5m2 => Sum::Float(Order::Coarse),
        _ if d == Element::S32 => Sum::Integer { saturate },
        _ => Sum::Float(Order::Together),
    };
    let sizes = fragments.map(Fragment::registers);
    let name = format!("wgmma {d:?} {a:?} {b:?} {saturate}");
    typed(by_tiles(fragments, sizes, sum, simd), fragments, sizes)?.into_operation(&name, &[], simd)
}

fn typed(closure: Closure, fragments: [Fragment; 4], sizes: [usize; 4]) -> Option<Form> {
    let types = |operand: usize| vec![fragments[operand].element.register(); sizes[operand]];
    Meaning::WholeWarp(closure).typed(&types(0), &[types(1), types(2), types(3)].concat())
}

/// D, A, B and C, if these types go together.
fn fragments(shape: MatrixShape, [d, a, b, c]: [Element; 4]) -> Option<[Fragment; 4]> {
    use Element::*;
    let (inputs, accumulators): (&[_], &[_]) = match a {
        B1 => (&[B1], &[S32]),
        S4 | U4 => (&[S4, U4], &[S32]),
        S8 | U8 => (&[S8, U8], &[S32]),
        E4m3 | E5m2 => (&[E4m3, E5m2], &[F16, F32]),
        F16 => (&[F16], &[F16, F32]),
        Bf16 | Tf32 => (&[a], &[F32]),
        F64 => (&[F64], &[F64]),
        S32 | F32 => return None,
    };
    let parts = [(Matrix::C, d), (Matrix::A, a), (Matrix::B, b), (Matrix::C, c)];
    (inputs.contains(&b) && accumulators.contains(&c) && accumulators.contains(&d))
        .then(|| parts.map(|(matrix, element)| Fragment { matrix, shape, element }))
}

fn mma_fragments(op: &mut Opcode) -> Option<[Fragment; 4]> {
    let shape = op.take(MatrixShape::from_name)?;
    if (op.one_of(&["row", "col"])?, op.one_of(&["row", "col"])?) != ("row", "col") {
        return None;
    }
    let mut element = || op.take(Element::from_name);
    let elements = [element()?, element()?, element()?, element()?];
    let tile_depth = 4 * elements[1].per_register();
    let deepest = if elements[1] == Element::F64 { 4 } else { 2 };
    let is_known = matches!((shape.m, shape.n), (8 | 16, 8))
        && [1, 2, deepest].map(|tiles| tiles * tile_depth).contains(&shape.k);
    fragments(shape, elements).filter(|_| is_known)
}

fn wmma_fragments(op: &mut Opcode) -> Option<[Fragment; 4]> {
    op.one_of(&["mma"])?;
    // The layouts matter only to `wmma.load`.
    op.one_of(&["row", "col"]).and(op.one_of(&["row", "col"]))?;
    let shape = op.take(MatrixShape::from_name)?;
    let elements = match from_fn(|_| op.take(Element::from_name)) {
        [Some(d), Some(c), None, None] => [d, Element::F16, Element::F16, c],
        [d, a, b, c] => [d?, a?, b?, c?],
    };
    fragments(shape, elements)
        .filter(|fragments| fragments.iter().all(|fragment| fragment.is_wmma()))
}

fn take_sum(op: &mut Opcode, input: Element) -> Option<Sum> {
    Some(match input {
        Element::B1 => {
            Sum::Bits { xor: op.one_of(&["popc"]).and(op.one_of(&["and", "xor"]))? == "xor" }
        }
        Element::E4m3 | Element::E5m2 => Sum::Float(Order::ByHalf),
        Element::Tf32 if op.name == "wmma" => Sum::Float(Order::ByTile),
        Element::F16 | Element::Bf16 | Element::Tf32 => Sum::Float(Order::Together),
        _ => Sum::Integer { saturate: op.flag("satfinite") },
    })
}

/// The slots of one [`Product`], as indices among an instruction's slots.
struct Step {
    /// For each tile of depth: the upper and lower tile on the left, and the tile on the right.
    factors: Vec<[usize; 3]>,
    addend: [usize; 4],
    result: [usize; 4],
}

/// Cuts a multiplication into products of 16 lines by 8. Where there are only 8, they count twice.
fn steps([d, a, b, c]: [Fragment; 4], sizes: [usize; 4]) -> Vec<Step> {
    let (mut left, mut right) = ((a, sizes[0]), (b, sizes[0] + sizes[1]));
    if d.is_transposed() {
        (left, right) = (right, left);
    }
    let find = |fragment: Fragment, tile| (0..8).find(|&index| fragment.tile(index) == tile);
    let step = |(upper, across): (usize, usize)| {
        let lower = if find(d, (upper + 1, across)).is_some() { upper + 1 } else { upper };
        let factor = |(fragment, first), tile| Some(first + find(fragment, tile)?);
        let factors = |depth| {
            Some([
                factor(left, (upper, depth))?,
                factor(left, (lower, depth))?,
                factor(right, (across, depth))?,
            ])
        };
        let accumulator = |fragment: Fragment, first: usize| {
            let [upper, lower] =
                [find(fragment, (upper, across))?, find(fragment, (lower, across))?];
            let elements = [2 * upper, 2 * upper + 1, 2 * lower, 2 * lower + 1];
            Some(elements.map(|element| first + element / fragment.element.per_register()))
        };
        let (addend, result) = (accumulator(c, sizes[..3].iter().sum())?, accumulator(d, 0)?);
        Some(Step { factors: (0..).map_while(factors).collect(), addend, result })
    };
    [(0, 0), (0, 1), (2, 0)].into_iter().filter_map(step).collect()
}

fn by_tiles(fragments: [Fragment; 4], sizes: [usize; 4], sum: Sum, simd: Simd) -> Closure {
    let [result, mut left, mut right, addend] = fragments.map(|fragment| fragment.element);
    if fragments[0].is_transposed() {
        (left, right) = (right, left);
    }
    let (product, steps) = (Product { left, right, addend, result, sum }, steps(fragments, sizes));
    Box::new(move |registers, slots, _| {
        let mut results = [[0; WARP]; 8];
        for step in &steps {
            // SAFETY: each slot is a row, and none is written until all have been read.
            let row = |index: usize| unsafe { &*registers.at::<Lanes<u32>>(slots[index]) };
            let factors: [_; 2] =
                from_fn(|depth| step.factors[depth % step.factors.len()].map(row));
            let (factors, addend) = (&factors[..step.factors.len()], step.addend.map(row));
            // SAFETY: a `Compute` runs only on a processor that has its `Simd`.
            unsafe {
                vectorized(
                    simd,
                    #[inline(always)]
                    || {
                        for (index, lanes) in
                            step.result.into_iter().zip(&product.compute(factors, addend))
                        {
                            results[index] = *lanes;
                        }
                    },
                );
            }
        }
        for (&slot, lanes) in slots[..sizes[0]].iter().zip(&results) {
            // SAFETY: each output is a row of the frame.
            unsafe { *registers.at(slot) = *lanes };
        }
    })
}

/// Double precision is a chain of fused multiply-adds.
fn doubles([d, a, b, _]: [Fragment; 4], rounding: Rounding) -> Closure {
    let places = [d, a, b, d].map(|fragment| {
        let register = |index| from_fn(|lane| fragment.position(lane, index));
        (0..fragment.registers()).map(register).collect::<Vec<Lanes<(usize, usize)>>>()
    });
    Box::new(move |registers, slots, _| {
        let mut inputs = slots[places[0].len()..].iter();
        let [a, b, c] = [1, 2, 3].map(|operand| {
            let mut matrix = [[0.0; 16]; 16];
            for (places, &slot) in places[operand].iter().zip(&mut inputs) {
                // SAFETY: each slot is laid out for `f64`.
                let values = unsafe { *registers.at::<Lanes<f64>>(slot) };
                places
                    .iter()
                    .zip(values)
                    .for_each(|(&(row, column), value)| matrix[row][column] = value);
            }
            matrix
        });
        let mode = Mode { rounding, ..Mode::RN };
        let element = |(row, column): (usize, usize)| {
            (0..d.shape.k).fold(c[row][column], |sum, k| {
                crate::family::fused(a[row][k], b[k][column], sum, mode)
            })
        };
        for (places, &slot) in places[0].iter().zip(slots) {
            // SAFETY: each output is a register laid out for `f64`.
            unsafe { *registers.at(slot) = places.map(element) };
        }
    })
}

fn transpose() -> Closure {
    Box::new(|registers, slots, _| {
        // SAFETY: the input is a row.
        let from = unsafe { *registers.at::<Lanes<u32>>(slots[1]) };
        let half =
            |row: usize, column: usize| from[4 * row + column / 2] >> (16 * (column % 2)) & 0xffff;
        let to: Lanes<u32> =
            from_fn(|lane| half(lane % 4 * 2, lane / 4) | half(lane % 4 * 2 + 1, lane / 4) << 16);
        // SAFETY: the output is a row of the frame.
        unsafe { *registers.at(slots[0]) = to };
    })
}
