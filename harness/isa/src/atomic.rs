//! What atomic and reducing instructions do to a value.

use warpcheck_ptx::{Space, Type};

use crate::lift::Operand;
use crate::number::{Real, extreme};

/// The new value of a location, from its old value and up to two operands, all zero-extended.
pub type Combine = fn(u64, u64, u64) -> u64;

/// A [`Combine`] from a function of two values of type `$ty`.
macro_rules! typed {
    ($ty:ty, $meaning:expr) => {
        |old, operand, _| {
            let meaning: fn($ty, $ty) -> $ty = $meaning;
            let new = meaning(Operand::from_bits(old), Operand::from_bits(operand));
            Operand::to_bits(new)
        }
    };
}

/// What `atom` and `red` do for an operation such as `add` or `cas`, and `redux` likewise.
/// Global memory flushes subnormal `f32` values and shared memory does not.
pub fn combine(operation: &str, ty: Type, space: Space) -> Option<Combine> {
    use Type::{B16, B32, B64, S32, S64, U32, U64};
    Some(match (operation, ty) {
        ("exch", B16 | B32 | B64) => |_, new, _| new,
        ("cas", B16 | B32 | B64) => |old, expected, new| if old == expected { new } else { old },
        ("and", B32 | B64) => |old, operand, _| old & operand,
        ("or", B32 | B64) => |old, operand, _| old | operand,
        ("xor", B32 | B64) => |old, operand, _| old ^ operand,
        ("inc", U32) => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        ("dec", U32) => |old, limit, _| if old == 0 || old > limit { limit } else { old - 1 },
        ("add", U32 | S32) => typed!(u32, u32::wrapping_add),
        ("add", U64 | S64) => typed!(u64, u64::wrapping_add),
        ("min", U32 | S32 | U64 | S64) => with_integer!(ty, T, typed!(T, T::min)),
        ("max", U32 | S32 | U64 | S64) => with_integer!(ty, T, typed!(T, T::max)),
        ("add", Type::F32) if space == Space::Shared => typed!(f32, |a, b| (a + b).canonical()),
        ("add", Type::F32) => {
            typed!(f32, |a, b| (a.flush_if(true) + b.flush_if(true)).flush_if(true).canonical())
        }
        ("add", Type::F64) if space == Space::Shared => {
            typed!(f64, |a, b| (a + b).or_nan_of([a, b]))
        }
        ("add", Type::F64) => typed!(f64, |a, b| {
            [b, a].into_iter().find(|operand| operand.is_nan()).unwrap_or((a + b).canonical())
        }),
        _ => with_halves!(
            ty,
            H,
            match operation {
                "add" => typed!(H, |a, b| H::each(|i| a.0[i] + b.0[i])),
                "min" => typed!(H, |a, b| H::each(|i| extreme(a.0[i], b.0[i], false))),
                "max" => typed!(H, |a, b| H::each(|i| extreme(a.0[i], b.0[i], true))),
                _ => return None,
            }
        ),
    })
}
