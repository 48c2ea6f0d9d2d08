//! Quoting, as the Dockerfile parser sees it before any variable is expanded.

/// Splits at white space that is neither quoted nor escaped. Words keep their quotes and escapes.
pub fn split(mut text: &str, escape: char) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let word;
        (word, text) = first(text, escape);
        Some(word).filter(|word| !word.is_empty())
    })
}

/// The first word, and what follows it.
pub fn first(text: &str, escape: char) -> (&str, &str) {
    let text = text.trim_start();
    let gap =
        literal_characters(text, escape).find(|&(_, c, is_protected)| !is_protected && c.is_whitespace());
    text.split_at(gap.map_or(text.len(), |(position, ..)| position))
}

pub fn unquote(word: &str, escape: char) -> String {
    literal_characters(word, escape).map(|(_, c, _)| c).collect()
}

/// Each character that stands for itself, with its position and whether it is quoted or escaped.
fn literal_characters(text: &str, escape: char) -> impl Iterator<Item = (usize, char, bool)> {
    let (mut quote, mut is_escaped) = (None, false);
    text.char_indices().filter_map(move |(position, c)| {
        match (quote, c) {
            _ if std::mem::take(&mut is_escaped) => return Some((position, c, true)),
            (None | Some('"'), _) if c == escape => is_escaped = true,
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), _) if c == open => quote = None,
            _ => return Some((position, c, quote.is_some())),
        }
        None
    })
}
