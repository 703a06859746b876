//! The findings that a project had when it adopted `check`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::rules::rule_names;
use crate::discovery::model::Finding;
use crate::support::config::Document;

const FORMAT_VERSION: u32 = 1;

/// The findings that `check` passes over.
/// A baseline holds no line or message, so that editing the code around a finding does not bring the finding back.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    format_version: u32,
    findings: BTreeSet<BaselineEntry>,
}

/// One place of one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct BaselineEntry {
    server: String,
    rule: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    item: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    place: Option<String>,
}

impl BaselineEntry {
    /// The first release stored a misspelled name together with the right one, as in ``ListCrates` for `list_crates``.
    fn in_present_form(mut self) -> Self {
        if self.rule == "unknown-tool-name"
            && let Some(place) = &mut self.place
            && let Some(end) = place.find("` for `")
        {
            place.truncate(end);
        }
        self
    }
}

/// An entry for each place of a finding, or a single entry if the finding has no places.
fn entries(finding: &Finding) -> Vec<BaselineEntry> {
    let entry = |place| BaselineEntry {
        server: finding.server.clone(),
        rule: finding.rule.to_owned(),
        item: finding.item.clone(),
        place,
    };
    if finding.places.is_empty() {
        return vec![entry(None)];
    }
    let places = finding.places.iter();
    places.map(|place| entry(Some(place.clone()))).collect()
}

impl Baseline {
    /// A baseline that holds all these findings.
    pub fn of(findings: &[Finding]) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            findings: findings.iter().flat_map(entries).collect(),
        }
    }

    /// Reads a baseline, and refuses a key or a rule that does not exist.
    pub fn load(path: &Path) -> Result<Self> {
        let document = Document::open(path)
            .context("there is no baseline; `check --update-baseline` writes one")?;
        let json: serde_json::Value = document.read()?;
        document.check_version(&json["formatVersion"], FORMAT_VERSION)?;
        document.check_keys(&[], &["formatVersion", "findings"])?;
        document.check_keys(&["findings"], &["server", "rule", "item", "place"])?;
        document.check_values(&["findings", "rule"], "rule", &rule_names())?;
        let stored: Self = document.convert(json)?;
        Ok(Self {
            findings: stored
                .findings
                .into_iter()
                .map(BaselineEntry::in_present_form)
                .collect(),
            ..stored
        })
    }

    /// Whether the baseline has every place of a finding. A finding that has gained a place is new, and one that has
    /// lost all of them is not.
    pub fn holds(&self, finding: &Finding) -> bool {
        entries(finding).iter().all(|entry| match entry.place {
            Some(_) => self.findings.contains(entry),
            // An entry without a place is sorted right before those of its item that have one.
            None => self.findings.range(entry..).next().is_some_and(|next| {
                (&next.server, &next.rule, &next.item) == (&entry.server, &entry.rule, &entry.item)
            }),
        })
    }
}
