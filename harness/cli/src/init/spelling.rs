//! A kernel's parameters as its source, or its mangled name, spells them.

/// A parameter's type, as far as its spelling tells.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    /// The manifest's name for the type, or for the type that it points to.
    pub scalar: Option<&'static str>,
    /// How many of those it holds: 4 for a `float4`.
    pub lanes: u32,
    pub is_pointer: bool,
    pub is_const: bool,
    /// For a Numba array, its dimensions.
    pub dimensions: Option<usize>,
    /// For a Numba array, whether its first index varies fastest.
    pub is_column_major: bool,
}

impl Spelling {
    /// Reads a C++ type, with or without a name after it, or a Numba type.
    pub fn of(text: &str) -> Self {
        if let Some(array) = text.strip_prefix("Array<").and_then(|rest| rest.strip_suffix('>'))
            && let [element, dimensions, layout, ..] = split(array)[..]
        {
            return Self {
                dimensions: dimensions.parse().ok(),
                is_column_major: layout == "F",
                is_pointer: true,
                ..Self::of(element)
            };
        }
        let (pointee, is_pointer) =
            text.split_once(['*', '[']).map_or((text, false), |(a, _)| (a, true));
        let words: Vec<_> = words(pointee.split('<').next().unwrap_or_default()).collect();
        let (scalar, lanes) = scalar(&words).map_or((None, 1), |(name, lanes)| (Some(name), lanes));
        Self { scalar, lanes, is_pointer, is_const: words.contains(&"const"), ..Self::default() }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn scalar(words: &[&str]) -> Option<(&'static str, u32)> {
    let is_unsigned = words.contains(&"unsigned");
    let named = |word: &&str| {
        let stem = word.strip_suffix(['2', '3', '4']).filter(|stem| named(stem, false).is_some());
        match (named(word, is_unsigned), stem) {
            (Some(name), _) => Some((name, 1)),
            (None, Some(stem)) => Some((named(stem, false)?, word[stem.len()..].parse().ok()?)),
            (None, None) => None,
        }
    };
    // `int` yields to `short` and `long`, and `unsigned` alone means it.
    let is_int = words.contains(&"int") || words.contains(&"signed") || is_unsigned;
    let int = is_int.then_some((if is_unsigned { "u32" } else { "i32" }, 1));
    words.iter().filter(|&&word| word != "int").find_map(named).or(int)
}

fn named(word: &str, is_unsigned: bool) -> Option<&'static str> {
    Some(match (word, is_unsigned) {
        ("float", _) => "f32",
        ("double", _) => "f64",
        ("half" | "__half" | "_Float16", _) => "f16",
        ("nv_bfloat16" | "__nv_bfloat16", _) => "bf16",
        ("bool", _) => "bool",
        ("char", true) | ("uchar" | "uint8_t", _) => "u8",
        ("char" | "int8_t", _) => "i8",
        ("short", true) | ("ushort" | "uint16_t", _) => "u16",
        ("short" | "int16_t", _) => "i16",
        ("uint" | "uint32_t", _) => "u32",
        ("int" | "int32_t", _) => "i32",
        ("long", true) | ("ulong" | "ulonglong" | "uint64_t" | "size_t", _) => "u64",
        ("long" | "longlong" | "int64_t" | "ptrdiff_t", _) => "i64",
        _ => return None,
    })
}

/// The parameter types in a mangled name.
pub fn mangled_parameters(name: &str) -> Option<Vec<String>> {
    let symbol = cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?;
    let signature = symbol.demangle().ok()?;
    let mut depth = 0;
    let (open, _) = signature.char_indices().rfind(|&(_, c)| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    })?;
    Some(split(signature[open..].strip_prefix('(')?).into_iter().map(str::to_owned).collect())
}

