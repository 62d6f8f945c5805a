//! The meanings of instructions, one family to a file.

mod approximate;
mod bits;
mod carry;
mod compare;
mod convert;
mod float;
mod half;
mod integer;
mod logic;
mod movement;
mod video;

pub use float::fused;
pub use logic::look_up;

use warpcheck_ptx::Type;

use crate::lift::Form;
use crate::number::Format;
use crate::opcode::Opcode;

pub fn decode(op: &mut Opcode) -> Option<Form> {
    match op.name {
        "mov" => movement::mov(op),
        "selp" => movement::selp(op),
        "slct" => movement::slct(op),
        "prmt" => movement::prmt(op),
        "set" | "setp" => compare::decode(op),
        "testp" => compare::testp(op),
        "cvt" => convert::decode(op),
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" => logic::decode(op),
        "popc" | "clz" | "brev" | "bfind" | "bfe" | "bfi" | "bmsk" | "szext" | "fns" => {
            bits::decode(op)
        }
        "mma" | "wmma" | "movmatrix" => crate::matrix::decode(op),
        "dp2a" | "dp4a" => video::dot_product(op),
        name if name.starts_with('v') => video::decode(op),
        "addc" | "subc" | "madc" => carry::decode(op),
        _ => arithmetic(op),
    }
}

fn arithmetic(op: &mut Opcode) -> Option<Form> {
    match op.peek_ty()? {
        _ if op.has("approx") || op.has("full") => approximate::decode(op),
        Type::F32 | Type::F64 => float::decode(op),
        ty if Format::of(ty).is_some() => half::decode(op),
        _ if op.has("cc") => carry::decode(op),
        _ => integer::decode(op),
    }
}

/// The value of the low bits that an integer type has.
fn extend(bits: u64, ty: Type) -> i128 {
    let unused = 64 - 8 * ty.size();
    if ty.is_signed() {
        ((bits << unused) as i64 >> unused).into()
    } else {
        (bits << unused >> unused).into()
    }
}

/// Clamps to the range of an integer of `width` bits.
fn saturate(value: i128, width: u32, signed: bool) -> i128 {
    let low = if signed { -1 << (width - 1) } else { 0 };
    value.clamp(low, low + (1 << width) - 1)
}
