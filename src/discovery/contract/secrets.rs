//! Keeps the values of a scenario's variables out of whatever the server may never send.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::discovery::model::{Contract, Doubt, Doubts, Field, List, pointer_step};
use crate::discovery::scenario::Scenario;

const REASON: &str = "what may not be sent holds the value of a variable, and so is left out";

/// Only the `computed` items can hold such a value, since the others come from attributes alone.
pub fn withhold(contract: &mut Contract, scenario: &Scenario, computed: &BTreeSet<(List, String)>) {
    let is_only_mode = contract.other_modes.is_empty();
    withhold_in_mode(contract, scenario, computed, is_only_mode);
    for mode in &mut contract.other_modes {
        withhold_in_mode(mode, scenario, computed, false);
    }
}

fn withhold_in_mode(
    mode: &mut Contract,
    scenario: &Scenario,
    computed: &BTreeSet<(List, String)>,
    starts_surely: bool,
) {
    let uncertain = mode.uncertain.clone();
    let doubts = Doubts::new(&uncertain);
    let reveals = |text: &mut String| scenario.is_revealed_by(&text.as_str().into());
    let is_unsure = |list: Option<List>, key: Option<&str>, field: &Field| {
        !starts_surely || doubts.about(list, key, field).is_some()
    };
    if is_unsure(None, None, &Field::Instructions) && mode.instructions.take_if(reveals).is_some() {
        mode.uncertain
            .push(Doubt::about_server(Field::Instructions, REASON));
    }
    if let Some(profile) = mode.server.as_mut().filter(|_| !starts_surely) {
        profile.name.take_if(reveals);
        profile.version.take_if(reveals);
    }
    for list in List::ALL {
        for mut item in std::mem::take(mode.list_mut(list)) {
            let key = list.key(&item).to_owned();
            if !computed.contains(&(list, key.clone())) || !scenario.is_revealed_by(&item.to_json())
            {
                mode.list_mut(list).push(item);
            } else if is_unsure(Some(list), Some(&key), &Field::Listed) {
                mode.uncertain
                    .retain(|doubt| (doubt.list, doubt.item.as_ref()) != (Some(list), Some(&key)));
                mode.uncertain
                    .push(Doubt::about_list(list, Field::Listed, REASON));
                mode.results
                    .retain(|tool, _| list != List::Tools || *tool != key);
            } else {
                item.retain(|name: &str, value: &Value| {
                    let field = Field::Pointer(format!("/{}", pointer_step(name)));
                    !(is_unsure(Some(list), Some(&key), &field) && scenario.is_revealed_by(value))
                });
                mode.list_mut(list).push(item);
            }
        }
    }
}
