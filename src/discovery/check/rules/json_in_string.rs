//! Reports the strings whose description asks for JSON.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::prose::{has_any, identifier_words, lower_words, sentences};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::InputFault;
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "json-in-string",
    code: "MCPD1047",
    applies: Applies::OnRequest,
    recommended: Level::Off,
    is_new: false,
    sources: &[],
    reason: "A string that must hold JSON has no schema, and models get its escaping wrong.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("A JSON array of tags.")] string tags) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("Tags.")] string[] tags) => "Milk";
    "#},
    fix: "Declare a class or record, and take that.",
    run: Runs::OnServer(run),
};

const FAULT: InputFault = InputFault {
    predicate: "takes JSON inside the string {}",
    nested_fix: "Declare the member as a class, a record or a collection.",
    schema_fix: "Give the argument the type `object` or `array`, with a schema of its content.",
};

/// How often the word `JSON` is looked at in one sentence.
const MAX_MENTIONS: usize = 8;

/// After `JSON`, these words say that the text holds a document.
const DOCUMENT_WORDS: [&str; 7] = [
    "array",
    "object",
    "encoded",
    "serialized",
    "content",
    "document",
    "payload",
];

/// Just before `JSON`, these words say that the document is refused or returned.
const ELSEWHERE_WORDS: [&str; 6] = ["not", "no", "never", "than", "returns", "returned"];

/// These words may lead to a document that exists already, as in `a key in the JSON object`.
const PREPOSITIONS: [&str; 7] = ["from", "in", "inside", "into", "of", "to", "within"];

/// Before `as JSON`, these words say that the phrase is about a result.
const OUTPUT_WORDS: [&str; 14] = [
    "return", "returns", "returned", "output", "outputs", "export", "exported", "exports", "print",
    "save", "saved", "result", "results", "response",
];

/// An argument of which one of these words is said only tells where a document is.
const LOCATION_WORDS: [&str; 5] = ["file", "path", "url", "uri", "endpoint"];

/// These words lead from a container to what it holds.
const HOLDING_WORDS: [&str; 8] = [
    "containing",
    "contains",
    "holding",
    "holds",
    "with",
    "of",
    "representing",
    "describing",
];

/// These words name a value that has parts.
const STRUCTURE_WORDS: [&str; 19] = [
    "array",
    "body",
    "config",
    "configuration",
    "criteria",
    "data",
    "definition",
    "dictionary",
    "document",
    "filter",
    "json",
    "list",
    "map",
    "metadata",
    "object",
    "payload",
    "schema",
    "serialized",
    "spec",
];

/// These words set a `JSON string` against another JSON type.
const TYPE_WORDS: [&str; 9] = [
    "number",
    "integer",
    "numeric",
    "digits",
    "boolean",
    "precision",
    "quotes",
    "quoted",
    "literal",
];

/// These words name a single value, for which `JSON string` is only the type.
const SCALAR_WORDS: [&str; 28] = [
    "amount",
    "code",
    "count",
    "cursor",
    "date",
    "day",
    "decimal",
    "email",
    "guid",
    "hash",
    "id",
    "identifier",
    "key",
    "name",
    "path",
    "phone",
    "price",
    "sku",
    "status",
    "text",
    "time",
    "timestamp",
    "title",
    "token",
    "url",
    "uuid",
    "version",
    "year",
];

/// Just before `JSON string`, these words state the argument's type.
const TYPING_WORDS: [&str; 4] = ["be", "is", "always", "plain"];

fn run(checker: &mut Checker<'_>) {
    FAULT.report_free_strings(checker, asks_for_json);
}

/// Whether the description of the input of this label asks for a JSON document.
fn asks_for_json(label: &str, description: &str) -> bool {
    let name = label.rsplit('.').next().unwrap_or(label);
    sentences(description).any(|sentence| {
        let sentence = lower_words(sentence);
        let mentions = (0..sentence.len()).filter(|index| sentence[*index] == "json");
        mentions.take(MAX_MENTIONS).any(|index| {
            let mention = Mention {
                before: without_article(&sentence[..index]),
                after: &sentence[index + 1..],
                is_definite: has_any(last_word(&sentence[..index]), &["the"]),
            };
            mention.asks_for_json(name, description)
        })
    })
}

/// The word `JSON` in a sentence, with the words on each side of it.
struct Mention<'a> {
    /// The words before it, less its article.
    before: &'a [String],
    after: &'a [String],
    /// Whether the article `the` stands before the word.
    is_definite: bool,
}

