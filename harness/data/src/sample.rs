//! Random choices that favour the values at which kernels go wrong.

use fastrand::Rng;

use crate::domain::neighbour;
use crate::pattern::Pattern;
use crate::tape::Fill;
use crate::{Constants, Domain, Number};

/// How large the integers of one input are. Any of them may be a size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scale {
    /// Each is as near to zero as it can be.
    Least,
    /// Each is within a few of that.
    Tiny,
    /// Each is within a few warps of that.
    Small,
    /// Each is of any magnitude.
    Any,
    /// All are equal, where their ranges allow.
    Equal,
    /// Some are tiny and the others large.
    Lopsided,
    /// Each is in the upper part of its range.
    Large,
    /// Each is at the top of its range.
    Greatest,
}

impl Scale {
    pub const ALL: [Self; 8] = {
        use Scale::*;
        [Least, Tiny, Small, Any, Equal, Lopsided, Large, Greatest]
    };
}

/// The scale and texture of the `index`th input. Cheap ones come first, and all come round.
pub(crate) fn style_of_input(index: u64, first_texture: u64) -> (Scale, u64) {
    use Scale::*;
    const ROUND: [Scale; 20] = [
        Tiny, Tiny, Small, Tiny, Small, Small, Any, Lopsided, Any, Equal, //
        Tiny, Small, Any, Lopsided, Large, Small, Any, Any, Lopsided, Any,
    ];
    // An odd stride comes to every texture, and the slip pairs each with other scales.
    let texture = (first_texture + 27 * index + index / TEXTURES) % TEXTURES;
    let alike = |pattern: Pattern| 2 * (pattern as u64 - 1);
    match index {
        0 => (Least, texture),
        // Sums and counters overflow only where the greatest sizes meet the most extreme data.
        29 => (Greatest, alike(Pattern::Uniform)),
        49 => (Greatest, alike(Pattern::Highest)),
        69 => (Greatest, alike(Pattern::Lowest)),
        100.. if index % 50 == 29 => (Greatest, texture),
        _ => (ROUND[index as usize % ROUND.len()], texture),
    }
}

/// How the buffers of one input relate.
#[derive(Debug)]
enum Texture {
    /// Each has a pattern of its own.
    Varied,
    /// All have this pattern, which makes sums overflow and keys tie.
    Alike(Pattern),
    /// All have the same contents.
    Same(Fill),
}

/// Makes the choices that a tape leaves open.
#[derive(Debug)]
pub(crate) struct Sampler {
    rng: Rng,
    scale: Scale,
    texture: Texture,
    constants: Constants,
}

/// A seed's remainder by this picks the texture, so that a run of inputs can go through them all.
pub(crate) const TEXTURES: u64 = 64;

impl Sampler {
    pub fn new(scale: Scale, seed: u64, constants: Constants) -> Self {
        let mut rng = Rng::with_seed(seed);
        let slot = (seed % TEXTURES) as usize;
        let texture = match (slot % 2, Pattern::ALL[1..].get(slot / 2)) {
            _ if scale == Scale::Least => Texture::Alike(Pattern::Uniform),
            (0, Some(pattern)) => Texture::Alike(*pattern),
            (0, None) if slot.is_multiple_of(6) => Texture::Same(random_fill(&mut rng)),
            (0, None) => Texture::Alike(Pattern::Uniform),
            _ => Texture::Varied,
        };
        Self { rng, scale, texture, constants }
    }

    pub fn fill(&mut self, domain: &Domain, len: u64) -> Fill {
        let rng = &mut self.rng;
        let mut fill = match &self.texture {
            Texture::Varied => random_fill(rng),
            Texture::Alike(pattern) => return Fill::new(*pattern, rng.u64(..)),
            Texture::Same(fill) => return fill.clone(),
        };
        let constant = (rng.u8(..3) == 0).then(|| self.constants.value(rng, domain)).flatten();
        match constant.map(Number::to_word) {
            Some(word) if rng.u8(..3) == 0 => fill = Fill::new(Pattern::Exactly, word),
            Some(word) => fill.overrides = vec![(rng.u64(..=len), word), (rng.u64(..=len), word)],
            None => {}
        }
        fill
    }

