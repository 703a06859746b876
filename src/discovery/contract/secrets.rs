//! Keeps the values of a scenario's variables out of whatever the server may never send.

use std::collections::BTreeSet;

use crate::discovery::model::{Contract, Doubt, Doubts, Field, Item, List};
use crate::discovery::scenario::Scenario;

const REASON: &str = "what may not be sent holds the value of a variable, and so is left out";

/// Takes out of a contract each part that holds the value of a variable and that the server is not sure to send.
/// Only the `computed_items` can hold such a value, since the other items come from attributes alone.
pub fn withhold(
    contract: &mut Contract,
    scenario: &Scenario,
    computed_items: &BTreeSet<(List, String)>,
) {
    let is_only_mode = contract.other_modes.is_empty();
    let withhold_in = |mode: &mut Contract| {
        let uncertain = mode.uncertain.clone();
        let redactor = Redactor {
            scenario,
            computed_items,
            doubts: Doubts::new(&uncertain),
            is_only_mode,
        };
        redactor.redact(mode);
    };
    withhold_in(contract);
    for mode in &mut contract.other_modes {
        withhold_in(mode);
    }
}

/// Takes the secrets out of the contract of one mode.
struct Redactor<'a> {
    scenario: &'a Scenario,
    computed_items: &'a BTreeSet<(List, String)>,
    /// The doubts that the mode had before anything was taken out.
    doubts: Doubts<'a>,
    /// Whether the program has no other mode. If it has, this mode may never start.
    is_only_mode: bool,
}

impl Redactor<'_> {
    fn redact(&self, mode: &mut Contract) {
        if self.may_be_unsent(None, None, &Field::Instructions) && self.reveals(&mode.instructions)
        {
            mode.instructions = None;
            let doubt = Doubt::about_server(Field::Instructions, REASON);
            mode.uncertain.push(doubt);
        }
        if !self.is_only_mode
            && let Some(profile) = &mut mode.server
        {
            for text in [&mut profile.name, &mut profile.version] {
                if self.reveals(text) {
                    *text = None;
                }
            }
        }
        for list in List::ALL {
            for item in std::mem::take(mode.list_mut(list)) {
                self.put_back(mode, list, item);
            }
        }
    }

    /// Puts an item back into its list, without the keys that may be unsent and hold a secret.
    /// If the item holds a secret and may be missing altogether, only a doubt about its list remains.
    fn put_back(&self, mode: &mut Contract, list: List, mut item: Item) {
        let key = list.key(&item).to_owned();
        let holds_secret = self.computed_items.contains(&(list, key.clone()))
            && self.scenario.is_revealed_by(&item.to_json());
        if holds_secret {
            let may_be_unsent = |field: &Field| self.may_be_unsent(Some(list), Some(&key), field);
            if may_be_unsent(&Field::Listed) {
                forget_item(mode, list, &key);
                return;
            }
            item.retain(|name, value| {
                !(may_be_unsent(&Field::of_key(name)) && self.scenario.is_revealed_by(value))
            });
        }
        mode.list_mut(list).push(item);
    }

    /// Whether the running server may never send this field of an item, or of itself.
    fn may_be_unsent(&self, list: Option<List>, key: Option<&str>, field: &Field) -> bool {
        !self.is_only_mode || self.doubts.about(list, key, field).is_some()
    }

    /// Whether a text is there, and holds the value of one of the scenario's variables.
    fn reveals(&self, text: &Option<String>) -> bool {
        let text = text.as_deref();
        text.is_some_and(|text| self.scenario.is_revealed_by(&text.into()))
    }
}

/// Removes all that names an item which has been left out, and notes that its list may hold more.
fn forget_item(mode: &mut Contract, list: List, key: &str) {
    let is_about_item =
        |doubt: &Doubt| doubt.list == Some(list) && doubt.item.as_deref() == Some(key);
    mode.uncertain.retain(|doubt| !is_about_item(doubt));
    mode.uncertain
        .push(Doubt::about_list(list, Field::Listed, REASON));
    if list == List::Tools {
        mode.results.remove(key);
    }
}
