//! From the name that the user gave to the arguments that make a runner choose those tests.
//!
//! A test's whole name chooses that test. Any other name is a part of a full name, or a filter expression.

use anyhow::{Context, Result, bail};
use regex_lite::Regex;
use serde_json::Value;

use super::build::Build;
use super::runner::{Classes, Framework, Runner, qualified};
use crate::program::start::Start;

/// The exit codes of Microsoft.Testing.Platform when it does not know an option, and when a filter chooses no test.
const BAD_OPTION_CODE: i32 = 5;
const NO_TESTS_CODE: i32 = 8;
/// Without this, xunit's own runner knows a theory's rows only while it runs them.
const LIST_ROWS: &str = "-preEnumerateTheories";

/// How a command has ended.
pub struct Answer {
    pub code: Option<i32>,
    pub output: String,
    /// The part of the output that explains a failure.
    pub errors: String,
}

/// Runs a command to its end.
pub type Ask<'a> = &'a dyn Fn(&Start) -> Result<Answer>;

/// What makes a runner choose some tests. The default chooses all.
#[derive(Clone, Default)]
pub struct Selection {
    pub arguments: Vec<String>,
    /// An expression of NUnit's own. Its adapter misreads a VSTest filter that has quotes or backslashes.
    pub nunit_where: Option<String>,
    /// Why more tests will run than the name says, if they will.
    pub note: Option<String>,
}

impl Selection {
    fn of(arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            arguments: arguments.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    fn with_count(self, matches: usize) -> Self {
        let note = (matches > 1).then(|| {
            format!("{matches} tests will run, since the runner knows them by the same name")
        });
        Self { note, ..self }
    }
}

/// What a search for a test's whole name has found.
enum Search {
    Found(Selection),
    Absent,
    /// The runner has no way to choose a test by its whole name.
    Impossible,
}

/// A test in a runner's list.
struct Listed {
    id: String,
    class: String,
    display_name: String,
}

/// Asks a runner about its tests.
pub struct Chooser<'a> {
    pub build: &'a Build,
    pub ask: Ask<'a>,
}

