//! Conversions.

use warpcheck_ptx::Type::{self, *};

use super::half::relu_if;
use super::movement::copy;
use super::{extend, saturate};
use crate::Simd;
use crate::lift::{self, Form, Meaning, shared};
use crate::number::{Format, Mode, Real, Rounding, narrow};
use crate::opcode::Opcode;

const INTEGERS: [Type; 8] = [U8, U16, U32, U64, S8, S16, S32, S64];
const FLOATS: [Type; 4] = [F16, Bf16, F32, F64];

pub fn decode(op: &mut Opcode) -> Option<Form> {
    if op.flag("pack") {
        return pack(op);
    }
    let (to, from, simd) = (op.ty()?, op.ty()?, op.simd);
    let whole = op.take(|name| Rounding::from_name(name.strip_suffix('i')?));
    let meaning = match (INTEGERS.contains(&to), INTEGERS.contains(&from), whole) {
        (true, true, None) if op.flag("sat") => {
            shared(move |a: u64| saturate(extend(a, from), 8 * to.size(), to.is_signed()) as u64)
        }
        (true, true, None) => resize(to, from, simd)?,
        (true, false, Some(rounding)) if FLOATS.contains(&from) => {
            let mode = Mode { rounding, saturate: false, ..op.mode() };
            to_integer(to, from, Mode { flush: mode.flush && from == F32, ..mode }, simd)?
        }
        (false, true, None) if FLOATS.contains(&to) => from_integer(to, from, op.mode(), simd)?,
        (false, false, Some(rounding)) if FLOATS.contains(&to) && FLOATS.contains(&from) => {
            to_whole(to, from, Mode { rounding, ..op.mode() }, simd)
        }
        (false, false, None) => return between_floats(op, to, from),
        _ => return None,
    };
    meaning.typed(&[to], &[from])
}

/// The value of a float, or of the low half of a packed one. `None` for any other type.
pub fn float_value(bits: u64, ty: Type, flush: bool) -> Option<f64> {
    let (value, min_normal) = match ty {
        F64 => return Some(f64::from_bits(bits)),
        F32 => (f32::from_bits(bits as u32), f32::MIN_POSITIVE),
        _ => Format::of(ty).map(|format| (format.decode(bits as u32), format.min_normal()))?,
    };
    Some(widen(if flush { value.flush_below(min_normal) } else { value }))
}

/// The source of a conversion, in which `.ftz` applies to `f32` alone.
fn source(bits: u64, from: Type, mode: Mode) -> f64 {
    float_value(bits, from, mode.flush && from == F32).expect("the source is a float")
}

/// The bits of a float, from a value that is exact or was rounded to odd.
fn float_bits(value: f64, to: Type, mode: Mode) -> u64 {
    let value = value.saturate_if(mode.saturate);
    match Format::of(to) {
        Some(format) => format.encode(narrow(value, Rounding::Odd), mode.rounding).into(),
        None if to == F32 => {
            narrow(value, mode.rounding).flush_if(mode.flush).canonical().to_bits().into()
        }
        None => value.or_nan_of([value]).to_bits(),
    }
}

/// Widens a number, or a NaN with its sign and payload.
#[inline(always)]
fn widen(value: f32) -> f64 {
    let nan = (i64::from(value.to_bits() as i32) << 29) as u64 | 0x7ff8 << 48;
    f64::from_bits(if value.is_nan() { nan } else { f64::from(value).to_bits() })
}

/// Narrows a number, or a NaN with its sign and the top of its payload.
#[inline(always)]
fn shorten(value: f64, mode: Mode) -> f32 {
    let bits = value.to_bits();
    let nan = (bits >> 32) as u32 & 1 << 31 | (bits >> 29) as u32 & !(1 << 31) | 0x7fc << 20;
    let number = mode.finish_scaled(
        #[inline(always)]
        |scale: f32| narrow(value * f64::from(scale), mode.rounding),
    );
    f32::from_bits(if value.is_nan() & !mode.saturate { nan } else { number.to_bits() })
}

