//! Quotes the user's source.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Element, Origin, Snippet};
use warpcheck_core::SourceLocation;

/// A position in a source file, and what happened there.
pub(super) struct Mark {
    pub at: SourceLocation,
    /// The file, as the report names it.
    pub path: String,
    pub label: String,
    pub kind: AnnotationKind,
}

/// The lines of `marks`, which are all in one file. If it is gone or has changed too much, there is
/// only a position, and the labels come back to be shown some other way.
pub(super) fn quote(marks: &[Mark], object: Option<&str>) -> (Element<'static>, Vec<String>) {
    let Mark { at, path, .. } = &marks[0];
    let bytes = std::fs::read(&at.file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let spans: Option<Vec<_>> = marks.iter().map(|mark| span(&text, &mark.at, object)).collect();
    let Some(spans) = spans else {
        let origin = Origin::path(path.clone()).line(at.line as usize);
        let labels = marks.iter().map(|it| format!("{}:{}: {}", it.path, it.at.line, it.label));
        return (origin.into(), labels.collect());
    };
    let annotations = marks.iter().zip(spans).map(|(mark, span)| {
        mark.kind.span(span).label(Some(mark.label.clone()).filter(|label| !label.is_empty()))
    });
    (Snippet::source(text).path(path.clone()).annotations(annotations).into(), Vec::new())
}

/// The line's one subscript of `object`, or else from the position's column to its statement's end.
fn span(text: &str, at: &SourceLocation, object: Option<&str>) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let before: usize = lines.by_ref().take(at.line.checked_sub(1)? as usize).map(str::len).sum();
    let line = lines.next()?;
    let code = line.split("//").next().unwrap_or(line).trim_end();
    if let Some(subscript) = object.and_then(|name| only_subscript(code, name)) {
        return Some(before + subscript.start..before + subscript.end);
    }
    let indent = code.len() - code.trim_start().len();
    let column = at.column.saturating_sub(1) as usize;
    let start = if column < code.len() && code.is_char_boundary(column) { column } else { 0 };
    let start = start.max(indent);
    Some(before + start..before + start + statement_len(&code[start..]))
}

/// Where `name[...]` is, if it is there once.
fn only_subscript(code: &str, name: &str) -> Option<Range<usize>> {
    let opening = format!("{name}[");
    let is_whole =
        |at: &usize| !code[..*at].ends_with(|it: char| it.is_alphanumeric() || it == '_');
    let mut starts = code.match_indices(&opening).map(|(at, _)| at).filter(is_whole);
    let (Some(start), None) = (starts.next(), starts.next()) else { return None };
    let mut end = start + name.len();
    while let Some(rest) = code[end..].strip_prefix('[') {
        let inside = statement_len(rest);
        end = code.len() - rest[inside..].trim_start().strip_prefix(']')?.len();
    }
    Some(start..end)
}

/// The length up to a semicolon, an opening brace, or a bracket that was opened before `code`.
fn statement_len(code: &str) -> usize {
    let mut depth = 0;
    let end = code.find(|character| {
        depth +=
            i32::from(matches!(character, '(' | '[')) - i32::from(matches!(character, ')' | ']'));
        depth < 0 || (depth == 0 && matches!(character, ';' | '{'))
    });
    code[..end.filter(|end| *end > 0).unwrap_or(code.len())].trim_end().len()
}
