//! Cases written as TOML.
//!
//! A manifest is a second way to write a case function, so it becomes an ordinary [`Check`].
//!
//! ```no_run
//! warpcheck::manifest::load("kernels/saxpy.toml")?.assert();
//! # Ok::<(), warpcheck::manifest::Error>(())
//! ```

mod discover;
mod draw;
mod error;
mod expression;
mod ladder;
mod launch;
mod model;
mod oracle;
mod read;
mod reference;
mod scalar;
#[cfg(feature = "suite")]
mod trials;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use discover::discover;
pub use error::Error;
pub use ladder::{Rung, ladder};

use self::draw::Generator;
use self::error::Result;
use self::launch::{Launcher, Signature};
use self::model::Model;
use self::reference::Reference;
use crate::{Case, Check};

/// The check that the manifest at `path` describes, named after that path.
///
/// Nothing is compiled or started until it runs. Its failures are saved in `failures/` beside it.
pub fn load(path: impl AsRef<Path>) -> Result<Check, Error> {
    let path = path.as_ref();
    parse(path, &read::text(path)?)
}

/// As [`load`], as if the file at `path` held `text`.
pub fn parse(path: impl AsRef<Path>, text: &str) -> Result<Check, Error> {
    let path = path.as_ref();
    let manifest = Manifest::new(path, text).map_err(|problem| problem.in_file(path))?;
    Ok(manifest.into_check())
}

struct Manifest {
    path: PathBuf,
    model: Arc<Model>,
    generator: Generator,
    reference: Option<Arc<Reference>>,
    /// One for each launch, once the source has been compiled.
    signatures: OnceLock<Result<Vec<Signature>>>,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

impl Manifest {
    fn new(path: &Path, text: &str) -> Result<Self> {
        let model = Arc::new(read::model(text, folder_of(path))?);
        Ok(Self {
            path: path.to_owned(),
            generator: Generator::new(&model)?,
            reference: Reference::of(&model, folder_of(path))?.map(Arc::new),
            signatures: OnceLock::new(),
            model,
        })
    }

    fn into_check(self) -> Check {
        let (path, model) = (self.path.clone(), Arc::clone(&self.model));
        let clock = self.reference.clone().map(|it| Arc::new(move || it.latest_time()) as _);
        let function = move |case: &mut Case| {
            if let Err(problem) = self.trace(case) {
                case.abort(problem.in_file(&self.path));
            }
        };
        let mut check = Check::new(path.display().to_string(), &model.source, function)
            .manifest(&path)
            .kernels(model.launches.iter().map(model::Launch::kernel))
            .options(&model.options);
        check.reference_clock = clock;
        check = model.deadline.into_iter().fold(check, Check::deadline);
        check = model.builds.iter().fold(check, Check::build);
        check = model.arch.iter().fold(check, Check::arch);
        check = model.runs.into_iter().fold(check, Check::runs);
        model.step_budget.into_iter().fold(check, Check::step_budget)
    }

    /// The case function.
    fn trace(&self, case: &mut Case) -> Result<()> {
        let model = &*self.model;
        let signatures =
            self.signatures.get_or_init(|| launch::signatures(case, model, &self.path));
        let signatures = signatures.as_ref().map_err(Clone::clone)?;
        let input = self.generator.draw(case)?;
        if let Some(stack) = &model.stack {
            case.stack(stack.count("stack", &input.values)?.try_into().unwrap_or(u32::MAX));
        }
        for waiver in &model.waivers {
            case.allow(waiver.kind, waiver.object.as_deref(), &waiver.reason);
        }
        if let Some(reference) = &self.reference {
            oracle::attach(case, reference, model, &input);
        }
        let launcher = Launcher { model, input: &input };
        let mut launches = model.launches.iter().zip(signatures);
        launches.try_for_each(|(launch, signature)| launcher.launch(case, launch, signature))
    }
}
