//! From the names that people write to those in the PTX.

use warpcheck_core::{Program, demangle};
use warpcheck_ptx::{Function, Space, Symbol, Variable};

use crate::wrapper::address_variable;

/// How many names a message lists.
const LISTED: usize = 8;

/// A name that fits nothing in a program, or several things.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct NameError(String);

/// The kernel that `spelling` names.
///
/// It may be spelt as in the PTX or as in the source (`ns::reduce<float, 256>`), without its
/// namespace or template arguments where that is enough, or with its parameter types
/// (`scale(float*, int)`). `*` matches any text, so alone it means the only kernel.
pub fn find_kernel<'a>(program: &'a Program, spelling: &str) -> Result<&'a Function, NameError> {
    match program.entry(spelling).or_else(|| instance(program, spelling)) {
        Some(entry) => Ok(entry),
        None => {
            let own = program.entries().filter(|entry| !is_cubs_probe(&entry.name));
            find("kernel", spelling, own.map(|entry| (entry.name.as_str(), entry)))
        }
    }
}

/// The `__constant__` or `__device__` variable that `spelling` names, as for [`find_kernel`].
pub fn find_symbol<'a>(program: &'a Program, spelling: &str) -> Result<&'a Variable, NameError> {
    let is_generated = |name: &str| {
        ["$", "__unnamed_", "warpcheck_instance_"].iter().any(|prefix| name.starts_with(prefix))
    };
    let symbols = program.module.variables.iter().filter(|variable| {
        variable.owner.is_none()
            && matches!(variable.space, Space::Global | Space::Const)
            && !is_generated(&variable.name)
    });
    find("`__constant__` or `__device__` variable", spelling, symbols.map(|it| (&*it.name, it)))
}

/// Whether a kernel so spelt may exist only if [`Build::kernels`](crate::Build) asks for it.
pub fn needs_instantiation(spelling: &str) -> bool {
    let compact = spelling.replace(' ', "");
    let is_code = |it: char| it.is_alphanumeric() || "_<>:,*&+-.()[]'".contains(it);
    let has_wildcard = ["<*", ",*", "::*"].iter().any(|wildcard| compact.contains(wildcard));
    let template = compact.split_once('<').filter(|_| compact.ends_with('>'));
    template.is_some_and(|(name, _)| !name.contains('*'))
        && !has_wildcard
        && compact.chars().all(is_code)
}

/// Whether this is the kernel that CUB adds to every file that includes it.
fn is_cubs_probe(name: &str) -> bool {
    name.contains("3cub") && name.contains("11EmptyKernelIv")
}

fn instance<'a>(program: &'a Program, spelling: &str) -> Option<&'a Function> {
    let name = address_variable(spelling);
    let variable = program.module.variables.iter().find(|variable| variable.name == name)?;
    let Symbol::Function(id) = variable.relocations.first()?.target else { return None };
    Some(&program.module.functions[id.index()]).filter(|function| function.is_entry)
}

struct Candidate<'a, T> {
    ptx: &'a str,
    /// Its name in the source, made [`plain`].
    source: String,
    item: &'a T,
}

/// One way in which a spelling may fit a candidate.
type Rule<'a, T> = &'a dyn Fn(&Candidate<T>) -> bool;

fn find<'a, T>(
    what: &str,
    spelling: &str,
    items: impl Iterator<Item = (&'a str, &'a T)>,
) -> Result<&'a T, NameError> {
    let candidates: Vec<_> =
        items.map(|(ptx, item)| Candidate { ptx, source: plain(&demangle(ptx)), item }).collect();
    let wanted = plain(spelling);
    let is_named = |name: &str| name == wanted || name.ends_with(&format!("::{wanted}"));
    let strictest_first: [Rule<T>; 6] = [
        &|it| it.ptx == spelling,
        &|it| it.source == wanted,
        &|it| is_named(&it.source),
        &|it| it.source.split_once('<').is_some_and(|(template, _)| is_named(template)),
        &|it| wanted.ends_with(')') && is_named(&plain(&signature(it.ptx))),
        &|it| matches_pattern(&wanted, it.ptx) || matches_pattern(&wanted, &it.source),
    ];
    for fits in strictest_first {
        match candidates.iter().filter(|it| fits(it)).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(only.item),
            ref several => {
                let (count, names) =
                    (several.len(), list(several.iter().map(|it| signature(it.ptx))));
                return Err(NameError(match spelling {
                    "*" => format!("there are {count} {what}s, so name one: {names}"),
                    _ => format!("`{spelling}` fits {count} {what}s: {names}"),
                }));
            }
        }
    }
    Err(NameError(miss(what, spelling, &candidates)))
}

fn miss<T>(what: &str, spelling: &str, candidates: &[Candidate<T>]) -> String {
    let wanted = plain(spelling);
    let likeness = |it: &Candidate<T>| {
        let unqualified = it.source.rsplit("::").next().unwrap_or_default();
        let names = [it.ptx, &it.source, unqualified];
        names.map(|name| strsim::jaro(name, &wanted)).into_iter().fold(0.0, f64::max)
    };
    let nearest = candidates.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let advice = match nearest {
        None if what == "kernel" => {
            "there are none; a template needs its arguments, as in `reduce<float>`".to_owned()
        }
        None => "there are none".to_owned(),
        Some(it) if likeness(it) > 0.7 => format!("did you mean `{}`?", demangle(it.ptx)),
        Some(_) => format!("the source has {}", list(candidates.iter().map(|it| demangle(it.ptx)))),
    };
    format!("no {what} matches `{spelling}`: {advice}")
}

fn list(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().checked_sub(LISTED).filter(|&more| more > 0);
    let names = names.take(LISTED).map(|name| format!("`{name}`"));
    names.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join(", ")
}

/// A PTX name as the source spells it, with its parameter types.
fn signature(name: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let symbol = cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"));
    symbol.and_then(|it| it.demangle_with_options(&options).ok()).unwrap_or_else(|| name.to_owned())
}

/// A name without spaces, or the casts that the demangler puts on numbers, as in `(unsigned)4`.
fn plain(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "").replace(char::is_whitespace, "");
    let mut parts = name.trim_start_matches("::").split('(');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |plain, part| match part.split_once(')') {
        Some((_, value)) if value.starts_with(|it: char| it.is_ascii_digit() || it == '-') => {
            plain + value
        }
        _ => plain + "(" + part,
    })
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
fn matches_pattern(pattern: &str, name: &str) -> bool {
    let Some((first, pattern)) = pattern.split_once('*') else { return false };
    let (middle, last) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    let after = |name, part| str::split_once(name, part).map(|(_, rest)| rest);
    between.and_then(|name| middle.split('*').try_fold(name, after)).is_some()
}
