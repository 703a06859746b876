//! Findings as SARIF 2.1.0.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::findings::{sentence, shown_path};
use crate::discovery::check::{RULES, Rule};
use crate::discovery::model::{Finding, Level};

fn uri(file: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_');
    let path = shown_path(file);
    let encoded = utf8_percent_encode(&path.replace('\\', "/"), RESERVED).to_string();
    if std::path::Path::new(&path).has_root() {
        format!("file:///{}", encoded.trim_start_matches('/'))
    } else {
        encoded
    }
}

pub fn render(findings: &[Finding]) -> Value {
    let rule = |rule: &Rule| {
        json!({
            "id": rule.code,
            "name": rule.name,
            "shortDescription": {"text": rule.name},
            "fullDescription": {"text": rule.reason},
            "help": {"text": rule.fix},
            "defaultConfiguration": {"enabled": rule.level != Level::Off, "level": rule.level.max(Level::Note).name()},
        })
    };
    let result = |finding: &Finding| {
        let mut location = json!({"artifactLocation": {"uri": uri(&finding.file)}});
        if let Some(line) = finding.line.filter(|line| *line > 0) {
            location["region"] = json!({"startLine": line});
        }
        json!({
            "ruleId": finding.code,
            "ruleIndex": RULES.iter().position(|rule| rule.name == finding.rule),
            "level": finding.level.name(),
            // Brackets would make a link.
            "message": {"text": sentence(finding).replace('[', "\\[").replace(']', "\\]")},
            "locations": [{"physicalLocation": location}],
        })
    };
    let driver = json!({"name": "mcp-discover", "version": env!("CARGO_PKG_VERSION"), "rules": RULES.iter().map(rule).collect::<Value>()});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": findings.iter().map(result).collect::<Value>()}],
    })
}
