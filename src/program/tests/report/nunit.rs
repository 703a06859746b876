//! Reads the XML report of NUnit.

use anyhow::{Result, bail, ensure};
use roxmltree::Document;

use super::model::{Failure, Report};
use crate::program::packaging::xml::{child, content, is_named};

pub fn read(xml: &str) -> Result<Report> {
    let document = Document::parse(xml.trim_start())?;
    ensure!(
        is_named(document.root_element(), "test-run"),
        "the report is not NUnit's"
    );
    let mut report = Report::default();
    for case in document.descendants() {
        if !is_named(case, "test-case") {
            continue;
        }
        let failure_text = |name| {
            let element = ["failure", name].into_iter().try_fold(case, child);
            element.map(content).unwrap_or_default()
        };
        match case.attribute("result").unwrap_or_default() {
            "Passed" => report.totals.passed += 1,
            // NUnit's adapter counts a warning as skipped too.
            "Skipped" | "Inconclusive" | "Warning" => report.totals.skipped += 1,
            "Failed" => report.add_failure(Failure {
                name: case.attribute("fullname").unwrap_or_default().to_owned(),
                message: failure_text("message"),
                stack: failure_text("stack-trace"),
            }),
            other => bail!("a test has the unknown result `{other}`"),
        }
    }
    Ok(report)
}
