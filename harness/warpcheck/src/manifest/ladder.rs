//! Inputs of growing size, for timing a manifest.

use std::path::Path;

use super::error::{Error, Result, suggest};
use super::expression::Slot;
use super::model::{Declaration, Domain, Model};
use super::{folder_of, read};
use crate::{Example, Number};

/// No size is raised past two to this power.
const TOP_EXPONENT: u32 = 32;

/// One input of a [`ladder`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rung {
    /// The scalars and vars that grow along the ladder.
    pub sizes: Vec<(String, Number)>,
    /// The others that were given a value.
    pub fixed: Vec<(String, Number)>,
}

impl Rung {
    /// The input, to [record](crate::Check::record).
    pub fn example(&self) -> Example {
        let values = self.sizes.iter().chain(&self.fixed);
        values.fold(Example::new("timing"), |example, (name, value)| example.set(name, *value))
    }
}

/// Inputs for the manifest at `path`, from its smallest sizes to its largest.
///
/// A size is a scalar or var on which a buffer's length depends. All sizes grow together, each
/// within its range, and other scalars take the top of theirs. A name in `given` takes its values
/// from there instead; if any has several, those are the only sizes.
pub fn ladder(path: &Path, given: &[(String, Vec<Number>)]) -> Result<Vec<Rung>, Error> {
    let in_file = |problem: super::error::Problem| problem.in_file(path);
    let model = read::model(&read::text(path)?, folder_of(path)).map_err(in_file)?;
    let names = || model.draw_order.iter().map(|&slot| model.declarations[slot].name.as_str());
    if let Some((name, _)) = given.iter().find(|(name, _)| names().all(|known| known != name)) {
        let message = format!("there is no scalar or var `{name}`{}", suggest(name, names()));
        return Err(Error::whole(path, message));
    }
    let ladder = Ladder::new(&model, given);
    let mut rungs: Vec<Rung> =
        (0..ladder.len()).map(|step| ladder.rung(step)).collect::<Result<_>>().map_err(in_file)?;
    rungs.dedup();
    Ok(rungs)
}

struct Ladder<'a> {
    model: &'a Model,
    /// By slot, the values that the user gave.
    given: Vec<&'a [Number]>,
    sizes: Vec<Slot>,
}

impl<'a> Ladder<'a> {
    fn new(model: &'a Model, given: &'a [(String, Vec<Number>)]) -> Self {
        let values_of = |declaration: &Declaration| {
            let last = given.iter().rfind(|(name, _)| *name == declaration.name);
            last.map_or(&[][..], |(_, values)| values)
        };
        let given: Vec<_> = model.declarations.iter().map(values_of).collect();
        let mut sizes: Vec<Slot> = (0..given.len()).filter(|&at| given[at].len() > 1).collect();
        if sizes.is_empty() {
            sizes = sizes_of(model);
            sizes.retain(|&slot| given[slot].is_empty());
        }
        Self { model, given, sizes }
    }

    /// One size grows four times a step, and several twice each.
    fn doublings(&self) -> u32 {
        if self.sizes.len() == 1 { 2 } else { 1 }
    }

    fn len(&self) -> usize {
        let listed = self.given.iter().map(|values| values.len()).max().filter(|&len| len > 1);
        listed.unwrap_or((TOP_EXPONENT / self.doublings()) as usize + 1)
    }

    fn rung(&self, step: usize) -> Result<Rung> {
        let mut values = vec![Number::Int(0); self.given.len()];
        let mut rung = Rung::default();
        for &slot in &self.model.draw_order {
            let (declaration, given) = (&self.model.declarations[slot], self.given[slot]);
            let is_size = self.sizes.contains(&slot);
            values[slot] = match given.get(step).or(given.last()) {
                Some(&value) => value,
                None if is_size => {
                    nearest(declaration, 1 << (step as u32 * self.doublings()), &values)?
                }
                None => usual(declaration, &values)?,
            };
            if is_size || !given.is_empty() || !matches!(declaration.domain, Domain::Value(_)) {
                let list = if is_size { &mut rung.sizes } else { &mut rung.fixed };
                list.push((declaration.name.clone(), values[slot]));
            }
        }
        Ok(rung)
    }
}

/// The free scalars and vars that lengths depend on, directly or through derived ones.
fn sizes_of(model: &Model) -> Vec<Slot> {
    let mut matters = vec![false; model.declarations.len()];
    let buffers = model.declarations.iter().filter_map(|declaration| declaration.buffer.as_ref());
    buffers.flat_map(|buffer| buffer.len.slots()).for_each(|slot| matters[slot] = true);
    for &slot in model.draw_order.iter().rev() {
        if let (Domain::Value(derivation), true) = (&model.declarations[slot].domain, matters[slot])
        {
            matters[slot] = false;
            derivation.slots().for_each(|slot| matters[slot] = true);
        }
    }
    model.draw_order.iter().copied().filter(|&slot| matters[slot]).collect()
}

/// The greatest value that a size may take up to `goal`, or else its least.
fn nearest(size: &Declaration, goal: i128, values: &[Number]) -> Result<Number> {
    let bounds = size.domain.expressions().map(|expression| expression.integer(values));
    let bounds: Vec<i128> = bounds.collect::<Result<_>>()?;
    Ok(Number::Int(match (&size.domain, &bounds[..]) {
        (Domain::Range(..), &[low, high, ..]) => goal.min(high).max(low),
        _ => {
            let below = bounds.iter().filter(|&&value| value <= goal).max();
            below.or(bounds.iter().min()).copied().unwrap_or(goal)
        }
    }))
}

/// The top of a range, the first of a list, or 1.
fn usual(declaration: &Declaration, values: &[Number]) -> Result<Number> {
    let position = usize::from(matches!(declaration.domain, Domain::Range(..)));
    let expression = declaration.domain.expressions().nth(position);
    expression.map_or(Ok(Number::Int(1)), |expression| expression.number(values))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(given: &[(&str, &[i128])]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("case.toml");
        let manifest = r#"
            source = "k.cu"
            grid = 1
            block = 1
            vars = [{ name = "rows", range = [3, 10] }, { name = "cols", values = [8, 2] }]
            args = [
              { name = "n", type = "i32", value = "rows * cols" },
              { name = "row", type = "i32", range = [0, "rows - 1"] },
              { name = "x", type = "f32", len = "n" },
            ]"#;
        std::fs::write(&path, manifest).unwrap();
        std::fs::write(folder.path().join("k.cu"), "").unwrap();
        let numbers = |values: &[i128]| values.iter().copied().map(Number::Int).collect();
        let given: Vec<_> =
            given.iter().map(|(name, all)| (name.to_string(), numbers(all))).collect();
        let show = |list: &[(String, Number)]| {
            list.iter().map(|(name, value)| format!("{name}={value} ")).collect::<String>()
        };
        let rungs = ladder(&path, &given).unwrap();
        rungs.iter().map(|rung| format!("{}| {}", show(&rung.sizes), show(&rung.fixed))).collect()
    }

    #[test]
    fn sizes_grow_within_their_domains() {
        let expected = [
            "rows=3 cols=2 | row=2 ",
            "rows=4 cols=2 | row=3 ",
            "rows=8 cols=8 | row=7 ",
            "rows=10 cols=8 | row=9 ",
        ];
        assert_eq!(sizes(&[]), expected);
    }

    #[test]
    fn given_values_replace_the_ladder() {
        let expected = ["rows=5 | cols=8 row=0 ", "rows=99 | cols=8 row=0 "];
        assert_eq!(sizes(&[("rows", &[5, 99]), ("row", &[0])]), expected);
    }
}
