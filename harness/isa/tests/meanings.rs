//! What a GPU's answers cannot show. `cases/instructions` compares every form with hardware.

use std::collections::HashSet;

use half::{bf16, f16};
use warpcheck_isa::{
    Element, Fragment, Lanes, Mask, Matrix, MatrixShape, Operation, Registers, Row, Shape, Simd,
    Slot, WARP, decode,
};

fn decoded(opcode: &str, operands: &[usize], simd: Simd) -> Option<Operation> {
    decode(opcode, &Vec::from_iter(operands.iter().map(|&elements| Shape { elements })), simd)
}

fn levels() -> impl Iterator<Item = Simd> {
    [Simd::Baseline, Simd::Avx2, Simd::Avx512].into_iter().filter(|&simd| simd <= Simd::available())
}

/// Runs an instruction of one 32-bit input in place, which must give the same at every level.
fn unary(opcode: &str, inputs: &[u32]) -> Vec<u32> {
    let run = |simd| {
        let compute = decoded(opcode, &[1, 1], simd).unwrap().compute;
        let warp = |lanes: &Lanes<u32>| {
            let mut row = Row(*lanes);
            let registers = Registers::new(&mut row, std::ptr::null());
            // SAFETY: both operands are this row, and the processor has `simd`.
            unsafe { compute(registers, &[Slot::register(0); 2], Mask::MAX) };
            row.0
        };
        inputs.as_chunks().0.iter().flat_map(warp).collect::<Vec<_>>()
    };
    let results = run(Simd::Baseline);
    assert!(levels().skip(1).all(|simd| run(simd) == results), "{opcode} depends on the processor");
    results
}

/// Floats of every sign and size.
fn spread() -> Vec<u32> {
    (0..1 << 16).map(|index: u32| index.wrapping_mul(0x9e37_79b9)).collect()
}

#[test]
fn approximations_are_within_two_ulps_of_the_true_value() {
    type Exact = fn(f64) -> f64;
    let functions: [(&str, Exact, f64); 6] = [
        ("ex2", f64::exp2, 0.0),
        ("lg2", f64::log2, 0.0),
        ("rsqrt", |x| 1.0 / x.sqrt(), 0.0),
        ("tanh", f64::tanh, 2e-7),
        ("sin", f64::sin, 1e-9),
        ("cos", f64::cos, 1e-9),
    ];
    let inputs = spread();
    for (name, exact, slack) in functions {
        for (&bits, got) in inputs.iter().zip(unary(&format!("{name}.approx.f32"), &inputs)) {
            let (x, got) = (f32::from_bits(bits), f32::from_bits(got));
            if matches!(name, "sin" | "cos") && x.abs() > 1e5 {
                continue;
            }
            let want = exact(x.into());
            let ulp = f64::from((want as f32).abs().next_up() - (want as f32).abs());
            let is_near = (f64::from(got) - want).abs() <= 2.0 * ulp + slack;
            assert!(
                is_near || got == want as f32 || got.is_nan() && want.is_nan(),
                "{name}({x:e}) = {got:e}"
            );
        }
    }
}

#[test]
fn powers_of_two_and_their_logarithms_are_exact() {
    let exponents: Vec<u32> = (-128..128).map(|exponent| (exponent as f32).to_bits()).collect();
    let powers: Vec<u32> =
        (-128..128).map(|exponent| (2f64.powi(exponent) as f32).to_bits()).collect();
    assert_eq!(unary("ex2.approx.f32", &exponents), powers);
    assert_eq!(unary("lg2.approx.f32", &powers), exponents);
}

#[test]
fn all_halves_convert_as_ieee_says() {
    let halves: Vec<u32> = (0..1 << 16).collect();
    for (&bits, got) in halves.iter().zip(unary("cvt.f32.f16", &halves)) {
        let want = f16::from_bits(bits as u16).to_f32();
        assert_eq!(got, if want.is_nan() { 0x7fff_ffff } else { want.to_bits() });
    }
    // Clearing low bits makes ties common.
    let floats: Vec<u32> = spread().into_iter().flat_map(|bits| [bits, bits & !0xfff]).collect();
    let narrowed =
        unary("cvt.rn.f16.f32", &floats).into_iter().zip(unary("cvt.rn.bf16.f32", &floats));
    for (x, (half, brain)) in floats.iter().copied().map(f32::from_bits).zip(narrowed) {
        let want = (f16::from_f32(x).to_bits(), bf16::from_f32(x).to_bits());
        assert_eq!((half as u16, brain as u16), if x.is_nan() { (0x7fff, 0x7fff) } else { want });
    }
}

#[test]
fn an_unknown_modifier_or_operand_is_refused() {
    assert!(decoded("add.s32", &[1, 1, 1], Simd::Baseline).is_some());
    let refused: [(&str, &[usize]); 12] = [
        ("", &[]),
        ("add", &[1, 1, 1]),
        ("add.s32", &[1, 1]),
        ("add.s32.s32", &[1, 1, 1]),
        ("add.future.s32", &[1, 1, 1]),
        ("add.sat.f64", &[1, 1, 1]),
        ("add.rn.f32x2", &[1, 1, 1]),
        ("min.f32", &[1, 1, 1, 1]),
        ("mov.b64", &[3, 1]),
        ("setp.lt.s32", &[3, 1, 1]),
        ("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", &[4, 4, 4, 2]),
        ("mma.sync.aligned.m0n0k0.row.col.f32.f16.f16.f32", &[0, 0, 0, 0]),
    ];
    for (opcode, operands) in refused {
        assert!(decoded(opcode, operands, Simd::Baseline).is_none(), "{opcode} {operands:?}");
    }
}

#[test]
fn each_fragment_holds_each_element_once() {
    let shapes = ["m16n16k16", "m32n8k16", "m8n32k16", "m16n16k8", "m8n8k4", "m8n8k32", "m8n8k128"];
    let elements = ["b1", "s4", "u8", "s32", "f16", "bf16", "tf32", "f32", "f64"];
    let mut checked = 0;
    for shape in shapes.map(|name| MatrixShape::from_name(name).unwrap()) {
        for element in elements.map(|name| Element::from_name(name).unwrap()) {
            let fragments =
                [Matrix::A, Matrix::B, Matrix::C].map(|matrix| Fragment { matrix, shape, element });
            for fragment in fragments.into_iter().filter(|fragment| fragment.is_wmma()) {
                let held = fragment.registers() * element.per_register();
                let places: HashSet<_> =
                    (0..WARP * held).map(|at| fragment.position(at / held, at % held)).collect();
                let (rows, columns) = fragment.extent();
                assert!(
                    places.iter().all(|&(row, column)| row < rows && column < columns),
                    "{fragment:?}"
                );
                assert_eq!(places.len(), rows * columns, "{fragment:?}");
                checked += 1;
            }
        }
    }
    assert_eq!(checked, 39);
}