impl Mention<'_> {
    fn asks_for_json(&self, name: &str, description: &str) -> bool {
        if self.is_about_something_else() {
            return false;
        }
        let follows_as = self.before.last().is_some_and(|word| word == "as");
        match self.after.first().map(String::as_str) {
            Some("string") => self.string_has_parts(name, description),
            Some(word) if DOCUMENT_WORDS.contains(&word) => true,
            Some("file" | "number" | "numbers" | "strings" | "boolean" | "path" | "pointer") => {
                false
            }
            _ => follows_as && !has_any(self.before, &OUTPUT_WORDS),
        }
    }

    /// Whether the JSON is refused, or is somewhere else than in the argument.
    fn is_about_something_else(&self) -> bool {
        let (earlier, last) = self.before.split_at(self.before.len().saturating_sub(1));
        let is_negated = matches!(self.before, [.., first, second]
            if matches!((first.as_str(), second.as_str()), ("not" | "than" | "returned", "as") | ("instead", "of")));
        let is_in_a_file = has_any(last, &HOLDING_WORDS) && has_any(earlier, &LOCATION_WORDS);
        let exists_already =
            has_any(last, &PREPOSITIONS) && (self.is_definite || has_any(earlier, &LOCATION_WORDS));
        has_any(last, &ELSEWHERE_WORDS) || is_negated || is_in_a_file || exists_already
    }

    /// Whether a `JSON string` holds a document. For a single value, the phrase only names the JSON type.
    fn string_has_parts(&self, name: &str, description: &str) -> bool {
        let has_example = [
            "{\"", "{ \"", "{'", "{\\\"", "[\"", "[{", "{}", "[]", "'[", "\"[", "'{",
        ]
        .iter()
        .any(|start| description.contains(start));
        if has_example {
            return true;
        }
        if has_any(self.before, &TYPE_WORDS) || has_any(self.after, &TYPE_WORDS) {
            return false;
        }
        let name = identifier_words(name);
        let next = self.after.get(1..2).unwrap_or_default();
        let subject = last_word(
            self.before
                .strip_suffix(&["as".to_owned()])
                .unwrap_or(self.before),
        );
        let nouns = [subject, last_word(&name)].concat();
        if has_any(&nouns, &STRUCTURE_WORDS) || has_any(next, &["array"]) {
            return true;
        }
        // An example of a document has been looked for above, so this one is of a single value.
        let has_plain_example = ["e.g. '", "e.g. \"", "such as '", "such as \""]
            .iter()
            .any(|start| description.contains(start));
        let states_type = has_any(subject, &TYPING_WORDS) && !has_any(next, &HOLDING_WORDS);
        !(has_any(&nouns, &SCALAR_WORDS) || has_plain_example || states_type)
    }
}

/// The last of some words, if there is one.
fn last_word(words: &[String]) -> &[String] {
    &words[words.len().saturating_sub(1)..]
}

fn without_article(before: &[String]) -> &[String] {
    match before {
        [rest @ .., last] if matches!(last.as_str(), "a" | "an" | "the") => rest,
        _ => before,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_for_json_are_found() {
        for (name, description) in [
            ("names", "A JSON array of names"),
            ("paths", "File paths as a JSON array"),
            ("select", "The fields to return, as a JSON array."),
            ("tags", "Optional. JSON-encoded tags."),
            ("order", "The order, as JSON"),
            ("filters", "The filters as a JSON string"),
            ("input", "The configuration as a JSON string."),
            ("input", "JSON string containing the order"),
            ("order", "The order as a JSON string"),
            ("luggage", "What the guest brings, as JSON string"),
            ("ids", "The ids as a JSON string"),
            ("tags", "Pass the tags in a JSON array."),
            ("order", "The order, serialized to a JSON string"),
            ("pipeline", "The pipeline definition JSON content"),
            ("inputJson", "A JSON string."),
            ("input", r#"A JSON string, e.g. {"count": 1}"#),
            ("order.lines", "The lines as a JSON string"),
        ] {
            assert!(asks_for_json(name, description), "{description}");
        }
    }

    #[test]
    fn other_mentions_of_json_are_left_alone() {
        for (name, description) in [
            ("id", "The id as a JSON string, such as '12', not a number."),
            ("id", "The order's id. Pass it as a JSON string."),
            ("colour", "Must be a JSON string."),
            ("total", "The amount as a JSON string"),
            ("size", "The size as a JSON string, e.g. '10'"),
            (
                "cents",
                "The amount as a JSON string, to keep its precision",
            ),
            ("date", "The day as a JSON string, such as \"2026-01-31\"."),
            ("path", "The path of a JSON file"),
            ("path", "The path of a file containing a JSON array"),
            ("path", "Where to store it as a JSON file"),
            ("tags", "Separated by commas, not a JSON array."),
            ("tags", "Plain text instead of a JSON object."),
            ("tags", "Pass it as text, not as JSON."),
            ("key", "The name of a property in the JSON object"),
            (
                "build",
                "The build's ID as a JSON string (for example, '14') or its URL",
            ),
            ("ids", "The ids as JSON strings"),
            ("source", "The path to a JSON document"),
            ("format", "Set it to get the result as JSON."),
            ("query", "What to find. Returns a JSON array."),
        ] {
            assert!(!asks_for_json(name, description), "{description}");
        }
    }
}
