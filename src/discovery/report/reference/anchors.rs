//! Gives each item a heading whose anchor no other heading has.

use std::collections::{HashMap, HashSet};

use crate::support::escape::shown_in_code;

/// The anchors of one page.
#[derive(Default)]
pub struct Anchors {
    taken: HashSet<String>,
    /// The last number that each repeated anchor was given.
    numbers: HashMap<String, usize>,
}

/// Where an item stands on the page.
pub struct Anchor {
    pub id: String,
    /// The number that ends the heading, where an earlier heading would have the same anchor.
    pub number: Option<usize>,
}

impl Anchors {
    /// Takes the anchor of a heading. Renderers number repeated anchors in different ways, so here none repeats.
    pub fn take(&mut self, heading: &str) -> Anchor {
        let plain = slug(heading);
        let mut anchor = Anchor {
            id: plain.clone(),
            number: None,
        };
        while !self.taken.insert(anchor.id.clone()) {
            let number = self.numbers.entry(plain.clone()).or_insert(1);
            *number += 1;
            anchor = Anchor {
                id: format!("{plain}-{number}"),
                number: Some(*number),
            };
        }
        anchor
    }
}

/// The anchor that GitHub makes of a heading.
pub fn slug(heading: &str) -> String {
    let is_kept = |character: &char| {
        character.is_alphabetic()
            || matches!(character, '0'..='9' | '_' | '-' | ' ' | '\u{300}'..='\u{36F}')
    };
    let shown = shown_in_code(heading).to_lowercase();
    let kept: String = shown.chars().filter(is_kept).collect();
    kept.replace(' ', "-")
}
