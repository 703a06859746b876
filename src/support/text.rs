//! Reading text, and small pieces of English.

/// `1 tool`, `2 tools`, `3 classes`, `4 assemblies`.
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{number} {stem}ies"),
        _ if noun.ends_with('s') => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// Such as `a, b and c`, where `conjunction` is `and`.
pub fn joined(parts: &[String], conjunction: &str) -> String {
    match parts {
        [first @ .., last] if !first.is_empty() => {
            format!("{} {conjunction} {last}", first.join(", "))
        }
        _ => parts.concat(),
    }
}

/// A text file as editors save it: UTF-8, or UTF-16 with a byte order mark.
pub fn read(path: &std::path::Path) -> std::io::Result<String> {
    Ok(decode(&std::fs::read(path)?))
}

pub fn decode(bytes: &[u8]) -> String {
    decode_checked(bytes).0
}

/// Also tells whether some bytes were not text, and so were replaced.
pub fn decode_checked(bytes: &[u8]) -> (String, bool) {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    (text.into_owned(), had_errors)
}

/// At most `limit` characters, with an ellipsis where some were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    text.char_indices()
        .nth(limit)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// The few candidates that are most like what was typed, best first. `pair` gives the two texts to compare.
#[cfg(feature = "debugger")]
pub fn nearest(
    candidates: impl IntoIterator<Item = String>,
    pair: impl Fn(&str) -> (String, String),
) -> Vec<String> {
    let score = |candidate: String| {
        let (typed, theirs) = pair(&candidate);
        let (typed, theirs) = (typed.to_lowercase(), theirs.to_lowercase());
        let likeness = strsim::normalized_damerau_levenshtein(&typed, &theirs);
        (
            if theirs.contains(&typed) {
                likeness.max(0.6)
            } else {
                likeness
            },
            candidate,
        )
    };
    let mut scored: Vec<_> = candidates
        .into_iter()
        .map(score)
        .filter(|(likeness, _)| *likeness >= 0.5)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    scored.dedup();
    scored
        .into_iter()
        .take(5)
        .map(|(_, candidate)| candidate)
        .collect()
}

/// `1,234,567`.
#[cfg(feature = "debugger")]
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `512 B`, `1.5 KiB`, `630.0 MiB`.
#[cfg(feature = "debugger")]
pub fn size(bytes: u64) -> String {
    match (bytes.max(1).ilog2() / 10).min(4) {
        0 => format!("{bytes} B"),
        power => format!(
            "{:.1} {}iB",
            bytes as f64 / (1_u64 << (10 * power)) as f64,
            ["K", "M", "G", "T"][power as usize - 1]
        ),
    }
}
