//! Holds the engine to what a GPU answers.
//!
//! A [`Probe`] is a generated kernel with its inputs, which any back end can run. A [`Group`] of
//! them comes from a file of instruction forms, or from the generator of random programs.

mod answers;
mod bounds;
mod forms;
mod operands;
mod probe;
mod programs;
mod random;

pub use answers::{Answers, answer};
pub use probe::{Probe, module, run_all};

/// A set of probes whose answers share a file.
pub struct Group {
    /// The stem of its files in `forms` and `answers`.
    pub name: &'static str,
    /// The file of forms, or `None` for the random programs.
    forms: Option<&'static str>,
    answers: &'static str,
}

macro_rules! groups {
    ($($name:literal),+) => {
        [
            $(groups!(@ $name, Some(include_str!(concat!("../forms/", $name, ".txt")))),)+
            groups!(@ "programs", None),
        ]
    };
    (@ $name:literal, $forms:expr) => {
        Group { name: $name, forms: $forms, answers: include_str!(concat!("../answers/", $name, ".txt")) }
    };
}

/// All groups.
pub const GROUPS: &[Group] =
    &groups!("integer", "float", "compare", "convert", "approximate", "warp", "memory", "matrix");

/// How many random programs have recorded answers.
pub const PROGRAMS: usize = 10_000;

impl Group {
    /// The group of this name.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let names = || GROUPS.iter().map(|group| group.name).collect::<Vec<_>>().join(", ");
        GROUPS
            .iter()
            .find(|group| group.name == name)
            .ok_or_else(|| format!("the groups are {}", names()))
    }

    /// Its probes: all forms, or the first `programs` random programs.
    pub fn probes(&self, programs: usize) -> Vec<Probe> {
        self.forms.map_or_else(|| (0..programs).map(programs::generate).collect(), forms::expand)
    }

    /// What the GPU answered.
    pub fn answers(&self) -> Answers {
        Answers::parse(self.answers)
    }
}