fn resize(to: Type, from: Type, simd: Simd) -> Option<Meaning> {
    Some(match (to.size(), from.size()) {
        (..8, 8) => lift!(simd, |a: u64| a as u32),
        (to, size) if to <= size => copy(from, simd),
        (8, _) => {
            with_type!(from, T = { U8 => u8, U16 => u16, U32 => u32, S8 => i8, S16 => i16, S32 => i32 }, {
                lift!(simd, |a: T| i64::from(a))
            })
        }
        _ => {
            with_type!(from, T = { U8 => u8, U16 => u16, S8 => i8, S16 => i16 }, lift!(simd, |a: T| i32::from(a)))
        }
    })
}

/// Clamps a whole `$float` to `$integer`. NaN gives 0, or the top bit if either type has 64 bits.
macro_rules! clamped {
    ($value:expr, $float:ty, $integer:ty, $from_double:expr) => {{
        let (value, low, high) = ($value, <$integer>::MIN as $float, <$integer>::MAX as $float);
        let inside = if value > low { value } else { low };
        let inside = if inside < high { inside } else { 0.0 };
        // SAFETY: the number is in range. `as` would check that again, and does not vectorize.
        let integer: $integer = unsafe { inside.to_int_unchecked() };
        let integer = if value >= high { <$integer>::MAX } else { integer };
        let nan =
            <$integer>::from($from_double || <$integer>::BITS == 64) << (<$integer>::BITS - 1);
        if value.is_nan() { nan } else { integer }
    }};
}

fn to_integer(to: Type, from: Type, mode: Mode, simd: Simd) -> Option<Meaning> {
    macro_rules! common {
        ($float:ty, $integer:ty, $($common:path)|+) => {
            lift!(simd, mode: Mode = $($common)|+, move |a: $float| {
                let whole = mode.rounding.to_integer(a.flush_if(mode.flush));
                clamped!(whole, $float, $integer, size_of::<$float>() == 8)
            })
        };
    }
    Some(match (to, from) {
        (S32, F32) => common!(f32, i32, Mode::RZ | Mode::RN | Mode::RM | Mode::FTZ | Mode::RZ_FTZ),
        (U32, F32) => common!(f32, u32, Mode::RZ | Mode::RZ_FTZ),
        (S64, F32) => common!(f32, i64, Mode::RZ),
        (S32, F64) => common!(f64, i32, Mode::RZ | Mode::RN),
        (U32, F64) => common!(f64, u32, Mode::RZ),
        (S64, F64) => common!(f64, i64, Mode::RZ),
        (S32 | U32, F16 | Bf16) => with_type!(from, H = { F16 => lift::F16, Bf16 => lift::Bf16 }, {
            with_type!(to, T = { S32 => i32, U32 => u32 }, {
                lift!(simd, mode: Mode = Mode::RZ, move |a: H| {
                    clamped!(mode.rounding.to_integer(a.0[0]), f32, T, false)
                })
            })
        }),
        _ => with_type!(to, T = {
            U8 => u8, U16 => u16, U32 => u32, U64 => u64, S8 => i8, S16 => i16, S32 => i32, S64 => i64
        }, {
            shared(move |a: u64| clamped!(mode.rounding.to_integer(source(a, from, mode)), f64, T, from == F64))
        }),
    })
}

fn from_integer(to: Type, from: Type, mode: Mode, simd: Simd) -> Option<Meaning> {
    Some(match (to, mode) {
        (F32, Mode::RN) if from.size() > 1 => with_integer!(from, T, lift!(simd, |a: T| a as f32)),
        (F64, Mode::RN) if from.size() > 1 => with_integer!(from, T, lift!(simd, |a: T| a as f64)),
        // An integer that `f32` must round is infinite in `f16`.
        (F16, Mode::RN) if matches!(from.size(), 2 | 4) => {
            with_type!(from, T = { U16 => u16, U32 => u32, S16 => i16, S32 => i32 }, {
                lift!(simd, |a: T| lift::F16::each(|_| a as f32))
            })
        }
        (Bf16, Mode::RN) if from.size() == 4 => with_type!(from, T = { U32 => u32, S32 => i32 }, {
            lift!(simd, |a: T| lift::Bf16::each(|_| narrow(a.into(), Rounding::Odd)))
        }),
        _ => shared(move |a: u64| {
            let exact = extend(a, from);
            let nearest = exact as f64;
            let rounding = if to == F64 { mode.rounding } else { Rounding::Odd };
            float_bits(rounding.correct(nearest, (exact - nearest as i128) as f64), to, mode)
        }),
    })
}

