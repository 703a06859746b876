//! Takes out what the suppressions beside the code cover, and notes which of them have covered anything.

use super::pointing::Located;
use crate::discovery::source::{Site, Suppression, SuppressionIndex};

/// Applies the suppressions in the code of one server.
pub(super) struct Suppressor<'a> {
    pub index: SuppressionIndex<'a>,
    /// For each suppression, whether it has covered a finding.
    pub is_used: Vec<bool>,
}

impl<'a> Suppressor<'a> {
    pub fn new(suppressions: &'a [Suppression]) -> Self {
        Self {
            index: SuppressionIndex::new(suppressions),
            is_used: vec![false; suppressions.len()],
        }
    }

    /// Takes the suppressed places out of a violation, and tells whether anything of it is left.
    pub fn leaves_anything(&mut self, code: &str, located: &mut Located<'_>) -> bool {
        let is_item_covered = located
            .item_site
            .as_ref()
            .is_some_and(|site| self.covers(code, site));
        let sites = std::mem::take(&mut located.sites).into_iter();
        let (covered, left): (Vec<_>, Vec<_>) =
            sites.partition(|(_, site)| self.covers(code, site));
        located.sites = left;
        if is_item_covered || located.sites.is_empty() {
            return false;
        }
        let is_left = |place: &String| {
            located
                .sites
                .iter()
                .any(|(own, _)| own.as_ref() == Some(place))
        };
        let places: Vec<_> = covered
            .into_iter()
            .filter_map(|(place, _)| place)
            .filter(|place| !is_left(place))
            .collect();
        located.violation.leave_out(&places);
        true
    }

    fn covers(&mut self, code: &str, site: &Site) -> bool {
        let covering = self.index.covering(code, site);
        for index in &covering {
            self.is_used[*index] = true;
        }
        !covering.is_empty()
    }
}
