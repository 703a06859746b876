//! What a suppression can cover, and what a finding lies in.

use super::file::Spot;

/// A part of a program that an attribute covers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Scope {
    /// All of a server.
    Program,
    Assembly(String),
    /// A namespace, a class or a member with all that is in it, by its [`plain_name`].
    Named(String),
    /// The lambdas and the local functions in the methods of this [`plain_name`].
    InnerFunctions(String),
    /// A method, by its assembly and its row.
    Method(String, u32),
    /// The parameter of this name of such a method.
    Parameter(String, u32, String),
}

/// A part of the code, as far as it was found.
#[derive(Default)]
pub struct Site {
    /// The tokens to point at.
    pub spot: Option<Spot>,
    /// Whether the declaration has an XML comment, if it was found.
    pub has_xml_comment: Option<bool>,
    /// The other places at which a suppression counts for it: the start and the name of its declarations.
    pub(super) anchors: Vec<Spot>,
    pub(super) scopes: Vec<Scope>,
    /// The names of the types of its method's parameters, where that method is as it was written.
    pub(super) parameter_types: Option<Vec<String>>,
}

impl Site {
    /// Adds the scopes of a member or a class of this full name, and those of all that encloses it.
    pub(super) fn add_named_scopes(&mut self, full_name: &str) {
        let name = plain_name(full_name);
        for (dot, _) in name.match_indices('.') {
            self.scopes.push(Scope::Named(name[..dot].to_owned()));
            self.scopes
                .push(Scope::InnerFunctions(name[..dot].to_owned()));
        }
        self.scopes.push(Scope::Named(name));
    }
}

/// A full name with dots between its parts, and without type parameters or their number.
pub fn plain_name(name: &str) -> String {
    let mut plain = String::new();
    let mut depth = 0_usize;
    let mut is_in_arity = false;
    for character in name.chars() {
        is_in_arity = character == '`' || (is_in_arity && character.is_ascii_digit());
        match character {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth > 0 || is_in_arity => {}
            '+' => plain.push('.'),
            _ => plain.push(character),
        }
    }
    plain
}

/// The member that the `Target` of an assembly's attribute names.
pub struct Target {
    pub scope: Scope,
    /// The types of a method's parameters, if the target gives them. A type that is not compared is `None`.
    pub parameter_types: Option<Vec<Option<String>>>,
}

impl Target {
    /// Reads a documentation ID such as `~M:Shop.Tools.Find(System.String)~System.String`, or the older form
    /// `Shop.Tools.#Find(System.String)`.
    pub fn parse(text: &str) -> Self {
        let text = text.split_once(':').map_or(text, |(_kind, rest)| rest);
        let text = text.split('~').next().unwrap_or(text);
        let (name, list) = match text.split_once('(') {
            Some((name, rest)) => (name, rest.rsplit_once(')').map(|(list, _)| list)),
            None => (text, None),
        };
        let name = name.replace(".#ctor", "..ctor").replace(".#", ".");
        Self {
            scope: Scope::Named(plain_name(name.trim())),
            parameter_types: list.map(parameter_types),
        }
    }
}

/// The types in a list of parameters, each without its type arguments.
fn parameter_types(list: &str) -> Vec<Option<String>> {
    let mut depth = 0_usize;
    let is_separator = |character: char| {
        match character {
            '{' | '<' | '[' => depth += 1,
            '}' | '>' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    // An array, a reference, a pointer and a type parameter are spelled otherwise in metadata.
    let comparable = |ty: &str| {
        let is_named = !ty.ends_with([']', '@', '&', '*']) && !ty.starts_with(['`', '!']);
        is_named.then(|| plain_name(ty.split('{').next().unwrap_or(ty)))
    };
    let types = list.split(is_separator).map(str::trim);
    types.filter(|ty| !ty.is_empty()).map(comparable).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_a_target_are_read() {
        for text in [
            "~M:Shop.Page`1.Tools.Find``1(System.Tuple{System.Int32,``0},System.Byte[])~System.String",
            "Shop.Page`1+Tools.#Find`1(System.Tuple`2<System.Int32,!!0>,System.Byte[])",
        ] {
            let target = Target::parse(text);
            assert!(
                target.scope == Scope::Named("Shop.Page.Tools.Find".to_owned()),
                "{text}"
            );
            assert_eq!(
                target.parameter_types,
                Some(vec![Some("System.Tuple".to_owned()), None])
            );
        }
    }
}
