//! Takes out what the suppressions beside the code cover, and notes which of them have covered anything.

use foldhash::{HashMap, HashSet};

use super::pointing::Located;
use crate::discovery::model::{CodeAddress, CodeElement, Part};
use crate::discovery::source::{Site, Suppression, SuppressionIndex};

/// Applies the suppressions in the code of one server.
pub(super) struct Suppressor<'a> {
    pub all: &'a [Suppression],
    pub index: SuppressionIndex<'a>,
    /// For each suppression, whether it has covered a finding.
    has_covered: Vec<bool>,
    /// The names of the calls that findings have pointed at, by their rule's code.
    calls: HashMap<&'static str, HashSet<String>>,
    /// The suppressed instructions and items that may hide others from the rule.
    pub covered: Vec<CodeAddress>,
}

impl<'a> Suppressor<'a> {
    pub fn new(all: &'a [Suppression]) -> Self {
        Self {
            all,
            index: SuppressionIndex::new(all),
            has_covered: vec![false; all.len()],
            calls: HashMap::default(),
            covered: Vec::new(),
        }
    }

    /// Takes the suppressed places out of a violation, and tells whether anything of it is left.
    pub fn leaves_anything(&mut self, code: &'static str, located: &mut Located<'_>) -> bool {
        let mut covered_items = Vec::new();
        for (location, site) in &located.items {
            if self.covers(code, site) {
                covered_items.extend(location.address.clone());
            }
        }
        for (mark, _) in &located.marks {
            if let Part::Call(name) = &mark.part {
                self.calls.entry(code).or_default().insert(name.clone());
            }
        }
        let marks = std::mem::take(&mut located.marks).into_iter();
        let (covered, left): (Vec<_>, Vec<_>) =
            marks.partition(|(_, site)| self.covers(code, site));
        located.marks = left;
        if !covered_items.is_empty() && covered_items.len() == located.items.len() {
            return false;
        }

        let addresses = covered
            .iter()
            .filter_map(|(mark, _)| mark.location?.address.clone());
        let instructions =
            addresses.filter(|each| matches!(each.element, CodeElement::Instruction { .. }));
        self.covered.extend(instructions.chain(covered_items));
        let is_left = |place: &String| {
            located
                .marks
                .iter()
                .any(|(mark, _)| mark.place.as_ref() == Some(place))
        };
        let places = covered.into_iter().filter_map(|(mark, _)| mark.place);
        let places: Vec<_> = places.filter(|place| !is_left(place)).collect();
        located.violation.leave_out(&places);
        !located.marks.is_empty()
    }

    /// Whether a suppression has covered a finding, or stands around a call like one that its rule has reported.
    /// A rule that reports only the first of such calls may come to that one next.
    pub fn may_be_needed(&self, index: usize) -> bool {
        let suppression = &self.all[index];
        let calls = self.calls.get(suppression.code.as_str());
        self.has_covered[index]
            || calls.is_some_and(|names| suppression.words().any(|word| names.contains(word)))
    }

    fn covers(&mut self, code: &str, site: &Site) -> bool {
        let covering = self.index.covering(code, site);
        for index in &covering {
            self.has_covered[*index] = true;
        }
        !covering.is_empty()
    }
}