    pub fn number(&mut self, domain: &Domain, earlier: &[(Number, Domain)]) -> Number {
        let rng = &mut self.rng;
        if matches!(self.scale, Scale::Small | Scale::Any)
            && rng.u8(..4) == 0
            && let Some(constant) = self.constants.value_or_multiple(rng, domain)
        {
            return constant;
        }
        if domain.scalar.is_float() {
            let plain = self.scale == Scale::Least || rng.bool();
            return if plain { ordinary(rng, domain) } else { notable(rng, domain) };
        }
        let Some((Number::Int(low), Number::Int(high))) = domain.range else {
            return match self.scale {
                Scale::Least => domain.simplest(),
                Scale::Greatest => domain.values[domain.values.len() - 1],
                _ => pick(rng, &domain.values),
            };
        };
        if !domain.values.is_empty() && self.scale != Scale::Least && rng.u8(..4) == 0 {
            return pick(rng, &domain.values);
        }
        (self.related(earlier).filter(|number| domain.contains(*number)))
            .unwrap_or_else(|| Number::Int(integer(&mut self.rng, self.scale, low, high)))
    }

    /// An integer that is equal or near to an earlier one, or a simple multiple of it.
    fn related(&mut self, earlier: &[(Number, Domain)]) -> Option<Number> {
        let rng = &mut self.rng;
        let (Number::Int(other), _) = earlier.get(rng.usize(..earlier.len().max(1)))? else {
            return None;
        };
        match self.scale {
            Scale::Equal => Some(Number::Int(*other)),
            Scale::Small | Scale::Any if rng.u8(..8) == 0 => {
                Some(Number::Int(pick(rng, &[*other, other - 1, other + 1, other * 2, other / 2])))
            }
            _ => None,
        }
    }
}

pub(crate) fn random_fill(rng: &mut Rng) -> Fill {
    Fill::new(Pattern::random(rng), rng.u64(..))
}

pub(crate) fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// Any value, all equally likely.
pub(crate) fn ordinary(rng: &mut Rng, domain: &Domain) -> Number {
    match domain.finite_range() {
        None => pick(rng, &domain.values),
        Some((Number::Int(low), Number::Int(high))) => rng.i128(low..=high).into(),
        Some((low, high)) => {
            let along = rng.f64();
            domain.admit((low.to_f64() * (1.0 - along) + high.to_f64() * along).to_bits())
        }
    }
}

/// A value that code is likely to treat specially: a listed one, an end, zero or a round number.
pub(crate) fn notable(rng: &mut Rng, domain: &Domain) -> Number {
    let Some((low, high)) = domain.range.filter(|_| domain.values.is_empty() || rng.u8(..5) < 3)
    else {
        // A NaN or an infinity in a long list is why the list was written.
        let ends = [domain.values[0], domain.values[domain.values.len() - 1]];
        return if rng.u8(..3) == 0 { pick(rng, &ends) } else { pick(rng, &domain.values) };
    };
    match rng.u8(..10) {
        0..2 => low,
        2..5 => high,
        5..7 => domain.simplest(),
        7 => {
            let small = Number::Float(pick(rng, &[1.0, -1.0, 2.0, 0.5, -0.0]));
            let word = if domain.scalar.is_float() { small } else { small.to_i128().into() };
            domain.admit(word.to_word())
        }
        8 => brink(rng, domain),
        _ => of_any_magnitude(rng, domain),
    }
}

/// A value next to an end of the range or to one, or halfway between two whole numbers.
pub(crate) fn brink(rng: &mut Rng, domain: &Domain) -> Number {
    let Some((low, high)) = domain.finite_range() else { return pick(rng, &domain.values) };
    let next = |from: Number, direction: i64| match from {
        Number::Int(from) => Number::Int(from + i128::from(direction)),
        // The neighbours of zero would underflow.
        Number::Float(0.0) => from,
        Number::Float(_) => neighbour(domain.scalar, from, direction),
    };
    let number = match (rng.u8(..6), ordinary(rng, domain)) {
        (0, _) => next(low, 1),
        (1, _) => next(high, -1),
        (2, Number::Float(_)) => next(pick(rng, &[1.0, -1.0]).into(), pick(rng, &[1, -1])),
        (_, Number::Float(any)) => (any.floor() + 0.5).into(),
        _ => return of_any_magnitude(rng, domain),
    };
    domain.admit(number.to_word())
}