fn to_whole(to: Type, from: Type, mode: Mode, simd: Simd) -> Meaning {
    macro_rules! common {
        ($float:ty, $($common:path)|+) => {
            lift!(simd, mode: Mode = $($common)|+, move |a: $float| {
                mode.finish(mode.rounding.to_integer(a.flush_if(mode.flush))).or_nan_of([a])
            })
        };
    }
    match (to, from) {
        (F32, F32) if mode.flush => common!(f32, Mode::FTZ | Mode::RZ_FTZ | Mode::RM_FTZ),
        (F32, F32) => common!(f32, Mode::RN | Mode::RZ | Mode::RM | Mode::RP),
        (F64, F64) => common!(f64, Mode::RN | Mode::RZ | Mode::RM | Mode::RP),
        _ => shared(move |a: u64| {
            float_bits(mode.rounding.to_integer(source(a, from, mode)), to, mode)
        }),
    }
}

fn between_floats(op: &mut Opcode, to: Type, from: Type) -> Option<Form> {
    if (to, from) == (Tf32, F32) && op.flag("rna") {
        const PLAIN: bool = false;
        let finite = op.flag("satfinite");
        return lift!(op.simd, finite: bool = PLAIN, move |a: f32| away_to_tf32(a, finite))
            .typed(&[to], &[from]);
    }
    let (mode, simd) = (op.mode(), op.simd);
    let is_limited = op.has("relu") || op.has("satfinite");
    if is_limited || !FLOATS.contains(&to) {
        return to_narrow(op, to, from, mode);
    }
    let meaning = match (to, from, mode) {
        (F32 | F64, _, Mode::RN) if to == from => copy(to, simd),
        (F64, F32, Mode::FTZ) => lift!(simd, |a: f32| widen(a.flush_if(true).canonical())),
        (F16 | Bf16, F64, _) if !mode.saturate => {
            let format = Format::of(to)?;
            shared(move |a: f64| match a.is_nan() {
                true => format.quiet_nan(shorten(a, Mode::RN)).into(),
                false => float_bits(a, to, mode),
            })
        }
        // The GPU does not flush here, whatever PTX says.
        (F16, F32, _) if mode != Mode::RN => shared(move |a: f32| float_bits(a.into(), to, mode)),
        (F32, F32, _) => {
            lift!(simd, mode: Mode = Mode::SAT | Mode::SAT_FTZ, move |a: f32| mode.finish(a).canonical())
        }
        (F32, F64, _) => {
            lift!(simd, mode: Mode = Mode::RN | Mode::FTZ, move |a: f64| shorten(a, mode))
        }
        (F64, F32, Mode::RN) => lift!(simd, |a: f32| widen(a)),
        (F32, F16, Mode::RN) => lift!(simd, |a: lift::F16| a.0[0].canonical()),
        (F32, Bf16, Mode::RN) => lift!(simd, |a: u32| Format::BF16.decode(a)),
        (F16, F32, Mode::RN) => lift!(simd, |a: f32| lift::F16::each(|_| a)),
        (Bf16, F32, Mode::RN) => lift!(simd, |a: f32| Narrowing::BF16.one(a)),
        _ if FLOATS.contains(&from) => {
            shared(move |a: u64| float_bits(source(a, from, mode), to, mode))
        }
        _ => return None,
    };
    meaning.typed(&[to], &[from])
}

