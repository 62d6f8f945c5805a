//! Prints the nanoseconds that each opcode given takes for a warp, at each level of SIMD, with all
//! lanes on and with some off: `cargo run --example speed fma.rn.f32`.

use std::time::Instant;

use warpcheck_isa::{Mask, Operation, Registers, Row, Shape, Simd, Slot, decode};
use warpcheck_ptx::Type;

fn main() {
    let levels = [Simd::Avx512, Simd::Avx2, Simd::Baseline];
    for opcode in std::env::args().skip(1) {
        print!("{opcode:56}");
        for simd in levels.into_iter().filter(|&simd| simd <= Simd::available()) {
            let Some(operation) = guess_operands(&opcode, simd) else { continue };
            let (all, some) = (time(&operation, Mask::MAX), time(&operation, 0x7fff_7ffd));
            print!("  {simd:?} {all:6.1} {some:6.1}");
        }
        println!();
    }
}

fn guess_operands(opcode: &str, simd: Simd) -> Option<Operation> {
    let scalars = (2..=5).map(|count| vec![1; count]);
    let fragments = [[4, 4, 2, 4], [8, 8, 8, 8], [8, 4, 4, 8]].map(Vec::from);
    scalars.chain(fragments).find_map(|sizes| {
        let shapes: Vec<_> = sizes.into_iter().map(|elements| Shape { elements }).collect();
        decode(opcode, &shapes, simd)
    })
}

/// The best of many short runs, since other processes only add time.
fn time(operation: &Operation, mask: Mask) -> f64 {
    const CALLS: u32 = 500;
    let types = operation.outputs.iter().chain(&operation.inputs).chain(&[Type::B32; 2]);
    let mut rows: Vec<Row> = types.flat_map(|&ty| [ordinary_values(ty); 2]).collect();
    let slots: Vec<_> = (0..rows.len() as u32).step_by(2).map(Slot::register).collect();
    let registers = Registers::new(rows.as_mut_ptr(), std::ptr::null());
    let run = |_| {
        let start = Instant::now();
        for _ in 0..CALLS {
            // SAFETY: each operand, and the carry flag, has two rows of its own.
            unsafe { (operation.compute)(registers, &slots, mask) };
        }
        start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    };
    (0..20).map(run).fold(f64::INFINITY, f64::min)
}

fn ordinary_values(ty: Type) -> Row {
    let first = if ty.size() == 8 { 0x3ff0_0000 } else { 0x3f80_3c00 };
    Row(std::array::from_fn(|lane| first + 0x0001_0001 * lane as u32))
}
