//! Reports the `x-mcp-header` keywords for which a client must drop the tool.

use std::ptr;

use foldhash::HashSet;
use indoc::indoc;
use serde_json::Value;

use crate::discovery::check::certainty::Certainty;
use crate::discovery::check::checker::Checker;
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::schemas::{known_schemas, parameter_of};
use crate::discovery::check::sources::TOOLS_SPECIFICATION;
use crate::discovery::model::{Key, Level, schema_properties, types_of};

pub const RULE: Rule = Rule {
    name: "invalid-header",
    code: "MCPD1075",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[TOOLS_SPECIFICATION],
    reason: "A header's name must be an HTTP token that is unique in any letter case. It must be on a \
        string, an integer or a boolean that only `properties` lead to. Otherwise a client over \
        HTTP must drop the tool.",
    failing: indoc! {r#"
        {"tools": [{
          "name": "find",
          "description": "Finds a note.",
          "inputSchema": {"type": "object", "properties": {
            "region": {"type": "string", "description": "The region.", "x-mcp-header": "My Region"}
          }}
        }]}
    "#},
    passing: indoc! {r#"
        {"tools": [{
          "name": "find",
          "description": "Finds a note.",
          "inputSchema": {"type": "object", "properties": {
            "region": {"type": "string", "description": "The region.", "x-mcp-header": "My-Region"}
          }}
        }]}
    "#},
    fix: "Correct the header, or take `x-mcp-header` out of the schema.",
    run: Runs::OnServer(run),
};

const KEYWORD: &str = "x-mcp-header";

/// The characters besides letters and digits that the name of an HTTP header may have.
const TOKEN_PUNCTUATION: &[u8] = b"!#$%&'*+-.^_`|~";

/// What is wrong with a header.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Unreachable,
    Name,
    Repeated,
    Type,
}

impl Fault {
    const ALL: [Self; 4] = [Self::Unreachable, Self::Name, Self::Repeated, Self::Type];

    fn predicate(self) -> &'static str {
        match self {
            Self::Unreachable => "has an x-mcp-header at {}, to which not only `properties` lead",
            Self::Name => "has an x-mcp-header for {} that is no name of an HTTP header",
            Self::Repeated => "has an x-mcp-header for {} that another argument has too",
            Self::Type => "has an x-mcp-header on {}, which is no string, integer or boolean",
        }
    }

    fn fix(self) -> &'static str {
        match self {
            Self::Unreachable => {
                "Put the header on a property that lies under no array, `$ref`, branch or condition."
            }
            Self::Name => "Name the header with ASCII letters, digits and `-`.",
            Self::Repeated => "Give each header a name that differs in more than its letter case.",
            Self::Type => {
                "Make the argument a string, an integer or a boolean, or take the header off it."
            }
        }
    }
}

fn run(checker: &mut Checker<'_>) {
    let certainty = Certainty::of(checker);
    for tool in checker.tools() {
        let mut schemas = known_schemas(&certainty, tool, Key::InputSchema);
        schemas.retain(|(_, schema)| schema.get(KEYWORD).is_some());
        if schemas.is_empty() {
            continue;
        }
        let reachable = reachable_properties(&tool.wire[Key::InputSchema]);
        let mut names = HashSet::default();
        let mut found = Vec::new();
        for (label, schema) in schemas {
            let fault = if reachable.contains(&ptr::from_ref(schema)) {
                fault_of(schema, &mut names)
            } else {
                Some(Fault::Unreachable)
            };
            let label = if label.is_empty() {
                Key::InputSchema.name().to_owned()
            } else {
                label
            };
            found.extend(fault.map(|fault| (fault, label)));
        }
        for fault in Fault::ALL {
            let alike = found.iter().filter(|(own, _)| *own == fault);
            let labels: Vec<_> = alike.map(|(_, label)| label.clone()).collect();
            if let Some(first) = labels.first() {
                let part = parameter_of(tool, first);
                checker
                    .report_places(tool, labels, fault.predicate())
                    .at(part)
                    .with_fix(fault.fix());
            }
        }
    }
}

/// The addresses of the schemas to which a chain of `properties` leads.
fn reachable_properties(root: &Value) -> HashSet<*const Value> {
    let mut reachable = HashSet::default();
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        for property in schema_properties(schema) {
            reachable.insert(ptr::from_ref(property.schema));
            pending.push(property.schema);
        }
    }
    reachable
}

/// What is wrong with the header of a reachable property. Adds its name, in lower case, to the `earlier` names.
fn fault_of(schema: &Value, earlier: &mut HashSet<String>) -> Option<Fault> {
    let name = schema[KEYWORD].as_str().unwrap_or_default();
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || TOKEN_PUNCTUATION.contains(&byte);
    // A schema without `type` may restrict its values in another way.
    let types = types_of(schema);
    let is_primitive = |name: &&str| matches!(*name, "string" | "integer" | "boolean" | "null");
    if name.is_empty() || !name.bytes().all(is_allowed) {
        Some(Fault::Name)
    } else if !earlier.insert(name.to_ascii_lowercase()) {
        Some(Fault::Repeated)
    } else if types == ["null"] || !types.iter().all(is_primitive) {
        Some(Fault::Type)
    } else {
        None
    }
}