/// A value whose magnitude, rather than whose value, is evenly spread.
pub(crate) fn of_any_magnitude(rng: &mut Rng, domain: &Domain) -> Number {
    match domain.finite_range() {
        None => pick(rng, &domain.values),
        Some((Number::Int(low), Number::Int(high))) => integer(rng, Scale::Any, low, high).into(),
        Some((low, high)) => {
            let (low, high) = (low.to_f64(), high.to_f64());
            let negative = high <= 0.0 || (low < 0.0 && rng.bool());
            let (near, far) = if negative { (-high, -low) } else { (low, high) };
            // A range through zero does not ask for underflow, which few correct kernels survive.
            let near = if near > 0.0 { near } else { far.min(1.0) / 4096.0 };
            let magnitude = f64::from_bits(rng.u64(near.abs().to_bits()..=far.abs().to_bits()));
            domain.admit(if negative { -magnitude } else { magnitude }.to_bits())
        }
    }
}

fn integer(rng: &mut Rng, scale: Scale, low: i128, high: i128) -> i128 {
    if high < 0 || (low < 0 && (high == 0 || rng.bool())) {
        -magnitude(rng, scale, (-high).max(0), -low)
    } else {
        magnitude(rng, scale, low.max(0), high)
    }
}

/// An integer from `low` to `high`, which are not negative.
fn magnitude(rng: &mut Rng, scale: Scale, low: i128, high: i128) -> i128 {
    let within = |span: i128| high.min(low + span);
    match scale {
        Scale::Least => low,
        Scale::Greatest => high,
        Scale::Tiny => rng.i128(low..=within(8)),
        Scale::Small => {
            let rough =
                if rng.bool() { spread(rng, low, within(300)) } else { rng.i128(low..=within(70)) };
            perhaps_rounded(rng, rough, low, high)
        }
        Scale::Any | Scale::Equal => match rng.u8(..16) {
            0 => low,
            1 => high,
            2..6 => {
                let rough = rng.i128(low..=high);
                perhaps_rounded(rng, rough, low, high)
            }
            _ => {
                let rough = spread(rng, low, high);
                perhaps_rounded(rng, rough, low, high)
            }
        },
        Scale::Lopsided => match rng.u8(..4) {
            0 => low,
            1 => magnitude(rng, Scale::Tiny, low, high),
            _ => magnitude(rng, Scale::Large, low, high),
        },
        Scale::Large => match rng.u8(..8) {
            0..2 => high,
            2 => low.max(high - 1),
            _ => {
                let rough = rng.i128(low + (high - low) / 2..=high);
                perhaps_rounded(rng, rough, low, high)
            }
        },
    }
}

/// An integer whose distance from `low` is as likely to have any number of bits.
fn spread(rng: &mut Rng, low: i128, high: i128) -> i128 {
    let bits = rng.u32(..=(high - low + 1).ilog2());
    low - 1 + rng.i128(1 << bits..=((2 << bits) - 1).min(high - low + 1))
}

/// Half of the time, moves `rough` to a power of two or a multiple of a tile, give or take one.
fn perhaps_rounded(rng: &mut Rng, rough: i128, low: i128, high: i128) -> i128 {
    let power = 1 << rough.max(1).ilog2();
    let unit = match rng.u8(..4) {
        0 => power,
        1 => pick(rng, &[4, 8, 16, 32, 32, 64, 128, 256, 256, 1024]).min(power),
        _ => return rough,
    };
    let rounded = (rough + unit / 2) / unit * unit + pick(rng, &[-1, 0, 0, 1, 1]);
    if (low..=high).contains(&rounded) { rounded } else { rough }
}
