//! Reads TRX, the report of VSTest, which xunit v3 and an extension of Microsoft.Testing.Platform write too.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use roxmltree::{Document, Node};

use super::model::{Failure, Report};
use crate::program::packaging::xml::{child, content, is_named};
use crate::program::tests::runner::qualified;

/// `is_escaped` says that the writer has escaped names and messages with backslashes, as xunit v3 does.
pub fn read(xml: &str, is_escaped: bool) -> Result<Report> {
    let document = Document::parse(xml.trim_start())?;
    ensure!(
        is_named(document.root_element(), "TestRun"),
        "the report is no TRX"
    );
    let elements = |name| {
        document
            .descendants()
            .filter(move |node| is_named(*node, name))
    };
    let classes: HashMap<_, _> = elements("UnitTest")
        .filter_map(|test| {
            let class = child(test, "TestMethod")?.attribute("className")?;
            Some((test.attribute("id")?, class))
        })
        .collect();

    let plain = |text: &str| {
        if is_escaped {
            unescaped(text)
        } else {
            text.to_owned()
        }
    };
    let mut report = Report::default();
    // A result that holds others only sums up the rows of a test.
    let results = elements("UnitTestResult").filter(|node| child(*node, "InnerResults").is_none());
    for result in results {
        let attribute = |name| result.attribute(name).unwrap_or_default();
        match attribute("outcome") {
            "Passed" => report.totals.passed += 1,
            "NotExecuted" | "NotRunnable" | "Inconclusive" => report.totals.skipped += 1,
            "Failed" | "Error" | "Timeout" | "Aborted" => {
                let class = classes.get(attribute("testId")).copied();
                let name = plain(attribute("testName"));
                report.add_failure(Failure {
                    name: qualified(class.unwrap_or_default(), &name),
                    message: plain(&error_text(result, "Message")),
                    stack: error_text(result, "StackTrace"),
                });
            }
            other => bail!("a test has the unknown outcome `{other}`"),
        }
    }
    let tells_of_abort = |info| {
        child(info, "Text").is_some_and(|text| content(text).contains("test run was aborted"))
    };
    report.was_aborted = elements("RunInfo").any(tells_of_abort);
    Ok(report)
}

fn error_text(result: Node<'_, '_>, name: &str) -> String {
    let path = ["Output", "ErrorInfo", name];
    let element = path.into_iter().try_fold(result, child);
    element.map(content).unwrap_or_default()
}

fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            plain.push(character);
            continue;
        }
        match characters.next() {
            Some(same @ ('\\' | '"')) => plain.push(same),
            Some('t') => plain.push('\t'),
            Some('n') => plain.push('\n'),
            Some('r') => plain.push('\r'),
            other => plain.extend(std::iter::once('\\').chain(other)),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_that_is_not_understood_is_refused() {
        let unknown = r#"<TestRun><UnitTestResult outcome="Pending"/></TestRun>"#;
        for xml in ["", "<TestRun><Results>", "<html/>", unknown] {
            assert!(read(xml, false).is_err(), "{xml}");
        }
    }
}