/// ptxas does this with integers, which makes numbers of some NaNs.
#[inline(always)]
fn away_to_tf32(value: f32, finite: bool) -> u32 {
    const ULP: u32 = 1 << 13;
    let rounded = (value.to_bits() + if value.is_finite() { ULP / 2 } else { 0 }) & !(ULP - 1);
    if finite && !f32::from_bits(rounded).is_finite() { rounded - ULP } else { rounded }
}

/// A conversion to a format that is narrower than `f32`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Narrowing {
    format: Format,
    rounding: Rounding,
    relu: bool,
    finite: bool,
}

impl Narrowing {
    const F16: Self =
        Self { format: Format::F16, rounding: Rounding::Nearest, relu: false, finite: false };
    const BF16: Self = Self { format: Format::BF16, ..Self::F16 };
    const E4M3: Self = Self { format: Format::E4M3, finite: true, ..Self::F16 };
    const E5M2: Self = Self { format: Format::E5M2, finite: true, ..Self::F16 };

    #[inline(always)]
    fn one(self, value: f32) -> u32 {
        let value = if self.finite { self.format.clamp(value) } else { value };
        self.format.encode(relu_if(value, self.relu), self.rounding)
    }

    #[inline(always)]
    fn pair(self, high: f32, low: f32) -> u32 {
        self.one(high) << self.format.bits() | self.one(low)
    }
}

fn to_narrow(op: &mut Opcode, to: Type, from: Type, mode: Mode) -> Option<Form> {
    let (format, simd) = (Format::of(to).filter(|_| !mode.flush && !mode.saturate)?, op.simd);
    let how = Narrowing {
        format,
        rounding: mode.rounding,
        relu: op.flag("relu"),
        finite: op.flag("satfinite"),
    };
    let meaning = match (to, from) {
        (F16 | Bf16, F32) => shared(move |a: f32| how.one(a)),
        (Tf32, F32) => shared(move |a: f32| how.one(a) << 13),
        (F16x2 | Bf16x2 | E4m3x2 | E5m2x2, F32) => {
            let meaning = match how {
                Narrowing::F16 => lift!(simd, |a: f32, b: f32| lift::Halves::<false, 2>([b, a])),
                _ => lift!(
                    simd,
                    how: Narrowing = Narrowing::BF16 | Narrowing::E4M3 | Narrowing::E5M2,
                    move |a: f32, b: f32| how.pair(a, b)
                ),
            };
            return meaning.typed(&[to], &[F32, F32]);
        }
        (E4m3x2 | E5m2x2, F16x2) => shared(move |a: lift::F16x2| how.pair(a.0[1], a.0[0])),
        (F16x2, E4m3x2 | E5m2x2) if !how.finite => widen_bytes(Format::of(from)?, how.relu, simd),
        _ => return None,
    };
    meaning.typed(&[to], &[from])
}

fn widen_bytes(format: Format, relu: bool, simd: Simd) -> Meaning {
    #[inline(always)]
    fn widen(bytes: u32, format: Format, relu: bool) -> lift::F16x2 {
        lift::Halves([
            relu_if(format.decode(bytes), relu),
            relu_if(format.decode(bytes >> 8), relu),
        ])
    }
    if relu {
        return shared(move |a: u32| widen(a, format, true));
    }
    lift!(simd, format: Format = Format::E4M3 | Format::E5M2, move |a: u32| widen(a, format, false))
}

/// `cvt.pack` saturates two integers, and fills the bits above them from a third.
fn pack(op: &mut Opcode) -> Option<Form> {
    let (signed, width) = op.take(|name| {
        let width = name
            .strip_prefix(['s', 'u'])?
            .parse()
            .ok()
            .filter(|bits| [2, 4, 8, 16].contains(bits))?;
        Some((name.starts_with('s'), width))
    })?;
    if !op.flag("sat") || !op.flag("s32") || width < 16 && !op.flag("b32") {
        return None;
    }
    let field = move |value: i32| saturate(value.into(), width, signed) as u64 & ((1 << width) - 1);
    shared(move |a: i32, b: i32, c: u64| (c << width | field(a)) << width | field(b))
        .typed(&[U32], if width < 16 { &[S32, S32, B32] } else { &[S32, S32] })
}