/// The parameters of each `__global__` function called `name` in C++ source.
pub fn cuda_parameters(source: &str, name: &str) -> Vec<Vec<String>> {
    let source = without_comments(source);
    let heads = source.split("__global__").skip(1).filter_map(|rest| rest.split(['{', ';']).next());
    heads.filter_map(|head| parameters_after(head, name)).collect()
}

/// The parameters of the Python function `name`, less Triton's compile-time ones.
pub fn python_parameters(source: &str, name: &str) -> Option<Vec<String>> {
    let code: String =
        source.lines().flat_map(|line| [line.split('#').next().unwrap_or_default(), " "]).collect();
    let definition = code.split("def ").find(|rest| words(rest).next() == Some(name))?;
    let parameters = parameters_after(definition, name)?.into_iter();
    let at_run_time = parameters.filter(|parameter| !parameter.contains("constexpr"));
    Some(at_run_time.filter_map(|parameter| words(&parameter).next().map(str::to_owned)).collect())
}

/// The name in a C++ parameter declaration, unless it has none.
pub fn declared_name(declaration: &str) -> Option<&str> {
    let words: Vec<_> = words(declaration.split(['=', '[']).next()?).collect();
    let (&last, before) = words.split_last()?;
    let is_keyword = ["const", "unsigned", "__restrict__", "__restrict"].contains(&last);
    let is_type = named(last, false).is_some() || before.iter().all(|&word| word == "const");
    (!is_keyword && !is_type).then_some(last)
}

fn parameters_after(text: &str, name: &str) -> Option<Vec<String>> {
    let (open, _) =
        text.match_indices('(').find(|&(at, _)| words(&text[..at]).last() == Some(name))?;
    let parameters = split(&text[open + 1..]).into_iter().filter(|&parameter| parameter != "void");
    Some(parameters.map(str::to_owned).collect())
}

/// Splits at the commas outside brackets, up to the first bracket that closes an outer one.
fn split(list: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, c) in list.char_indices().chain([(list.len(), ')')]) {
        depth += i32::from("(<[".contains(c)) - i32::from(")>]".contains(c));
        if depth < 0 || (depth == 0 && c == ',') {
            items.push(list[start..at].trim());
            start = at + 1;
        }
        if depth < 0 {
            break;
        }
    }
    items.retain(|item| !item.is_empty());
    items
}

fn without_comments(mut source: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = source.split_once('/') {
        code.push_str(before);
        let end = match after.chars().next() {
            Some('/') => "\n",
            Some('*') => "*/",
            _ => "",
        };
        code.push(if end.is_empty() { '/' } else { ' ' });
        source = after.split_once(end).map_or("", |(_, rest)| rest);
    }
    code + source
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_types_as_people_spell_them() {
        for (text, scalar, lanes, is_pointer) in [
            ("const float* __restrict__ x", Some("f32"), 1, true),
            ("unsigned n", Some("u32"), 1, false),
            ("unsigned long long int seed", Some("u64"), 1, false),
            ("std::size_t n", Some("u64"), 1, false),
            ("int4 const*", Some("i32"), 4, true),
            ("__nv_bfloat162 pairs[]", Some("bf16"), 2, true),
            ("Pair<float>* pairs", None, 1, true),
            ("Array<double, 2, C, mutable, aligned>", Some("f64"), 1, true),
        ] {
            let read = Spelling::of(text);
            assert_eq!(
                (read.scalar, read.lanes, read.is_pointer),
                (scalar, lanes, is_pointer),
                "{text}"
            );
        }
    }

    #[test]
    fn finds_a_signature_among_comments_and_attributes() {
        let source = "// __global__ void k(int wrong)\n__global__ void kk(int other) {}\n\
                      __global__ void __launch_bounds__(256, 2)\nk(Pair<int, 2> p, /* a, b */ float*) {}";
        let found = cuda_parameters(source, "k");
        assert_eq!(found, [["Pair<int, 2> p", "float*"]]);
        assert_eq!((declared_name(&found[0][0]), declared_name(&found[0][1])), (Some("p"), None));
    }
}
