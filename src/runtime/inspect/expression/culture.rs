//! What is known of the culture in which the stopped thread formats and compares, without running code.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::runtime::values::{Target, Type, Value};

const CULTURE_INFO: &str = "System.Globalization.CultureInfo";
const GLOBALIZATION_SETTINGS: &str = "System.Globalization.GlobalizationMode+Settings";
/// The fields that may hold the current culture, in the order in which .NET looks at them.
const CULTURE_FIELDS: [&str; 3] = [
    "s_currentThreadCulture",
    "s_DefaultThreadCurrentCulture",
    "s_userDefaultCulture",
];
/// The cultures that write finite numbers, and case and order ASCII letters, as the invariant culture does.
const PLAIN_CULTURES: [&str; 4] = ["", "en", "en-US", "en-GB"];
const MAX_NAME: usize = 100;

/// The letters that some language joins to the one before them, as Czech does in `ch` and Hungarian in `gy`.
const JOINING_LETTERS: &[u8] = b"bghjpswyz";

/// Whether the thread's culture is known to be the invariant one, or an unchanged English one.
/// It is not known until the program has first used it.
pub fn is_plain(target: &Rc<Target>) -> bool {
    // A thread static that the thread has never touched cannot be read, and is null.
    let is_set = |culture: &Value| culture.is_null().is_ok_and(|is_null| !is_null);
    let mut cultures = CULTURE_FIELDS
        .iter()
        .filter_map(|name| static_field(target, CULTURE_INFO, name));
    cultures
        .find(is_set)
        .and_then(|culture| is_plain_culture(&culture))
        .unwrap_or(false)
}

fn is_plain_culture(culture: &Value) -> Option<bool> {
    let name = culture.own_field("_name").ok()?.text(MAX_NAME).ok()??;
    // A program can change the formats of a culture that is not read-only.
    let is_read_only = culture.own_field("_isReadOnly").ok()?.integer().ok()? != 0;
    Some(is_read_only && PLAIN_CULTURES.contains(&name.as_str()))
}

/// Whether the runtime has no cultures, and so compares all text ordinally.
fn is_ordinal(target: &Rc<Target>) -> Option<bool> {
    Some(
        static_field(target, GLOBALIZATION_SETTINGS, "Invariant")?
            .integer()
            .ok()?
            != 0,
    )
}

fn static_field(target: &Rc<Target>, owner: &str, name: &str) -> Option<Value> {
    let owner = Type::core(target, owner).ok()?;
    Some(owner.static_value(owner.static_field(name)?))
}

pub fn is_printable_ascii(text: &[u16]) -> bool {
    text.iter().all(|&unit| (0x20..0x7F).contains(&unit))
}

/// Whether a search in the current culture for `part` gives what an ordinal search does.
/// `start` is where the ordinal search has found it, if it has.
pub fn searches_ordinally(
    target: &Rc<Target>,
    text: &[u16],
    part: &[u16],
    start: Option<usize>,
) -> bool {
    if !is_printable_ascii(text) || !is_printable_ascii(part) {
        return is_ordinal(target) == Some(true);
    }
    let splits_a_letter = |position: usize| match (
        position.checked_sub(1).map(|at| text[at]),
        text.get(position),
    ) {
        (Some(before), Some(&after)) => {
            let (before, after) = (
                (before as u8).to_ascii_lowercase(),
                (after as u8).to_ascii_lowercase(),
            );
            before.is_ascii_alphabetic() && (before == after || JOINING_LETTERS.contains(&after))
        }
        _ => false,
    };
    let may_differ =
        start.is_some_and(|start| splits_a_letter(start) || splits_a_letter(start + part.len()));
    !may_differ || is_plain(target)
}

/// How the current culture orders strings, as far as that is known.
#[derive(Clone, Copy)]
pub enum Collation {
    Ordinal,
    /// By letter, and then with lower case first.
    English,
    Unknown,
}

impl Collation {
    pub fn of(target: &Rc<Target>) -> Self {
        match is_ordinal(target) {
            Some(true) => Self::Ordinal,
            Some(false) if is_plain(target) => Self::English,
            _ => Self::Unknown,
        }
    }

    /// Gives `None` where only the program can tell.
    pub fn compare(self, left: &[u16], right: &[u16]) -> Option<Ordering> {
        let letters = |text: &[u16]| -> Option<Vec<u8>> {
            let is_understood = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b' ';
            text.iter()
                .map(|&unit| u8::try_from(unit).ok().filter(is_understood))
                .collect()
        };
        match self {
            _ if left == right => Some(Ordering::Equal),
            Self::Ordinal => Some(left.cmp(right)),
            Self::English => {
                let by_letter = letters(left)?
                    .to_ascii_lowercase()
                    .cmp(&letters(right)?.to_ascii_lowercase());
                Some(by_letter.then_with(|| right.cmp(left)))
            }
            Self::Unknown => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_orders_letters_before_cases_and_leaves_the_rest_to_the_program() {
        let compare = |left: &str, right: &str| {
            let units = |text: &str| text.encode_utf16().collect::<Vec<_>>();
            Collation::English.compare(&units(left), &units(right))
        };
        assert_eq!(compare("a", "B"), Some(Ordering::Less));
        assert_eq!(compare("a", "A"), Some(Ordering::Less));
        assert_eq!(compare("Ab", "aa"), Some(Ordering::Greater));
        assert_eq!(compare("9", "a"), Some(Ordering::Less));
        assert_eq!(compare("_x", "a"), None);
        assert_eq!(compare("é", "z"), None);
    }
}
