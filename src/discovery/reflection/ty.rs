//! A type, by name and type arguments.

use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use foldhash::quality::FixedState;

use super::is_platform;
use crate::metadata::ecma::rows::TypeDef;
use crate::metadata::ecma::{Id, Primitive};
use crate::metadata::names::{NameTree, NamedType, Spelling, TypeName};

const NULLABLE: &str = "System.Nullable`1";

/// How deep a message shows type arguments, and how many of them for each type.
const SHOWN_DEPTH: usize = 4;
const SHOWN_ARGUMENTS: usize = 8;

/// A type with its type arguments. An array, a pointer or a reference has one of the names below,
/// and its element as its only argument.
///
/// Generic types can double in size with each instantiation, so parts are shared, and are compared by their hashes.
#[derive(Clone)]
pub struct Ty(Rc<Parts>);

struct Parts {
    definition: Definition,
    arguments: Vec<Ty>,
    is_value_type: bool,
    hash: u64,
}

/// What the instantiations of a type have in common.
#[derive(Clone)]
struct Definition {
    /// The reflection name, without type arguments.
    name: Rc<str>,
    /// The simple name of the assembly in which the type is said to be.
    home: Rc<str>,
    /// Its row in that assembly, if it was named by that row.
    row: Option<Id<TypeDef>>,
    hash: u64,
}

impl Definition {
    fn new(name: Rc<str>, home: Rc<str>, row: Option<Id<TypeDef>>) -> Self {
        // The framework's types are forwarded from assembly to assembly, so their homes do not tell them apart.
        let own_home = if is_platform(&home) || name.starts_with("System.") {
            ""
        } else {
            &home
        };
        Self {
            hash: FixedState::default().hash_one((&name, own_home)),
            name,
            home,
            row,
        }
    }
}

impl Ty {
    /// The name of a one-dimensional array that starts at 0.
    pub const VECTOR: &str = "[]";
    /// The name of any other array, whatever its rank.
    pub const MATRIX: &str = "[,]";
    pub const REFERENCE: &str = "&";
    pub const POINTER: &str = "*";

    /// `name` is the reflection name, and `home` the assembly's.
    pub fn new(name: Rc<str>, home: Rc<str>, arguments: Vec<Self>, is_value_type: bool) -> Self {
        Self::of(Definition::new(name, home, None), arguments, is_value_type)
    }

    /// The type of a TypeDef. `home` must be a clone of its module's own name.
    pub(super) fn defined(name: Rc<str>, home: Rc<str>, row: Id<TypeDef>) -> Self {
        Self::of(Definition::new(name, home, Some(row)), Vec::new(), false)
    }

    fn of(definition: Definition, arguments: Vec<Self>, is_value_type: bool) -> Self {
        Self(Rc::new(Parts {
            hash: FixedState::default().hash_one((definition.hash, &arguments)),
            definition,
            arguments,
            is_value_type,
        }))
    }

    /// The type's row, if the type was made by [`Self::defined`] with this very name as its home.
    pub(super) fn row_in(&self, module_name: &Rc<str>) -> Option<Id<TypeDef>> {
        let Definition { home, row, .. } = &self.0.definition;
        row.filter(|_| Rc::ptr_eq(home, module_name))
    }

    /// A type of the framework, or one of the constants above.
    pub fn known(name: &str, arguments: Vec<Self>) -> Self {
        Self::new(name.into(), "".into(), arguments, false)
    }

    pub fn primitive(kind: Primitive) -> Self {
        let is_value_type = !matches!(kind, Primitive::String | Primitive::Object);
        Self::new(
            format!("System.{}", kind.name()).into(),
            "".into(),
            Vec::new(),
            is_value_type,
        )
    }

    /// The type of the same name with these type arguments.
    pub fn instantiate(&self, arguments: Vec<Self>, is_value_type: bool) -> Self {
        let is_plain = arguments.is_empty() && self.arguments().is_empty();
        if is_plain && is_value_type == self.is_value_type() {
            return self.clone();
        }
        Self::of(self.0.definition.clone(), arguments, is_value_type)
    }

    /// Parses a name from an attribute's blob. A type that names no assembly is in `home`.
    pub fn parse(text: &str, home: &Rc<str>) -> Self {
        Self::from_tree(&NameTree::parse(text), home)
    }

    fn from_tree(tree: &NameTree, home: &Rc<str>) -> Self {
        let array = |name, element| Self::known(name, vec![Self::from_tree(element, home)]);
        match tree {
            NameTree::Named(named) => Self::from_named(named, "", home),
            NameTree::Vector(element) => array(Self::VECTOR, element),
            NameTree::Array { element, .. } => array(Self::MATRIX, element),
            // No schema describes a pointer. It keeps the `*` in its name, so that no class is found for it.
            NameTree::Pointer(target) => match &**target {
                NameTree::Named(named) => Self::from_named(named, Self::POINTER, home),
                _ => Self::unresolvable(tree, home),
            },
            _ => Self::unresolvable(tree, home),
        }
    }

