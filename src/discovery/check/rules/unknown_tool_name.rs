//! Reports the descriptions and instructions that spell a tool's name otherwise than the wire does.

use foldhash::{HashMap, HashSet};
use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule};
use crate::discovery::check::schemas::{description_of, schemas_of};
use crate::discovery::model::{Item, Key, Level, outline, schema_properties};

pub const RULE: Rule = Rule {
    name: "unknown-tool-name",
    code: "MCPD1006",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: false,
    sources: &[],
    reason: "A description or the server's instructions name a tool as it is spelled in C#, or \
        as it once was. The model sees only the name on the wire, and may call one that does \
        not exist.",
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
    fix: "Write the name that is on the wire.",
    run,
};

fn run(checker: &mut Checker<'_>) {
    let names = KnownNames::of(checker);
    for item in checker.items() {
        let words = descriptions(item.wire).flat_map(|text| names.misspellings(text, item.key()));
        checker.report_places(item, words, "says {}");
    }
    let words = names.misspellings(checker.instructions(), "");
    checker.report_instructions(words, "the instructions say {}");
}

/// Every description in an item: its own, those in its schemas, and those of a prompt's arguments.
fn descriptions(item: &Item) -> impl Iterator<Item = &str> {
    let own = item.text(Key::Description);
    let in_schemas = schemas_of(item)
        .flat_map(outline)
        .filter_map(|(_, schema)| description_of(schema));
    let of_arguments = item.arguments().filter_map(|argument| argument.description);
    own.into_iter().chain(in_schemas).chain(of_arguments)
}

/// The names of one server, against which the words of its texts are checked.
#[derive(Default)]
struct KnownNames<'a> {
    /// The names of all items and of all properties in their schemas.
    on_wire: HashSet<&'a str>,
    /// Each tool's name on the wire, by the [`normalized`] names of the tool and of its method.
    /// A spelling that fits two tools names neither, and has `None`.
    tools: HashMap<String, Option<&'a str>>,
}

impl<'a> KnownNames<'a> {
    fn of(checker: &Checker<'a>) -> Self {
        let mut names = Self::default();
        for item in checker.items() {
            names.on_wire.extend(item.wire.text(Key::Name));
            for (_, schema) in schemas_of(item.wire).flat_map(outline) {
                let properties = schema_properties(schema);
                names.on_wire.extend(properties.map(|each| each.name));
            }
        }
        for tool in checker.tools() {
            if let Some(origin) = tool.origin
                && let Some(method) = origin.location.method.rsplit('.').next()
            {
                names.add_spelling(method, tool.key());
            }
            names.add_spelling(tool.key(), tool.key());
        }
        names
    }

    fn add_spelling(&mut self, spelling: &str, tool: &'a str) {
        let known = self.tools.entry(normalized(spelling)).or_insert(Some(tool));
        if *known != Some(tool) {
            *known = None;
        }
    }

    /// The words of a text that misspell the name of a tool other than `own_key`, each with the right name.
    fn misspellings(&self, text: &str, own_key: &str) -> Vec<String> {
        let is_separator = |each: char| !(each.is_alphanumeric() || each == '_' || each == '.');
        let mut misspellings = Vec::new();
        for word in text.split(is_separator) {
            let word = word.trim_end_matches('.');
            if !looks_like_identifier(word) || self.on_wire.contains(word) {
                continue;
            }
            if let Some(&Some(name)) = self.tools.get(&normalized(word))
                && name != own_key
            {
                // The message puts backticks around the whole text, and so around each of the two names.
                misspellings.push(format!("{word}` for `{name}"));
            }
        }
        misspellings
    }
}

/// A name's letters and digits in lower case, without the ending `Async`.
fn normalized(name: &str) -> String {
    let letters: String = name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect();
    match letters.strip_suffix("async") {
        Some(stem) => stem.to_owned(),
        None => letters,
    }
}

/// Whether a word is in camel case or snake case. One plain word is prose, and a word with a dot in it is another
/// API's member.
fn looks_like_identifier(word: &str) -> bool {
    let is_camel_case = word
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_snake_case = word.trim_matches('_').contains('_');
    (is_camel_case || is_snake_case) && !word.contains('.')
}
