//! Reading text, and small pieces of English.

/// A number with its noun: `1 tool`, `2 tools`, `3 classes`, `4 assemblies`.
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{number} {stem}ies"),
        _ if noun.ends_with('s') => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// A list in words, such as `a, b and c`, where `conjunction` is `and`.
pub fn joined(parts: &[String], conjunction: &str) -> String {
    match parts {
        [first @ .., last] if !first.is_empty() => {
            format!("{} {conjunction} {last}", first.join(", "))
        }
        _ => parts.concat(),
    }
}

/// Reads a text file as editors save it: UTF-8, or UTF-16 with a byte order mark.
pub fn read(path: &std::path::Path) -> std::io::Result<String> {
    Ok(decode(&std::fs::read(path)?))
}

/// Decodes text as [`read`] does. Bytes that are not text are replaced.
pub fn decode(bytes: &[u8]) -> String {
    let (text, _) = decode_checked(bytes);
    text
}

/// Decodes text as [`read`] does, and tells whether some bytes were not text, and so were replaced.
pub fn decode_checked(bytes: &[u8]) -> (String, bool) {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    (text.into_owned(), had_errors)
}

/// At most `limit` characters, with an ellipsis where some were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The few candidates that are most like what was typed, best first. `pair` gives the two texts to compare.
#[cfg(feature = "debugger")]
pub fn nearest(
    candidates: impl IntoIterator<Item = String>,
    pair: impl Fn(&str) -> (String, String),
) -> Vec<String> {
    const MOST_SUGGESTIONS: usize = 5;
    const LEAST_LIKENESS: f64 = 0.5;

    let mut scored = Vec::new();
    for candidate in candidates {
        let (typed, theirs) = pair(&candidate);
        let score = likeness(&typed, &theirs);
        if score >= LEAST_LIKENESS {
            scored.push((score, candidate));
        }
    }
    scored.sort_by(|(a_score, a), (b_score, b)| b_score.total_cmp(a_score).then_with(|| a.cmp(b)));
    scored.dedup();
    scored.truncate(MOST_SUGGESTIONS);
    scored.into_iter().map(|(_, candidate)| candidate).collect()
}

/// How like a candidate is to what was typed, from 0 to 1, in any letter case.
#[cfg(feature = "debugger")]
fn likeness(typed: &str, candidate: &str) -> f64 {
    /// What a candidate gets at least if it contains what was typed.
    const CONTAINED: f64 = 0.6;

    let typed = typed.to_lowercase();
    let candidate = candidate.to_lowercase();
    let by_edits = strsim::normalized_damerau_levenshtein(&typed, &candidate);
    if candidate.contains(&typed) {
        by_edits.max(CONTAINED)
    } else {
        by_edits
    }
}

/// A number with its digits in groups: `1,234,567`.
#[cfg(feature = "debugger")]
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A size in the largest unit that fits: `512 B`, `1.5 KiB`, `630.0 MiB`.
#[cfg(feature = "debugger")]
pub fn size(bytes: u64) -> String {
    const UNITS: [(&str, u64); 4] = [
        ("TiB", 1 << 40),
        ("GiB", 1 << 30),
        ("MiB", 1 << 20),
        ("KiB", 1 << 10),
    ];
    for (name, unit) in UNITS {
        if bytes >= unit {
            return format!("{:.1} {name}", bytes as f64 / unit as f64);
        }
    }
    format!("{bytes} B")
}
