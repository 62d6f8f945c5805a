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
pub(super) fn quote(marks: &[Mark]) -> (Element<'static>, Vec<String>) {
    let Mark { at, path, .. } = &marks[0];
    let bytes = std::fs::read(&at.file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let spans: Option<Vec<_>> = marks.iter().map(|mark| span(&text, &mark.at)).collect();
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

/// From the position's column to the end of its statement.
fn span(text: &str, at: &SourceLocation) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let before: usize = lines.by_ref().take(at.line.checked_sub(1)? as usize).map(str::len).sum();
    let line = lines.next()?;
    let code = line.split("//").next().unwrap_or(line).trim_end();
    let indent = code.len() - code.trim_start().len();
    let column = at.column.saturating_sub(1) as usize;
    let start = if column < code.len() && code.is_char_boundary(column) { column } else { 0 };
    let start = start.max(indent);
    Some(before + start..before + start + statement_len(&code[start..]))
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
