//! The description of a rule, for a terminal and for the manual, and the line about the notes of new rules.

use crate::discovery::check::Rule;
use crate::discovery::model::{Finding, Level};
use crate::support::text::{count, joined};

/// The line that says that some findings are the notes of new rules, if any are.
/// `switch` is the user's way to ask for the recommended levels.
pub fn new_rules_line(findings: &[Finding], switch: &str) -> Option<String> {
    let is_on_trial = |finding: &&Finding| finding.recommended_level.is_some();
    let number = findings.iter().filter(is_on_trial).count();
    (number > 0).then(|| {
        format!(
            "New rules gave {}, which no gate counts. {switch} gives each rule its recommended level.",
            count(number, "note")
        )
    })
}

/// All that is known of a rule, as plain text.
pub fn text(rule: &Rule) -> String {
    let indented = |example: &str| {
        let lines = example.lines().map(|line| format!("    {line}"));
        let trimmed: Vec<_> = lines.map(|line| line.trim_end().to_owned()).collect();
        trimmed.join("\n")
    };
    paragraphs(rule, rule.name.to_owned(), indented, str::to_owned)
}

/// All that is known of a rule, as a section of a Markdown page.
pub fn markdown(rule: &Rule) -> String {
    let fenced = |example: &str| {
        if let Some((file, text)) = file_of(example) {
            let language = match file.rsplit('.').next() {
                Some("json") => "json",
                Some("md") => "markdown",
                _ => "xml",
            };
            return format!("`{file}`:\n\n```{language}\n{text}```");
        }
        let language = if example.starts_with('{') {
            "json"
        } else {
            "csharp"
        };
        format!("```{language}\n{example}```")
    };
    let link = |url: &str| format!("<{url}>");
    paragraphs(rule, format!("## {}", rule.name), fenced, link)
}

/// The name and the text of an example that is one of a package's files.
fn file_of(example: &str) -> Option<(&str, &str)> {
    example.strip_prefix("// File: ")?.split_once('\n')
}

fn paragraphs(
    rule: &Rule,
    heading: String,
    code: impl Fn(&str) -> String,
    link: impl Fn(&str) -> String,
) -> String {
    let mut paragraphs = vec![
        heading,
        levels(rule),
        rule.reason.to_owned(),
        "This has the fault:".to_owned(),
        code(rule.failing),
        format!("Fix: {}", rule.fix),
        code(rule.passing),
    ];
    for source in rule.sources {
        paragraphs.push(format!(
            "Source: {}, read on {}.",
            link(source.url),
            source.read_on
        ));
    }
    paragraphs.join("\n\n") + "\n"
}

/// The sentences that say when a rule runs, and at which level.
fn levels(rule: &Rule) -> String {
    let code = rule.code;
    let level = with_article(rule.starting_level());
    let clients: Vec<_> = rule
        .clients()
        .iter()
        .map(|name| format!("`{name}`"))
        .collect();
    let mut sentences = if !clients.is_empty() {
        format!(
            "{code} is {level} with `--client` {}, and otherwise off.",
            joined(&clients, "or")
        )
    } else if rule.default_level() != rule.starting_level() {
        format!("{code} is {level} where its setting is given, and otherwise off.")
    } else {
        format!("{code} is {level}.")
    };
    if rule.recommended != rule.starting_level() {
        sentences += &format!(
            " `--recommended` makes it {}.",
            with_article(rule.recommended)
        );
    }
    sentences
}

fn with_article(level: Level) -> &'static str {
    match level {
        Level::Off => "off",
        Level::Note => "a note",
        Level::Warning => "a warning",
        Level::Error => "an error",
    }
}