impl Chooser<'_> {
    /// Gives `None` if the name matches no test.
    pub fn choose(&self, name: &str) -> Result<Option<Selection>> {
        // A single word stays a part of a name, even where a runner shows some test as that word.
        let may_be_whole = name.contains(['.', '(']) || name.contains(char::is_whitespace);
        if !may_be_whole {
            return self.by_filter(name);
        }
        let search = self.by_whole_name(name)?;
        let method = name.split_once('(').map(|(method, _)| method.trim_end());
        let of_method = match (search, method) {
            (Search::Found(selection), _) => return Ok(Some(selection)),
            // This is asked second, since a name that a test has been given by hand may look like an expression.
            _ if is_expression(name) => return self.by_filter(name),
            (_, None) => return self.by_filter(name),
            (Search::Impossible, Some(method)) => self.by_filter(method)?,
            // A method whose rows cannot be listed is listed itself, as one test.
            (Search::Absent, Some(method)) => match self.by_whole_name(method)? {
                Search::Found(selection) => Some(selection),
                Search::Absent | Search::Impossible => None,
            },
        };
        Ok(of_method.map(|selection| Selection {
            note: Some(
                "all of the method's rows will run, since the runner does not list them singly"
                    .to_owned(),
            ),
            ..selection
        }))
    }

    /// The classes of all the tests. There are none if the runner is too old to list them.
    pub fn classes(&self) -> Result<Classes> {
        let mut classes = Classes::new();
        for test in self.list_with_ids()?.into_iter().flatten() {
            classes
                .entry(test.display_name)
                .or_default()
                .push(test.class);
        }
        Ok(classes)
    }

    fn by_whole_name(&self, name: &str) -> Result<Search> {
        let Build {
            runner, framework, ..
        } = *self.build;
        let has_ids = runner != Runner::VsTest && framework != Framework::NUnit;
        if has_ids && let Some(tests) = self.list_with_ids()? {
            let is_named = |test: &Listed| {
                test.display_name == name || qualified(&test.class, &test.display_name) == name
            };
            let named: Vec<_> = tests.into_iter().filter(is_named).collect();
            return Ok(match self.by_ids(&named) {
                Some(selection) => Search::Found(selection.with_count(named.len())),
                None => Search::Absent,
            });
        }
        let Some(filter) = whole_name_filter(framework, name) else {
            return Ok(Search::Impossible);
        };
        let selection = Selection::of(self.expression_arguments(&filter));
        let Some(listing) = self.list(&selection)? else {
            return Ok(Search::Absent);
        };
        if framework == Framework::NUnit {
            return Ok(Search::Found(Selection {
                nunit_where: Some(nunit_where(name)),
                ..Selection::default()
            }));
        }
        // VSTest indents each test, and its filters ignore letter case.
        let matches = listing.lines().filter(|line| line.starts_with("    "));
        Ok(Search::Found(selection.with_count(matches.count())))
    }

    /// Chooses by a filter expression, or by a part of a full name.
    fn by_filter(&self, filter: &str) -> Result<Option<Selection>> {
        // Before 4.0, xunit v3 has no filter expressions, so a plain name is given as a pattern.
        let is_plain_name = !filter.contains(['=', '~', '|', '&', '!']);
        let pattern = format!("*{filter}*");
        let selection = match (self.build.framework, self.build.runner) {
            (Framework::TUnit, _) => return self.by_filter_of_tunit(filter),
            (Framework::Xunit3, Runner::Platform) if is_plain_name => {
                Selection::of(["--filter-method", &pattern])
            }
            (Framework::Xunit3, _) if is_plain_name => Selection::of(["-method", &pattern]),
            _ => Selection::of(self.expression_arguments(filter)),
        };
        Ok(self.list(&selection)?.map(|_| selection))
    }

    /// TUnit's filters are paths, such as `/*/Shop/OrderTests/*`, and no path matches a part of a full name.
    fn by_filter_of_tunit(&self, filter: &str) -> Result<Option<Selection>> {
        if filter.starts_with('/') {
            let selection = Selection::of(["--treenode-filter", filter]);
            return Ok(self.list(&selection)?.map(|_| selection));
        }
        let mut tests = self.list_with_ids()?.context(
            "this version of TUnit cannot list its tests as data. Give a filter such as /*/*/OrderTests/*",
        )?;
        tests.retain(|test| qualified(&test.class, &test.display_name).contains(filter));
        Ok(self.by_ids(&tests))
    }

    /// The arguments that pass a filter expression of VSTest's.
    fn expression_arguments(&self, filter: &str) -> Vec<String> {
        match self.build.runner {
            Runner::VsTest => vec![format!("--TestCaseFilter:{filter}")],
            Runner::Platform => vec!["--filter".to_owned(), filter.to_owned()],
            Runner::Xunit => vec!["-filterVSTest".to_owned(), filter.to_owned()],
        }
    }

    fn by_ids(&self, tests: &[Listed]) -> Option<Selection> {
        let ids = tests.iter().map(|test| test.id.as_str());
        let arguments: Vec<_> = if self.build.runner == Runner::Xunit {
            let flags = ids.flat_map(|id| ["-id", id]);
            std::iter::once(LIST_ROWS).chain(flags).collect()
        } else {
            std::iter::once("--filter-uid").chain(ids).collect()
        };
        (!tests.is_empty()).then(|| Selection::of(arguments))
    }

    /// The runner's list of the tests that a selection's arguments choose, unless they choose none.
    fn list(&self, selection: &Selection) -> Result<Option<String>> {
        let flags: &[&str] = match self.build.runner {
            Runner::VsTest => &["--ListTests"],
            Runner::Platform => &["--list-tests"],
            Runner::Xunit => &["-list", "tests", "-noLogo"],
        };
        let own = selection.arguments.iter().map(String::as_str);
        let answer = (self.ask)(&self.build.command(flags.iter().copied().chain(own))?)?;
        let Answer { code, output, .. } = &answer;
        let lists_none = match self.build.runner {
            Runner::VsTest => {
                output.contains("No test matches") || output.contains("No test is available")
            }
            Runner::Platform => *code == Some(NO_TESTS_CODE),
            Runner::Xunit => *code == Some(0) && output.replace("\u{1b}[0m", "").trim().is_empty(),
        };
        if lists_none {
            return Ok(None);
        }
        answer.listing().map(Some)
    }

    /// All the tests, unless the runner is too old to list them as JSON.
    fn list_with_ids(&self) -> Result<Option<Vec<Listed>>> {
        let is_xunit = self.build.runner == Runner::Xunit;
        let flags: &[&str] = if is_xunit {
            &[LIST_ROWS, "-list", "full/json", "-noColor"]
        } else {
            &["--list-tests", "json"]
        };
        let answer = (self.ask)(&self.build.command(flags)?)?;
        match answer.code {
            Some(BAD_OPTION_CODE) if !is_xunit => return Ok(None),
            Some(NO_TESTS_CODE) if !is_xunit => return Ok(Some(Vec::new())),
            _ => {}
        }
        let listing = answer.listing()?;
        let tests = if is_xunit {
            read_xunit_list(&listing)
        } else {
            read_platform_list(&listing)
        };
        tests
            .map(Some)
            .context("the runner's list of its tests cannot be read")
    }
}

