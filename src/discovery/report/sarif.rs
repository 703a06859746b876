//! Findings as SARIF 2.1.0.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::findings::{sentence, shown_path};
use crate::discovery::check::{RULES, Rule};
use crate::discovery::model::{Finding, Level};

/// A file's URI: a relative one under the working folder, and otherwise a `file:` URI.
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
    let rules: Value = RULES.iter().map(rule).collect();
    let results: Value = findings.iter().map(result).collect();
    let driver = json!({
        "name": "mcp-discover",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules,
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "utf16CodeUnits", "results": results}],
    })
}

/// A text as a message, in which single braces would make a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.name},
        "fullDescription": message(rule.reason),
        "help": message(rule.fix),
        "defaultConfiguration": {
            "enabled": rule.default_level() != Level::Off,
            "level": rule.default_level().max(Level::Note).name(),
        },
    })
}

fn result(finding: &Finding) -> Value {
    let mut location = json!({"artifactLocation": {"uri": uri(&finding.file)}});
    if let Some(line) = finding.line.filter(|line| *line > 0) {
        location["region"] = json!({"startLine": line});
        if let Some(span) = finding.span {
            let region = &mut location["region"];
            region["startColumn"] = span.column.into();
            region["endLine"] = span.end_line.into();
            region["endColumn"] = span.end_column.into();
        }
    }
    // Brackets would make a link.
    let text = sentence(finding).replace('[', "\\[").replace(']', "\\]");
    json!({
        "ruleId": finding.code,
        "ruleIndex": RULES.iter().position(|rule| rule.name == finding.rule),
        "level": finding.level.name(),
        "message": message(&text),
        "locations": [{"physicalLocation": location}],
    })
}
