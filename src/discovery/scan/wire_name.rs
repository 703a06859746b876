//! The name that the official SDK gives a member whose attribute has none.

use std::sync::Arc;

use crate::metadata::Result;
use crate::metadata::ecma::rows::{self, AssemblyRef};
use crate::metadata::ecma::{Id, Value};
use crate::metadata::symbols::Assembly;

/// The SDK changed its defaults for names, URIs and MIME types in 0.3.0-preview.2.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    KeepCase,
    SnakeCase,
}

impl Naming {
    /// By the SDK that the assembly was compiled against. With no SDK, today's rules apply.
    pub fn of(assembly: &Arc<Assembly>) -> Result<Self> {
        for row in assembly.tables.rows::<AssemblyRef>() {
            let (_, row) = row?;
            let name = assembly.tables.string(row.name)?;
            if matches!(&*name, "ModelContextProtocol" | "ModelContextProtocol.Core") {
                // A reference has no preview number, so for 0.3 only the SDK's own DLL can tell.
                let is_first_preview =
                    || product_version(assembly, &name).is_some_and(|version| version == "0.3.0-preview.1");
                let is_old = row.major == 0 && (row.minor < 3 || row.minor == 3 && is_first_preview());
                return Ok(if is_old { Self::KeepCase } else { Self::SnakeCase });
            }
        }
        Ok(Self::SnakeCase)
    }

    /// `is_awaitable` is about the return type; the `async` keyword plays no part.
    pub fn default_name(self, method: &str, is_awaitable: bool) -> String {
        let name = method.strip_suffix("Async").filter(|stem| is_awaitable && !stem.is_empty()).unwrap_or(method);
        if self == Self::KeepCase {
            return name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        }
        let words: Vec<_> =
            name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        if words.is_empty() { name.to_lowercase() } else { snake_case(words.join("_").as_bytes()) }
    }
}

fn snake_case(name: &[u8]) -> String {
    let mut snake = String::new();
    for (index, &letter) in name.iter().enumerate() {
        let before = if index == 0 { b'_' } else { name[index - 1] };
        let ends_acronym = before.is_ascii_uppercase() && name.get(index + 1).is_some_and(u8::is_ascii_lowercase);
        if letter.is_ascii_uppercase() && (before.is_ascii_lowercase() || before.is_ascii_digit() || ends_acronym) {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase().into());
    }
    snake
}

/// The package version of a referenced assembly that lies beside this one.
fn product_version(assembly: &Assembly, name: &str) -> Option<String> {
    let library = assembly.referenced(name)?;
    let this = Id::<rows::Assembly>::new(1).token();
    let attribute =
        library.find_attribute(this, "System.Reflection", "AssemblyInformationalVersionAttribute").ok()??;
    let arguments = library.arguments(attribute).ok()?;
    arguments.fixed.first().and_then(Value::as_str)?.split('+').next().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_the_sdk() {
        for (method, is_awaitable, name) in [
            ("GetHTTPStatus", false, "get_http_status"),
            ("GetV2Items", false, "get_v2_items"),
            ("Get2FA", false, "get2_fa"),
            ("GetIDs", false, "get_i_ds"),
            ("SHA256Hash", false, "sha256_hash"),
            ("Get_User", false, "get_user"),
            ("Größe", false, "gr_e"),
            ("SyncAsync", false, "sync_async"),
            ("GetItAsync", true, "get_it"),
            ("Async", true, "async"),
            ("<Main>g__Loc|0_2", false, "main_g_loc_0_2"),
        ] {
            assert_eq!(Naming::SnakeCase.default_name(method, is_awaitable), name);
        }
        assert_eq!(Naming::KeepCase.default_name("GetItAsync", true), "GetIt");
    }
}