    /// Converts a parsed class, struct or enum, and appends `suffix` to its name.
    fn from_named(named: &NamedType, suffix: &str, home: &Rc<str>) -> Self {
        let name = named.name.reflection() + suffix;
        let own_home = named
            .assembly
            .as_deref()
            .map_or_else(|| home.clone(), Rc::from);
        let arguments = named
            .arguments
            .iter()
            .map(|argument| Self::from_tree(argument, home));
        Self::new(name.into(), own_home, arguments.collect(), false)
    }

    /// A type that only keeps the text of a name that no class has.
    fn unresolvable(tree: &NameTree, home: &Rc<str>) -> Self {
        Self::new(
            tree.print(Spelling::ClrMd).into(),
            home.clone(),
            Vec::new(),
            false,
        )
    }

    /// The reflection name without type arguments, such as ``System.Nullable`1``.
    pub fn name(&self) -> &str {
        &self.0.definition.name
    }

    /// The same name, to keep.
    pub fn shared_name(&self) -> Rc<str> {
        self.0.definition.name.clone()
    }

    /// The name without its namespace and enclosing types.
    pub fn simple_name(&self) -> &str {
        let name = self.name();
        let separator = memchr::memrchr2(b'.', b'+', name.as_bytes());
        &name[separator.map_or(0, |position| position + 1)..]
    }

    /// The simple name of the assembly in which the type is said to be. It is empty for a [`Self::known`] type.
    pub fn home(&self) -> &str {
        &self.0.definition.home
    }

    pub fn arguments(&self) -> &[Self] {
        &self.0.arguments
    }

    /// Whether this is a struct or an enum. Only a signature says so: a type from any other source gives `false`.
    pub fn is_value_type(&self) -> bool {
        self.0.is_value_type
    }

    /// The only type argument, if this is the named type.
    pub fn argument_of(&self, name: &str) -> Option<&Self> {
        self.arguments().first().filter(|_| self.name() == name)
    }

    /// The `T` of a `Nullable<T>`.
    pub fn underlying(&self) -> Option<&Self> {
        self.argument_of(NULLABLE)
    }

    /// The `T` of a `Task<T>` or a `ValueTask<T>`.
    pub fn task_result(&self) -> Option<&Self> {
        self.argument_of("System.Threading.Tasks.Task`1")
            .or_else(|| self.argument_of("System.Threading.Tasks.ValueTask`1"))
    }

    /// Whether this is a generic parameter for which no type is known.
    pub fn is_unbound(&self) -> bool {
        self.name().starts_with('!')
    }

    /// The type's name for a message: much as C# writes it, without namespaces, and cut short if it is very large.
    pub fn csharp(&self) -> String {
        self.name_tree(SHOWN_DEPTH).print(Spelling::Brief)
    }

    /// The type's name with `depth` levels of its type arguments. An ellipsis stands for each deeper one.
    fn name_tree(&self, depth: usize) -> NameTree {
        if let Some(kind) = self
            .name()
            .strip_prefix("System.")
            .and_then(Primitive::from_name)
        {
            return NameTree::Primitive(kind);
        }
        let argument_tree = |argument: &Self| match depth {
            0 => NameTree::verbatim("…"),
            _ => argument.name_tree(depth - 1),
        };
        match (self.name(), self.arguments()) {
            (Self::VECTOR, [element]) => argument_tree(element).array(1),
            (Self::MATRIX, [element]) => argument_tree(element).array(2),
            (Self::POINTER, [target]) => argument_tree(target).pointer(),
            (Self::REFERENCE, [target]) => argument_tree(target).by_ref(),
            (NULLABLE, [inner]) => argument_tree(inner).nullable(),
            (_, arguments) => {
                let without_arity = self.simple_name().split('`').next().unwrap_or_default();
                let name = TypeName {
                    namespace: String::new(),
                    path: vec![without_arity.to_owned()],
                };
                let shown = arguments.iter().take(SHOWN_ARGUMENTS);
                NameTree::named(name, shown.map(argument_tree).collect())
            }
        }
    }
}

impl Eq for Ty {}
impl PartialEq for Ty {
    fn eq(&self, other: &Self) -> bool {
        self.0.hash == other.0.hash && self.0.definition.name == other.0.definition.name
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
        assert_eq!(mixed.csharp(), "Pair<Local, int>");
        assert_eq!(mixed.home(), "Lib");
        assert_eq!(mixed.arguments()[0].home(), "App");
    }

    #[test]
    fn a_name_for_a_message_is_short() {
        let wrap = |name, inner| Ty::known(name, vec![inner]);
        let int = Ty::primitive(Primitive::Int32);
        let optional = wrap(NULLABLE, int.clone());
        assert_eq!(
            wrap(Ty::REFERENCE, wrap(Ty::VECTOR, optional)).csharp(),
            "ref int?[]"
        );
        assert_eq!(Ty::known(Ty::POINTER, Vec::new()).csharp(), "*");

        let deep = (0..9).fold(int, |inner, _| wrap("Ns.Outer+L`1", inner));
        assert_eq!(deep.csharp(), "L<L<L<L<L<…>>>>>");
    }
}
