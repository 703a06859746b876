//! Reports the tools that send a request whose HTTP method the caller chooses, among both safe and unsafe ones.

use indoc::indoc;
use serde_json::Value;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::{CheckedItem, Checker};
use crate::discovery::check::prose::{has_any, identifier_words, lower_words, sentences, words};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::{InputFault, description_of, is_free_string, known_schemas};
use crate::discovery::check::sources::ANTHROPIC_REVIEW_CRITERIA;
use crate::discovery::model::{Hint, Key, Level};

pub const RULE: Rule = Rule {
    name: "mixed-http-methods",
    code: "MCPD1080",
    applies: Applies::ToClients(&["anthropic-directory"]),
    recommended: Level::Error,
    is_new: true,
    sources: &[ANTHROPIC_REVIEW_CRITERIA],
    reason: "Anthropic's directory rejects a tool that takes both safe HTTP methods, such as GET, and \
        unsafe ones, such as POST.",
    failing: indoc! {r#"
        [McpServerTool(Title = "Call the API", Destructive = true), Description("Sends a request to the Notes API.")]
        public static string ApiRequest(
            [Description("The HTTP method."), AllowedValues("GET", "POST")] string method,
            [Description("The path.")] string path) => "Done";
    "#},
    passing: indoc! {r#"
        [McpServerTool(Title = "Call the API", Destructive = true), Description("Sends a request to the Notes API.")]
        public static string ApiRequest(
            [Description("The HTTP method."), AllowedValues("POST", "PUT")] string method,
            [Description("The path.")] string path) => "Done";
    "#},
    fix: "Split the tool into one that only reads and one or more that write.",
    run: Runs::OnServer(run),
};

const FAULT: InputFault = InputFault {
    predicate: "both reads and writes by the HTTP method in {}, which Anthropic's directory rejects",
    nested_fix: RULE.fix,
    schema_fix: RULE.fix,
};

const SAFE_METHODS: [&str; 3] = ["get", "head", "options"];
const UNSAFE_METHODS: [&str; 4] = ["post", "put", "patch", "delete"];

/// A tool whose name or description starts with one of these verbs sends the request, and does not just describe it.
const SENDING_VERBS: [&str; 10] = [
    "call", "execute", "fetch", "forward", "invoke", "issue", "make", "perform", "request", "send",
];

/// A tool whose name ends in one of these nouns, as in `api_request`, sends the request too.
const SENDING_NOUNS: [&str; 2] = ["request", "call"];

/// In a tool's name, these verbs say that the request is only stored or described.
const DESCRIBING_VERBS: [&str; 14] = [
    "add", "build", "create", "describe", "find", "generate", "get", "log", "mock", "record",
    "save", "sign", "update", "validate",
];

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for tool in checker.tools() {
        if tool.wire.hint(Hint::ReadOnly) == Some(true) || !sends_request(tool) {
            continue;
        }
        let labels = known_schemas(&certainty, tool, Key::InputSchema)
            .into_iter()
            .filter(|(label, schema)| takes_both_kinds(label, schema))
            .map(|(label, _)| label);
        FAULT.report(checker, tool, labels.collect());
    }
}

fn sends_request(tool: CheckedItem<'_>) -> bool {
    let name = identifier_words(tool.key());
    let description = tool.wire.text(Key::Description).unwrap_or_default();
    let opening = words(description, &[])
        .next()
        .map(|word| word.text.to_lowercase());
    let is_sending = |verb: &String| {
        let stems = [
            Some(verb.as_str()),
            verb.strip_suffix('s'),
            verb.strip_suffix("es"),
        ];
        stems
            .into_iter()
            .flatten()
            .any(|stem| SENDING_VERBS.contains(&stem))
    };
    let is_named_as_request = name
        .last()
        .is_some_and(|last| SENDING_NOUNS.contains(&last.as_str()));
    !has_any(&name, &DESCRIBING_VERBS)
        && (is_named_as_request || name.first().into_iter().chain(&opening).any(is_sending))
}

/// Whether an input is an HTTP method, whose enum or else whose description has a safe and an unsafe one.
fn takes_both_kinds(label: &str, schema: &Value) -> bool {
    let name = identifier_words(label);
    if !name
        .last()
        .is_some_and(|last| last == "method" || last == "verb")
    {
        return false;
    }
    let methods: Vec<_> = match schema["enum"].as_array() {
        Some(values) => values
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_lowercase)
            .collect(),
        None if is_free_string(schema) => {
            methods_in_prose(description_of(schema).unwrap_or_default())
        }
        None => return false,
    };
    has_any(&methods, &SAFE_METHODS) && has_any(&methods, &UNSAFE_METHODS)
}

/// The words in capitals of a description, in lower case. The sentences that refuse something are left out.
fn methods_in_prose(description: &str) -> Vec<String> {
    const REFUSING: [&str; 8] = [
        "not", "no", "never", "only", "instead", "use", "rejected", "refused",
    ];
    sentences(description)
        .filter(|sentence| !has_any(&lower_words(sentence), &REFUSING))
        .flat_map(|sentence| words(sentence, &[]))
        .filter(|word| word.text.bytes().all(|byte| byte.is_ascii_uppercase()))
        .map(|word| word.text.to_lowercase())
        .collect()
}
