//! Finds a file's types and their members. It does not look into bodies.

use std::ops::Range;

use super::declaration::{Declaration, DeclarationKind};
use super::tokens::Tokens;

/// How deep namespaces and types are followed into each other.
const MAX_NESTING: usize = 64;

/// A type or a member, with its full name.
pub struct NamedDeclaration {
    /// The name as `Namespace.Outer.Inner.Member`. A generic type has its arity, as in ``Page`1``. A constructor is
    /// named `.ctor`.
    pub path: String,
    pub declaration: Declaration,
}

/// Every type and member, in the order in which they start.
pub(super) fn declarations(tokens: &Tokens) -> Vec<NamedDeclaration> {
    let mut finder = Finder {
        tokens,
        found: Vec::new(),
    };
    let file = Container {
        path: String::new(),
        type_name: None,
        depth: 0,
    };
    finder.read_all(tokens.all(), &file);
    finder.found
}

/// A file, a namespace or a type.
struct Container<'a> {
    path: String,
    type_name: Option<&'a str>,
    depth: usize,
}

impl<'a> Container<'a> {
    fn path_of(&self, name: &str) -> String {
        if self.path.is_empty() {
            name.to_owned()
        } else {
            format!("{}.{name}", self.path)
        }
    }

    fn child(&self, name: &str, type_name: Option<&'a str>) -> Self {
        Self {
            path: self.path_of(name),
            type_name,
            depth: self.depth + 1,
        }
    }
}

/// The extent of one declaration or top-level statement.
struct Extent {
    whole: Range<usize>,
    /// The tokens after the attributes and the modifiers, up to the first `;`, `{`, `=` or `=>`.
    head: Range<usize>,
}

struct Finder<'a> {
    tokens: &'a Tokens,
    found: Vec<NamedDeclaration>,
}

impl<'a> Finder<'a> {
    fn read_all(&mut self, mut rest: Range<usize>, container: &Container<'a>) {
        let tokens = self.tokens;
        while !rest.is_empty() && container.depth <= MAX_NESTING {
            if tokens.opens_global_attributes(rest.start) {
                rest.start = tokens.after(rest.start);
                continue;
            }
            let extent = self.extent(rest.clone());
            rest.start = extent.whole.end;
            if tokens.word(extent.head.start) == Some("namespace") {
                let words: Vec<_> = extent
                    .head
                    .clone()
                    .filter_map(|at| tokens.name(at))
                    .collect();
                let namespace =
                    container.child(&words.get(1..).unwrap_or_default().join("."), None);
                if !tokens.is(extent.head.end, b'{') {
                    return self.read_all(rest, &namespace);
                }
                self.read_all(tokens.inside(extent.head.end), &namespace);
            } else if let Some(name) = self.type_name(extent.head.start) {
                self.read_type(&extent, name, container);
            } else if container.type_name.is_some() {
                self.read_member(&extent, container);
            }
        }
    }

    /// The extent of what stands first in a range.
    fn extent(&self, range: Range<usize>) -> Extent {
        let tokens = self.tokens;
        let first_from = |start: usize, is_sought: &dyn Fn(usize) -> bool| {
            let mut candidates = tokens.outermost(start..range.end);
            candidates
                .find(|index| is_sought(*index))
                .unwrap_or(range.end)
        };
        let head_start = tokens.after_modifiers(tokens.after_attributes(range.start));
        let head_end = first_from(head_start, &|index| {
            tokens.is_arrow(index) || b";{=".iter().any(|sign| tokens.is(index, *sign))
        });
        // A property's accessors may be followed by its initial value.
        let end = if tokens.is(head_end, b'{') && !tokens.is(tokens.after(head_end), b'=') {
            tokens.after(head_end)
        } else {
            first_from(head_end, &|index| tokens.is(index, b';')) + 1
        };
        Extent {
            whole: range.start..end.min(range.end),
            head: head_start..head_end,
        }
    }

    /// The name of the type whose declaration has its keyword here.
    fn type_name(&self, keyword: usize) -> Option<usize> {
        let name = match (self.tokens.word(keyword)?, self.tokens.word(keyword + 1)?) {
            ("record", "class" | "struct") => keyword + 2,
            ("record" | "class" | "struct" | "interface" | "enum", _) => keyword + 1,
            _ => return None,
        };
        self.tokens.word(name).map(|_| name)
    }

    fn read_type(&mut self, extent: &Extent, name: usize, container: &Container<'a>) {
        let tokens = self.tokens;
        let plain_name = tokens.name(name).unwrap_or_default();
        let after_name = tokens.after_type_arguments(name + 1);
        let signs = tokens.outermost(name + 1..after_name);
        let arity = signs.filter(|at| tokens.is(*at, b'<') || tokens.is(*at, b','));
        let inner = match arity.count() {
            0 => container.child(plain_name, Some(plain_name)),
            arity => container.child(&format!("{plain_name}`{arity}"), Some(plain_name)),
        };
        let parameter_list = tokens.is(after_name, b'(').then_some(after_name);
        self.add(
            inner.path.clone(),
            DeclarationKind::Type,
            extent,
            name,
            parameter_list,
        );
        if tokens.is(extent.head.end, b'{') && tokens.word(extent.head.start) != Some("enum") {
            self.read_all(tokens.inside(extent.head.end), &inner);
        }
    }

    fn read_member(&mut self, extent: &Extent, container: &Container<'a>) {
        let tokens = self.tokens;
        let mut head = tokens.outermost(extent.head.clone());
        if let Some((name, list)) = head.find_map(|index| self.method_at(index, extent)) {
            let path = match tokens.name(name) {
                own if own == container.type_name => container.path_of(".ctor"),
                own => container.path_of(own.unwrap_or_default()),
            };
            return self.add(path, DeclarationKind::Function, extent, name, Some(list));
        }
        // One declaration may name several fields, but only one property.
        let is_property = tokens.is(extent.head.end, b'{') || tokens.is_arrow(extent.head.end);
        let mut start = extent.head.start;
        while start < extent.whole.end {
            let end = if is_property {
                extent.whole.end
            } else {
                tokens.end_of_item(start)
            };
            let is_before_value = |index: &usize| {
                !tokens.is(*index, b'=') && !tokens.is(*index, b'{') && !tokens.is_arrow(*index)
            };
            if let Some(name) = tokens
                .outermost(start..end)
                .take_while(is_before_value)
                .last()
                && let Some(own) = tokens.name(name)
            {
                self.add(
                    container.path_of(own),
                    DeclarationKind::Member,
                    extent,
                    name,
                    None,
                );
            }
            start = end + 1;
        }
    }

    /// The name and the parameter list of a method, if the list opens here. A tuple type has parentheses too.
    fn method_at(&self, index: usize, extent: &Extent) -> Option<(usize, usize)> {
        let tokens = self.tokens;
        let next = tokens.after(index);
        let ends_signature =
            next == extent.head.end || tokens.is(next, b':') || tokens.word(next) == Some("where");
        if !tokens.is(index, b'(') || !ends_signature {
            return None;
        }
        Some((tokens.name_before(index)?, index))
    }

    fn add(
        &mut self,
        path: String,
        kind: DeclarationKind,
        extent: &Extent,
        name: usize,
        parameter_list: Option<usize>,
    ) {
        let declaration = Declaration {
            kind,
            whole: extent.whole.clone(),
            name: name..name + 1,
            parameter_list,
        };
        self.found.push(NamedDeclaration { path, declaration });
    }
}
