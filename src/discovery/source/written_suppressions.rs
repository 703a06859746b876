//! Reads the suppressions that only the source has: `#pragma warning disable`, and `[SuppressMessage]`, which the
//! compiler leaves out of the assembly.

use std::rc::Rc;

use super::assembly::AssemblySource;
use super::file::{SourceFile, Spot};
use super::scope::{Scope, plain_name};
use super::suppression::{CODE_PREFIX, Suppression};
use crate::discovery::csharp::{Attribute, DeclarationKind, Tokens};

/// With this symbol the compiler keeps `[SuppressMessage]`, which is then read from the assembly.
const KEEPS_ATTRIBUTES: &str = "CODE_ANALYSIS";

impl AssemblySource {
    /// `is_server` says whether the assembly is the server's own.
    pub fn written_suppressions(&self, is_server: bool) -> Vec<Suppression> {
        let mut found = Vec::new();
        for file in self.files_that_mention(CODE_PREFIX) {
            let reader = Reader {
                file: &file,
                assembly: &self.module.name,
                is_server,
            };
            found.extend(reader.pragmas());
            found.extend(reader.attributes());
        }
        found
    }
}

struct Reader<'a> {
    file: &'a Rc<SourceFile>,
    assembly: &'a str,
    is_server: bool,
}

impl Reader<'_> {
    fn pragmas(&self) -> impl Iterator<Item = Suppression> {
        self.file
            .code
            .disabled_warnings
            .iter()
            .filter_map(|warning| {
                Some(Suppression {
                    spot: Some(Spot {
                        file: self.file.clone(),
                        bytes: warning.written_at.clone(),
                    }),
                    region: Some(warning.region.clone()),
                    ..Suppression::of(&warning.code, self.assembly)?
                })
            })
    }

    fn attributes(&self) -> Vec<Suppression> {
        let tokens = &self.file.code.tokens;
        let names = tokens.all().filter(|index| {
            tokens
                .name(*index)
                .is_some_and(|name| name.contains("SuppressMessage"))
        });
        let mut lists: Vec<_> = names.filter_map(|index| tokens.parent(index)).collect();
        lists.retain(|bracket| tokens.is(*bracket, b'['));
        lists.dedup();

        let mut found = Vec::new();
        for list in lists {
            for attribute in tokens.attributes(list) {
                let is_conditional = attribute.is_named(tokens, "SuppressMessage");
                let is_left_out = is_conditional && !self.file.code.defines(KEEPS_ATTRIBUTES);
                // The assembly has its own attributes too, but only the source tells where they stand.
                let is_global = tokens.opens_global_attributes(list)
                    && (is_conditional
                        || attribute.is_named(tokens, "UnconditionalSuppressMessage"));
                if is_left_out || is_global {
                    found.extend(self.attribute(&attribute, list));
                }
            }
        }
        found
    }

    /// The suppression of an attribute in the list that opens at `list`.
    fn attribute(&self, attribute: &Attribute, list: usize) -> Option<Suppression> {
        let code = &self.file.code;
        let tokens = &code.tokens;
        let check_id = attribute
            .named_argument(tokens, "checkId")
            .or_else(|| attribute.arguments.get(1).cloned())?;
        let mut suppression =
            Suppression::of(tokens.string_value(check_id.clone())?, self.assembly)?;
        suppression.spot = Spot::of_tokens(self.file, check_id);
        if tokens.opens_global_attributes(list) {
            let scope = named_text(tokens, attribute, "Scope")?;
            let target = named_text(tokens, attribute, "Target")?;
            suppression.cover_target(scope, target, self.is_server);
            return Some(suppression);
        }
        let Some(owner) = code.owner_of_attributes(list) else {
            suppression.region = tokens.bytes(tokens.attributed_from(list));
            return Some(suppression);
        };
        suppression.region = tokens.bytes(owner.declaration.whole.clone());
        if owner.declaration.kind == DeclarationKind::Type || owner.declaration.is_partial(tokens) {
            suppression
                .scopes
                .push(Scope::Named(plain_name(&owner.path)));
        }
        Some(suppression)
    }
}

/// The text of a named argument, if there is such an argument. Gives `None` if it is anything but a string.
fn named_text<'a>(
    tokens: &'a Tokens,
    attribute: &Attribute,
    name: &str,
) -> Option<Option<&'a str>> {
    match attribute.named_argument(tokens, name) {
        Some(argument) => tokens.string_value(argument).map(Some),
        None => Some(None),
    }
}
