//! Reports the texts that tell the model to call a tool of which the server has no trace.

use foldhash::HashSet;
use indoc::indoc;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::{CheckedItem, Checker};
use crate::discovery::check::prose::{has_any, identifier_words, lower_words, sentences, words};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::texts::{Found, ShownText, descriptions, marks_in, places_of};
use crate::discovery::check::tool_names::{
    WireNames, looks_like_identifier, normalized, simple_name,
};
use crate::discovery::model::{Key, Level, List};

pub const RULE: Rule = Rule {
    name: "no-such-tool",
    code: "MCPD1100",
    applies: Applies::Always,
    recommended: Level::Note,
    is_new: true,
    sources: &[],
    reason: "A text tells the model to call a tool that is named like the server's own, and that does \
        not exist. It may have been renamed or removed. It may also be another server's, so this \
        is only a note.",
    failing: indoc! {r#"
        [McpServerTool, Description("Lists the ids.")]
        public static string[] ListNotes() => [];

        [McpServerTool, Description("Reads a note. Call the `get_notes` tool first.")]
        public static string ReadNote([Description("Its id.")] string id) => id;
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Lists the ids.")]
        public static string[] ListNotes() => [];

        [McpServerTool, Description("Reads a note. Call the `list_notes` tool first.")]
        public static string ReadNote([Description("Its id.")] string id) => id;
    "#},
    fix: "Name a tool that is listed, or say which other server has this one.",
    run: Runs::OnServer(run),
};

/// The verbs with which a text sends the model to a tool.
const VERBS: [&str; 5] = ["call", "calling", "invoke", "use", "using"];

/// In a sentence with one of these words, the tool may well be another's, or be said not to exist.
const HEDGES: [&str; 16] = [
    "another",
    "available",
    "built",
    "client",
    "external",
    "host",
    "installed",
    "longer",
    "mcp",
    "never",
    "not",
    "other",
    "own",
    "separate",
    "server",
    "your",
];

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    if !certainty.knows_all_of(List::Tools) || checker.contract.scenario.is_some() {
        return;
    }
    let vocabulary = Vocabulary::of(checker);
    let find = |text: &str| vocabulary.strangers_in(text);
    for item in checker
        .items()
        .filter(|item| certainty.knows(*item, Key::Description))
    {
        let marks = marks_in(&descriptions(item), find);
        let predicate = "sends the model to {}, but the server has no such tool";
        checker
            .report_places(item, places_of(&marks), predicate)
            .at_marks(marks);
    }
    if certainty.knows_instructions() {
        let marks = marks_in(&[ShownText::new(checker.instructions())], find);
        let message = "the instructions send the model to {}, but the server has no such tool";
        checker
            .report_instructions(places_of(&marks), message)
            .at_marks(marks);
    }
}

/// The words that a server has a use for.
struct Vocabulary<'a> {
    wire: WireNames<'a>,
    /// The [`normalized`] names of all marked tools and their methods, which `unknown-tool-name` looks after.
    spellings: HashSet<String>,
    /// What the listed tools are about: the last word of each name, in the singular.
    subjects: HashSet<String>,
}

impl<'a> Vocabulary<'a> {
    fn of(checker: &Checker<'a>) -> Self {
        let classes = &checker.facts.unregistered;
        let unlisted_keys = classes
            .iter()
            .flat_map(|class| &class.keys)
            .map(String::as_str);
        let unlisted_methods = classes.iter().flat_map(|class| &class.methods);
        let methods = checker
            .tools()
            .filter_map(CheckedItem::location)
            .chain(unlisted_methods);
        let keys = || checker.tools().map(CheckedItem::key);
        let spellings = keys()
            .chain(unlisted_keys)
            .chain(methods.map(|each| simple_name(&each.method)));
        Self {
            wire: WireNames::of(checker),
            spellings: spellings.map(normalized).collect(),
            subjects: keys().filter_map(subject_of).collect(),
        }
    }

    /// The names that a text calls tools, that are about one of the server's subjects, and that nothing has.
    fn strangers_in(&self, text: &str) -> Vec<Found> {
        let mut strangers = Vec::new();
        for sentence in sentences(text) {
            let mut names = called_tools(sentence);
            names.retain(|name| self.is_stranger(name));
            if !names.is_empty() && !has_any(&lower_words(sentence), &HEDGES) {
                strangers.extend(names.into_iter().map(|name| Found::of_word(text, name)));
            }
        }
        strangers
    }

    fn is_stranger(&self, name: &str) -> bool {
        // A client joins a server's name to a tool's with two underscores.
        !name.contains("__")
            && !self.wire.has(name)
            && !self.spellings.contains(&normalized(name))
            && subject_of(name).is_some_and(|subject| self.subjects.contains(&subject))
    }
}

/// The names in phrases such as ``use the `find_note` tool`` and `call find_note`.
fn called_tools(sentence: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut follows_verb_and_article = false;
    for word in words(sentence, &['.']) {
        let is_called_a_tool =
            word.precedes(&["tool"]) && (follows_verb_and_article || word.follows(&VERBS));
        let is_to_be_called = word.follows(&["call"]) && word.text.contains('_');
        if looks_like_identifier(word.text) && (is_called_a_tool || is_to_be_called) {
            names.push(word.text);
        }
        follows_verb_and_article = word.text == "the" && word.follows(&VERBS);
    }
    names
}

fn subject_of(name: &str) -> Option<String> {
    let last = identifier_words(name).pop()?;
    Some(last.strip_suffix('s').unwrap_or(&last).to_owned())
}