impl Answer {
    fn listing(self) -> Result<String> {
        if self.code != Some(0) {
            bail!("its tests cannot be listed:\n{}", self.errors);
        }
        Ok(self.output)
    }
}

/// The JSON values that begin a line of the output. The tests' own code may have written other lines.
fn values_in(output: &str) -> impl Iterator<Item = Value> {
    let starts = output.match_indices(['{', '[']).map(|(start, _)| start);
    starts
        .filter(|&start| start == 0 || output[..start].ends_with('\n'))
        .filter_map(|start| {
            let values = serde_json::Deserializer::from_str(&output[start..]);
            values.into_iter().next()?.ok()
        })
}

fn text_of(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn read_xunit_list(output: &str) -> Option<Vec<Listed>> {
    let read = |test: &Value| {
        Some(Listed {
            id: text_of(&test["ID"])?,
            class: text_of(&test["Class"]).unwrap_or_default(),
            display_name: text_of(&test["DisplayName"])?,
        })
    };
    values_in(output).find_map(|list| list.as_array()?.iter().map(read).collect())
}

fn read_platform_list(output: &str) -> Option<Vec<Listed>> {
    let read = |test: &Value| {
        let part = |name| text_of(&test["type"][name]).unwrap_or_default();
        let class = format!("{}.{}", part("namespace"), part("typeName"));
        Some(Listed {
            id: text_of(&test["uid"])?,
            class: class.trim_matches('.').to_owned(),
            display_name: text_of(&test["displayName"])?,
        })
    };
    values_in(output).find_map(|list| list["tests"].as_array()?.iter().map(read).collect())
}

/// Whether a text is a filter expression. A test's name has its operators only among its arguments.
fn is_expression(text: &str) -> bool {
    const START: &str = r"^\s*[(/]|^[\w.\s|&]*(!?=|!?~|\\\()|^[\w.\s]*[|&]";
    Regex::new(START).is_ok_and(|start| start.is_match(text))
}

/// A VSTest filter for the tests that have this name, with or without their class before it.
fn whole_name_filter(framework: Framework, name: &str) -> Option<String> {
    let (display_name, class_test) = match framework {
        Framework::NUnit => {
            return Some(format!("FullyQualifiedName={0}|Name={0}", escaped(name)));
        }
        Framework::Xunit2 => ("DisplayName", "FullyQualifiedName~"),
        Framework::MsTest => ("Name", "ClassName="),
        Framework::Xunit3 | Framework::TUnit | Framework::Other => return None,
    };
    let listed_name = match framework {
        // xunit's adapter lists these characters as escapes, but reports them as they are.
        Framework::Xunit2 => name
            .replace('\t', r"\t")
            .replace('\n', r"\n")
            .replace('\r', r"\r"),
        _ => name.to_owned(),
    };
    let name = listed_name.as_str();
    let mut choices = vec![format!("{display_name}={}", escaped(name))];
    let before_arguments = name.split(['(', ' ']).next().unwrap_or_default();
    for (dot, _) in before_arguments.match_indices('.') {
        let (class, rest) = (escaped(&name[..dot]), escaped(&name[dot + 1..]));
        if !class.is_empty() && !rest.is_empty() {
            choices.push(format!("({class_test}{class}&{display_name}={rest})"));
        }
    }
    Some(choices.join("|"))
}

/// An expression of NUnit's for the tests that have this name. It is a pattern, since NUnit loses a tab in a plain name.
fn nunit_where(name: &str) -> String {
    let mut pattern = String::new();
    for character in name.chars() {
        if character.is_ascii() && !character.is_ascii_alphanumeric() {
            pattern.push_str(&format!(r"\\x{:02X}", u32::from(character)));
        } else {
            pattern.push(character);
        }
    }
    format!("test =~ '^{pattern}$' || name =~ '^{pattern}$'")
}

/// A value for a VSTest filter.
fn escaped(value: &str) -> String {
    let mut escaped = String::new();
    for character in value.chars() {
        if r"\()&|=!~".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_among_arguments_make_no_expression() {
        for name in [r#"T.Row(s: "a|b=c")"#, r#"Row ("\(")"#, "T.Fails"] {
            assert!(!is_expression(name), "{name}");
        }
        for filter in ["Name~A.B", "A.B | C", "(A.B)", "Category != x", r"A\(1\)"] {
            assert!(is_expression(filter), "{filter}");
        }
    }
}
