//! Reports the arguments that are named like a secret, and that clients copy into an HTTP header.

use indoc::indoc;

use crate::discovery::check::checker::Checker;
use crate::discovery::check::prose::{has_any, identifier_words, lower_words};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::{InputFault, description_of};
use crate::discovery::check::sources::TOOLS_SPECIFICATION;
use crate::discovery::model::{Level, types_of};

pub const RULE: Rule = Rule {
    name: "secret-in-header",
    code: "MCPD1074",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[TOOLS_SPECIFICATION],
    reason: "A client copies an argument with `x-mcp-header` into an HTTP header, which proxies and \
        gateways see and often log.",
    failing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("The key."), McpHeader("Key")] string apiKey) => "Milk";
    "#},
    passing: indoc! {r#"
        [McpServerTool, Description("Finds a note.")]
        public static string Find([Description("The region."), McpHeader("Region")] string region) => "Milk";
    "#},
    fix: "Take `[McpHeader]` off the parameter.",
    run: Runs::OnServer(run),
};

const FAULT: InputFault = InputFault {
    predicate: "has clients copy {}, which looks like a secret, into an HTTP header",
    nested_fix: "Take `x-mcp-header` out of the member's schema.",
    schema_fix: "Take `x-mcp-header` out of the argument's schema.",
};

/// A name that ends in one of these words is a secret's.
const SECRET_WORDS: [&str; 13] = [
    "accesstoken",
    "apikey",
    "authorization",
    "bearer",
    "credential",
    "credentials",
    "jwt",
    "passphrase",
    "passwd",
    "password",
    "pwd",
    "secret",
    "ssn",
];

/// Before `key`, these words make it a secret.
const SECRET_KEYS: [&str; 9] = [
    "access",
    "account",
    "api",
    "auth",
    "encryption",
    "private",
    "secret",
    "signing",
    "subscription",
];

/// In a name or a description, these words show that a token is a position or a symbol.
const HARMLESS_TOKENS: [&str; 17] = [
    "cancellation",
    "change",
    "concurrency",
    "continuation",
    "correlation",
    "cursor",
    "delta",
    "idempotency",
    "next",
    "page",
    "pagination",
    "paging",
    "progress",
    "routing",
    "symbol",
    "sync",
    "ticker",
];

fn run(checker: &mut Checker<'_>) {
    FAULT.report_known(checker, |label, schema| {
        let Some(header) = schema["x-mcp-header"].as_str() else {
            return false;
        };
        let description = lower_words(description_of(schema).unwrap_or_default());
        let name = label.rsplit('.').next().unwrap_or(label);
        let is_named_as_secret = [name, header]
            .iter()
            .any(|name| is_secret(name, &description));
        types_of(schema).contains(&"string")
            && schema.get("enum").is_none()
            && (schema["format"] == "password" || is_named_as_secret)
    });
}

/// Whether an identifier names a secret itself, and not that secret's name, kind or count.
fn is_secret(identifier: &str, description: &[String]) -> bool {
    let name = identifier_words(identifier);
    let Some((last, earlier)) = name.split_last() else {
        return false;
    };
    match last.as_str() {
        "key" => has_any(earlier, &SECRET_KEYS),
        "token" => !has_any(earlier, &HARMLESS_TOKENS) && !has_any(description, &HARMLESS_TOKENS),
        "string" => has_any(earlier, &["connection"]),
        // A vault's tool takes the name of the secret that it is to read.
        "secret" | "credential" if has_any(description, &["name", "id"]) => false,
        word => SECRET_WORDS.contains(&word),
    }
}
