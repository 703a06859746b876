//! Which changes fail a gate: the section `diff` of the configuration file, and the class that is asked for.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::contracts::{any_difference, diff};
use super::schema::Reserve;
use crate::discovery::model::{Change, ChangeId, Contract, Impact};
use crate::support::config::Document;

const SECTION: &str = "diff";
/// The kinds of change that may be about the whole server.
const OF_THE_SERVER: [ChangeId; 5] = [
    ChangeId::NowStateless,
    ChangeId::NowStateful,
    ChangeId::TransportRemoved,
    ChangeId::TransportAdded,
    ChangeId::WordingChanged,
];

/// The mildest change that fails.
#[derive(Clone, Copy, PartialEq)]
pub enum Gate {
    /// A change of this class or a graver one fails, unless it is allowed.
    From(Impact),
    /// Any difference at all fails, so that a committed contract cannot go stale.
    Any,
    Never,
}

/// The section `diff` of the configuration file.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// The ids of the changes that are raised to `breaking`.
    breaking: Vec<String>,
    allow: Vec<Allowance>,
}

/// An entry that lets one kind of change pass for one item.
#[derive(Deserialize)]
struct Allowance {
    id: String,
    /// The item's key. It is absent for a change of the whole server.
    item: Option<String>,
    #[serde(default)]
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ConfigFile {
    diff: Policy,
}

impl Default for Gate {
    fn default() -> Self {
        Self::From(Impact::Breaking)
    }
}

impl Gate {
    pub fn fails(self, change: &Change) -> bool {
        match self {
            Self::From(mildest) => change.class >= mildest && change.allowed.is_none(),
            Self::Any => true,
            Self::Never => false,
        }
    }
}

impl Policy {
    /// Reads the named file, or else the nearest one at or above the input or the current folder.
    pub fn load(named: Option<&Path>, input: &Path) -> Result<Self> {
        let Some(config) = Document::configuration_here_or_at(named, input)? else {
            return Ok(Self::default());
        };
        config.check_keys(&[SECTION], &["breaking", "allow"])?;
        config.check_values(&[SECTION, "breaking"], "id", ChangeId::NAMES)?;
        config.check_keys(&[SECTION, "allow"], &["id", "item", "reason"])?;
        config.check_values(&[SECTION, "allow", "id"], "id", ChangeId::NAMES)?;
        let policy = config.read::<ConfigFile>()?.diff;
        for allowance in &policy.allow {
            allowance.check(&config.path)?;
        }
        Ok(policy)
    }

    /// The changes between two contracts as this policy classes them, the gravest first.
    pub fn changes(
        &self,
        old: &Contract,
        new: &Contract,
        gate: Gate,
        reserve: &mut Reserve,
    ) -> Vec<Change> {
        let mut changes = diff(old, new, reserve);
        if changes.is_empty() && gate == Gate::Any {
            changes.extend(any_difference(old, new));
        }
        for change in &mut changes {
            let is_raised = self
                .breaking
                .iter()
                .any(|id| id.eq_ignore_ascii_case(change.id.name()));
            if is_raised {
                change.class = Impact::Breaking;
            }
            let allowance = self
                .allow
                .iter()
                .find(|allowance| allowance.is_for(change, [old, new]));
            change.allowed = allowance.map(|allowance| allowance.reason.clone());
        }
        changes.sort_by_key(|change| std::cmp::Reverse(change.class));
        changes
    }
}

impl Allowance {
    /// Fails if the entry lacks its item or its reason. `file` is the configuration file that has the entry.
    fn check(&self, file: &Path) -> Result<()> {
        let Self { id, item, reason } = self;
        let may_lack_item = OF_THE_SERVER
            .iter()
            .any(|own| own.name().eq_ignore_ascii_case(id));
        ensure!(
            item.is_some() || may_lack_item,
            "{}: allowing {id} needs the `item` that it is for",
            file.display()
        );
        let item = item.as_deref().unwrap_or("the server");
        ensure!(
            !reason.trim().is_empty(),
            "{}: allowing {id} for {item} needs a reason",
            file.display()
        );
        Ok(())
    }

    /// Whether this entry allows a change between these contracts.
    ///
    /// An item is named by its old or its new key, in any letter case, unless the name as written is another item's.
    fn is_for(&self, change: &Change, contracts: [&Contract; 2]) -> bool {
        if !self.id.eq_ignore_ascii_case(change.id.name()) {
            return false;
        }
        let Some(name) = &self.item else {
            return change.item.is_none();
        };
        let is_some_items_key = || {
            let mut items = contracts.iter().flat_map(|contract| contract.items());
            items.any(|(list, item)| list.key(item) == name)
        };
        let mut keys = change.item.iter().chain(&change.renamed_to);
        keys.any(|key| name == key || (name.eq_ignore_ascii_case(key) && !is_some_items_key()))
    }
}
