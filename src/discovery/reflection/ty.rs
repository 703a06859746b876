//! A type, by name and type arguments.

use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use super::is_platform;
use crate::metadata::ecma::Primitive;
use crate::metadata::symbols::keyword;

const MAX_DEPTH: usize = 32;

/// Generic types can double in size with each step, so parts are shared, and compared by hash.
#[derive(Clone)]
pub struct Ty(Rc<Parts>);

struct Parts {
    name: Rc<str>,
    home: Rc<str>,
    arguments: Vec<Ty>,
    is_value_type: bool,
    hash: u64,
}

impl Ty {
    pub const VECTOR: &str = "[]";
    pub const MATRIX: &str = "[,]";
    pub const REFERENCE: &str = "&";
    pub const POINTER: &str = "*";

    /// `name` is the reflection name, and `home` the assembly's.
    pub fn new(name: Rc<str>, home: Rc<str>, arguments: Vec<Self>, is_value_type: bool) -> Self {
        // The framework's types are forwarded from assembly to assembly.
        let own_home = if is_platform(&home) || name.starts_with("System.") {
            ""
        } else {
            &home
        };
        let hash = foldhash::quality::FixedState::default().hash_one((&name, own_home, &arguments));
        Self(Rc::new(Parts {
            name,
            home,
            arguments,
            is_value_type,
            hash,
        }))
    }

    /// A type of the framework, or one of the constants above.
    pub fn known(name: &str, arguments: Vec<Self>) -> Self {
        Self::new(name.into(), "".into(), arguments, false)
    }

    pub fn primitive(kind: Primitive) -> Self {
        let is_value_type = !matches!(kind, Primitive::String | Primitive::Object);
        Self::new(
            format!("System.{kind:?}").into(),
            "".into(),
            Vec::new(),
            is_value_type,
        )
    }

    pub fn instantiate(&self, arguments: Vec<Self>, is_value_type: bool) -> Self {
        Self::new(
            self.0.name.clone(),
            self.0.home.clone(),
            arguments,
            is_value_type,
        )
    }

    /// A name from an attribute's blob. One that names no assembly is in `home`.
    pub fn parse(text: &str, home: &Rc<str>) -> Self {
        Self::parse_from(&mut &*text, home, true, 0)
    }

    fn parse_from(rest: &mut &str, home: &Rc<str>, may_name_home: bool, depth: usize) -> Self {
        let eat = |rest: &mut &str, start: &str| {
            rest.strip_prefix(start)
                .map(|after| *rest = after)
                .is_some()
        };
        let until = |rest: &mut &str, ends: &[char]| -> Rc<str> {
            let taken;
            (taken, *rest) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
            taken.trim().into()
        };
        let name = until(rest, &['[', ']', ',']);
        let mut arguments = Vec::new();
        // An argument stands in brackets of its own where it names an assembly.
        if depth < MAX_DEPTH && !rest.starts_with("[]") && !rest.starts_with("[,") && eat(rest, "[")
        {
            while arguments.is_empty() || eat(rest, ",") {
                let is_qualified = eat(rest, "[");
                arguments.push(Self::parse_from(rest, home, is_qualified, depth + 1));
                eat(rest, if is_qualified { "]" } else { "" });
            }
            eat(rest, "]");
        }
        let mut wrappers = Vec::new();
        while wrappers.len() < MAX_DEPTH && eat(rest, "[") {
            wrappers.push(if until(rest, &[']']).is_empty() {
                Self::VECTOR
            } else {
                Self::MATRIX
            });
            eat(rest, "]");
        }
        let mut home = home.clone();
        if may_name_home && eat(rest, ",") {
            home = until(rest, &[',', ']']);
            until(rest, &[']']);
        }
        wrappers
            .into_iter()
            .fold(Self::new(name, home, arguments, false), |inner, outer| {
                Self::known(outer, vec![inner])
            })
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The name without its namespace and enclosing types.
    pub fn simple_name(&self) -> &str {
        self.name().rsplit(['.', '+']).next().unwrap_or_default()
    }

    pub fn home(&self) -> &str {
        &self.0.home
    }

    pub fn arguments(&self) -> &[Self] {
        &self.0.arguments
    }

    /// Only a type from a signature is sure to know.
    pub fn is_value_type(&self) -> bool {
        self.0.is_value_type
    }

    /// The only type argument, if this is the named type.
    pub fn argument_of(&self, name: &str) -> Option<&Self> {
        self.arguments().first().filter(|_| self.name() == name)
    }

    /// The `T` of a `Nullable<T>`.
    pub fn underlying(&self) -> Option<&Self> {
        self.argument_of("System.Nullable`1")
    }

    /// Whether this is a generic parameter for which no type is known.
    pub fn is_unbound(&self) -> bool {
        self.name().starts_with('!')
    }

    /// As C# writes it, without namespaces.
    pub fn csharp(&self) -> String {
        self.written(4)
    }

    fn written(&self, levels: usize) -> String {
        let inner = |each: &Self| {
            levels
                .checked_sub(1)
                .map_or_else(|| "…".to_owned(), |left| each.written(left))
        };
        let arguments = self
            .arguments()
            .iter()
            .take(8)
            .map(inner)
            .collect::<Vec<_>>()
            .join(", ");
        match (
            self.name(),
            self.name()
                .strip_prefix("System.")
                .and_then(Primitive::from_name),
        ) {
            (_, Some(kind)) => keyword(kind).to_owned(),
            (Self::VECTOR | Self::MATRIX | Self::POINTER, _) => arguments + self.name(),
            (Self::REFERENCE, _) => format!("ref {arguments}"),
            _ if self.underlying().is_some() => arguments + "?",
            _ => match self.simple_name().split('`').next().unwrap_or_default() {
                name if arguments.is_empty() => name.to_owned(),
                name => format!("{name}<{arguments}>"),
            },
        }
    }
}

impl Eq for Ty {}
impl PartialEq for Ty {
    fn eq(&self, other: &Self) -> bool {
        self.0.hash == other.0.hash && self.0.name == other.0.name
    }
}
impl Hash for Ty {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serialized_names_are_read_whole() {
        let text = "System.Collections.Generic.Dictionary`2[[System.String, System.Runtime, Version=10.0.0.0],\
                    [Shop.Order+Line[], Shop, Culture=neutral]][,], System.Collections, Version=10.0.0.0";
        let ty = Ty::parse(text, &"App".into());
        assert_eq!(ty.csharp(), "Dictionary<string, Line[]>[,]");
        assert_eq!(
            ty.arguments()[0].arguments()[1].arguments()[0].home(),
            "Shop"
        );
        let mixed = Ty::parse(
            "Lib.Pair`2[Local,[System.Int32, System.Runtime]], Lib",
            &"App".into(),
        );
        assert_eq!(
            (mixed.csharp().as_str(), mixed.arguments()[0].home()),
            ("Pair<Local, int>", "App")
        );
    }
}
