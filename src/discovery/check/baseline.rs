//! The findings that a project had when it adopted `check`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::settings::rule_names;
use crate::discovery::model::Finding;
use crate::support::config::Document;

const FORMAT_VERSION: u32 = 1;

/// It holds no line or message, so that editing the code around a finding does not bring it back.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    format_version: u32,
    findings: BTreeSet<Known>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Known {
    server: String,
    rule: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    item: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    place: Option<String>,
}

fn entries(finding: &Finding) -> impl Iterator<Item = Known> {
    let places = finding
        .places
        .iter()
        .cloned()
        .map(Some)
        .chain(finding.places.is_empty().then_some(None));
    places.map(|place| Known {
        server: finding.server.clone(),
        rule: finding.rule.to_owned(),
        item: finding.item.clone(),
        place,
    })
}

impl Baseline {
    pub fn of(findings: &[Finding]) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            findings: findings.iter().flat_map(entries).collect(),
        }
    }

    pub fn load(path: &Path) -> Result<Self> {
        let document = Document::open(path)
            .context("there is no baseline; `check --update-baseline` writes one")?;
        let json: serde_json::Value = document.read()?;
        document.check_version(&json["formatVersion"], FORMAT_VERSION)?;
        document.check_keys(&[], &["formatVersion", "findings"])?;
        document.check_keys(&["findings"], &["server", "rule", "item", "place"])?;
        document.check_values(&["findings", "rule"], "rule", &rule_names())?;
        document.convert(json)
    }

    /// A finding that has gained a place is new.
    pub fn holds(&self, finding: &Finding) -> bool {
        entries(finding).all(|entry| self.findings.contains(&entry))
    }
}
