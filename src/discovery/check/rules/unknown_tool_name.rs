//! Reports the descriptions and instructions that misspell a tool's name, or that name a tool which is not listed.

use foldhash::{HashMap, HashSet};
use indoc::indoc;

use crate::discovery::check::checker::{CheckedItem, Checker, Mark, Violation, quoted_list};
use crate::discovery::check::prose::{Word, words};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::texts::{Found, ShownText, descriptions};
use crate::discovery::check::tool_names::{
    WireNames, looks_like_identifier, normalized, simple_name,
};
use crate::discovery::model::{Key, Kind, Level, UnregisteredClass, schema_properties};
use crate::support::text::joined;

pub const RULE: Rule = Rule {
    name: "unknown-tool-name",
    code: "MCPD1006",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "A description or the server's instructions name a tool as it is spelled in C#, or \
        as it once was, or name a marked tool that nothing registers. The model sees only the \
        listed names, and may call one that does not exist.",
    failing: indoc! {r#"
        [McpServerTool, Description("Lists the ids.")]
        public static string[] ListNotes() => [];

        [McpServerTool, Description("Finds a note. ListNotes gives the ids.")]
        public static string Find([Description("Its id.")] string id) => id;
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Lists the ids.")]
        public static string[] ListNotes() => [];

        [McpServerTool, Description("Finds a note. list_notes gives the ids.")]
        public static string Find([Description("Its id.")] string id) => id;
    "#},
    fix: "Write the name that is on the wire, or register the tool.",
    run: Runs::OnServer(run),
};

/// Before a name, these words show that a tool is meant.
const WORDS_BEFORE_A_TOOL: [&str; 7] = ["call", "calling", "invoke", "run", "use", "using", "tool"];

/// After a name, these words show that it belongs to something else than a tool.
const WORDS_AFTER_OTHER_NAMES: [&str; 9] = [
    "api",
    "endpoint",
    "event",
    "message",
    "object",
    "operation",
    "permission",
    "request",
    "response",
];

/// A tool with an argument of one of these names does several jobs, which are often named as tools once were.
const SELECTORS: [&str; 3] = ["action", "operation", "op"];

fn run(checker: &mut Checker<'_>) {
    let names = ToolNames::of(checker);
    for item in checker.items() {
        report_texts(checker, &names, Some(item), &descriptions(item));
    }
    report_texts(
        checker,
        &names,
        None,
        &[ShownText::new(checker.instructions())],
    );
}

/// Reports the wrong names in the texts of an item, or else in the instructions.
fn report_texts<'a>(
    checker: &mut Checker<'a>,
    names: &ToolNames<'a>,
    item: Option<CheckedItem<'a>>,
    texts: &[ShownText<'a>],
) {
    let own_key = item.map(CheckedItem::key);
    let (misspelled, marks) = search(texts, |text| names.misspellings(text, own_key));
    let misspelled = distinct(misspelled, item.is_none());
    if !misspelled.is_empty() {
        let pairs = misspelled
            .iter()
            .map(|(word, name)| format!("{word}` for `{name}"));
        // The list puts backticks around each pair, and so around each of its two names.
        let pairs = quoted_list(&pairs.collect::<Vec<_>>());
        let fix = match misspelled[..] {
            [(_, name)] => format!("Write `{name}`, the name that is on the wire."),
            _ => "Write the names that are on the wire.".to_owned(),
        };
        report(checker, item, &misspelled, marks, &pairs, fix);
    }

    let has_selector = item.is_some_and(|item| {
        schema_properties(&item.wire[Key::InputSchema]).any(|each| SELECTORS.contains(&each.name))
    });
    let (unlisted, marks) = search(texts, |text| names.unlisted_in(text, has_selector));
    let unlisted = distinct(unlisted, item.is_none());
    if !unlisted.is_empty() {
        let places: Vec<_> = unlisted
            .iter()
            .map(|(word, _)| (*word).to_owned())
            .collect();
        let what = if places.len() == 1 {
            "a tool that is"
        } else {
            "tools that are"
        };
        let phrase = format!("{}, {what} marked but not listed", quoted_list(&places));
        report(
            checker,
            item,
            &unlisted,
            marks,
            &phrase,
            registration_fix(&unlisted),
        );
    }
}

/// The words that `find` finds in some texts, and a mark for each.
fn search<'a, T>(
    texts: &[ShownText<'a>],
    find: impl Fn(&'a str) -> Vec<(&'a str, T)>,
) -> (Vec<(&'a str, T)>, Vec<Mark<'a>>) {
    let mut found = Vec::new();
    let mut marks = Vec::new();
    for shown in texts {
        for (word, meaning) in find(shown.text) {
            marks.push(shown.mark(Found::of_word(shown.text, word)));
            found.push((word, meaning));
        }
    }
    (found, marks)
}

/// Keeps each word's first mention. The words of the instructions are sorted too.
fn distinct<T>(mut found: Vec<(&str, T)>, sorts: bool) -> Vec<(&str, T)> {
    let mut seen = HashSet::default();
    found.retain(|(word, _)| seen.insert(*word));
    if sorts {
        found.sort_by_key(|(word, _)| *word);
    }
    found
}

/// Reports some words as the places of one finding.
fn report<'a, T>(
    checker: &mut Checker<'a>,
    item: Option<CheckedItem<'a>>,
    found: &[(&str, T)],
    marks: Vec<Mark<'a>>,
    phrase: &str,
    fix: String,
) {
    let (message, location) = match item {
        Some(item) => (format!("{} says {phrase}", item.title()), item.location()),
        None => (
            format!("the instructions say {phrase}"),
            checker.facts.instructions.as_ref(),
        ),
    };
    let violation = Violation {
        item: item.map(CheckedItem::key),
        places: found.iter().map(|(word, _)| (*word).to_owned()).collect(),
        message,
        location,
        marks,
        origin: item.and_then(|item| item.origin),
        ..Violation::default()
    };
    checker.report(violation).with_fix(fix);
}

fn registration_fix(found: &[(&str, UnlistedTool<'_>)]) -> String {
    let mut steps = Vec::new();
    for (word, tool) in found {
        let class = &tool.class.name;
        steps.push(if tool.class.lacks_mark {
            format!("mark `{class}` with `[McpServerToolType]`")
        } else {
            format!("register the tools of `{class}`")
        });
        if *word != tool.key {
            steps.push(format!("write `{}` for `{word}`", tool.key));
        }
    }
    let mut seen = HashSet::default();
    steps.retain(|step| seen.insert(step.clone()));
    format!(
        "Either {}, or take the mention out of the text.",
        joined(&steps, "and")
    )
}

/// A marked method that no registration finds.
#[derive(Clone, Copy)]
struct UnlistedTool<'a> {
    /// The name that the tool would have on the wire.
    key: &'a str,
    class: &'a UnregisteredClass,
}

/// The names of one server's tools, against which the words of its texts are checked.
struct ToolNames<'a> {
    wire: WireNames<'a>,
    /// Each tool's name on the wire, by the [`normalized`] names of the tool and of its method.
    /// A spelling that fits two tools names neither, and has `None`.
    listed: HashMap<String, Option<&'a str>>,
    /// The tools that are not listed, by the same two spellings.
    unlisted: HashMap<String, UnlistedTool<'a>>,
}

impl<'a> ToolNames<'a> {
    fn of(checker: &Checker<'a>) -> Self {
        let mut names = Self {
            wire: WireNames::of(checker),
            listed: HashMap::default(),
            unlisted: HashMap::default(),
        };
        for tool in checker.tools() {
            if let Some(origin) = tool.origin {
                names.add_spelling(simple_name(&origin.location.method), tool.key());
            }
            names.add_spelling(tool.key(), tool.key());
        }
        let classes = checker.facts.unregistered.iter();
        for class in classes.filter(|class| class.kind == Kind::Tool) {
            for (method, key) in class.methods.iter().zip(&class.keys) {
                for spelling in [key, simple_name(&method.method)] {
                    let tool = UnlistedTool { key, class };
                    names.unlisted.entry(normalized(spelling)).or_insert(tool);
                }
            }
        }
        // A word without ASCII letters or digits has the empty spelling, which names nothing.
        names.unlisted.remove("");
        names
    }

    fn add_spelling(&mut self, spelling: &str, tool: &'a str) {
        let known = self
            .listed
            .entry(normalized(spelling))
            .or_insert(Some(tool));
        if *known != Some(tool) {
            *known = None;
        }
    }

    /// The words of a text that misspell the name of a listed tool other than `own_key`, each with the right name.
    fn misspellings(&self, text: &'a str, own_key: Option<&str>) -> Vec<(&'a str, &'a str)> {
        let identifiers = words(text, &['.']).filter(|word| looks_like_identifier(word.text));
        let hyphenated = words(text, &['.', '-']).filter(|word| {
            let has_hyphens = word.text.contains('-') && !word.text.contains('.');
            has_hyphens && word.follows(&["call", "calling", "invoke"])
        });
        identifiers
            .chain(hyphenated)
            .filter(|word| {
                !self.wire.names.contains(word.text) && !self.names_something_else(*word)
            })
            .map(|word| word.text)
            .filter_map(|word| Some((word, (*self.listed.get(&normalized(word))?)?)))
            .filter(|(_, name)| Some(*name) != own_key)
            .collect()
    }

    /// Whether the text around a word shows that it names another API's operation, or one of several values.
    fn names_something_else(&self, word: Word<'_>) -> bool {
        let is_stranger = |neighbour: &str| {
            let spelling = normalized(neighbour);
            looks_like_identifier(neighbour)
                && !neighbour.contains('_')
                && !self.listed.contains_key(&spelling)
                && !self.unlisted.contains_key(&spelling)
        };
        word.is_qualified()
            || word.precedes(&WORDS_AFTER_OTHER_NAMES)
            || word.list_neighbours().any(is_stranger)
    }

    /// The words of a text that name a tool which is not listed.
    /// Beside a selector, a word may name a job of the tool itself, and counts only if it is called a tool.
    fn unlisted_in(&self, text: &'a str, has_selector: bool) -> Vec<(&'a str, UnlistedTool<'a>)> {
        if self.unlisted.is_empty() {
            return Vec::new();
        }
        let unlisted_tool = |word: Word<'a>| {
            let spelling = normalized(word.text);
            let tool = *self.unlisted.get(&spelling)?;
            let has_other_meaning = self.wire.has(word.text)
                || self.listed.contains_key(&spelling)
                || self.wire.names.contains(tool.key)
                || self.names_something_else(word);
            let is_meant = !has_other_meaning
                && is_written_as_tool(word, tool.key)
                && (!has_selector || word.precedes(&["tool"]) || word.follows(&["call", "tool"]));
            is_meant.then_some((word.text, tool))
        };
        words(text, &['.', '-']).filter_map(unlisted_tool).collect()
    }
}

/// Whether a word that is spelled like the tool `key` is clearly a name, and not prose or another API's member.
fn is_written_as_tool(word: Word<'_>, key: &str) -> bool {
    let is_introduced = word.follows(&WORDS_BEFORE_A_TOOL) || word.precedes(&["tool"]);
    if word.text.contains('.') {
        word.text == key
    } else if word.text.contains('-') {
        word.text == key && (word.is_quoted() || is_introduced)
    } else {
        looks_like_identifier(word.text) || (word.is_quoted() && is_introduced)
    }
}
