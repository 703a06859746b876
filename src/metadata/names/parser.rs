//! The parser of reflection's type names, which attribute blobs hold and the runtime reports.
//!
//! ```text
//! qualified = type ["," assembly {"," property}]
//! type      = name {"+" name} ["[" argument {"," argument} "]"] {suffix}
//! argument  = type | "[" qualified "]"
//! suffix    = "[]" | "[*]" | "[" "," {","} "]" | "*" | "&"
//! ```
//!
//! In a name, a backslash makes the next character an ordinary one.

use super::{NameTree, NamedType, TypeName};

/// How deep type arguments may nest, and how many suffixes one type may have.
const MAX_DEPTH: usize = 32;

impl NameTree {
    /// Parses a name such as ``Ns.Outer`1+Inner[[System.Int32, System.Runtime]][], Lib, Version=1.0.0.0``.
    ///
    /// This never fails. A type that is malformed or nested too deeply becomes [`NameTree::Verbatim`],
    /// and the types around it are parsed as usual.
    pub fn parse(text: &str) -> Self {
        Parser { rest: text }.ty(Qualification::Allowed, 0)
    }
}

/// Whether a comma after a type starts the name of its assembly.
#[derive(Clone, Copy, PartialEq)]
enum Qualification {
    Allowed,
    /// The type is an argument without brackets of its own, so a comma starts the next argument.
    Forbidden,
}

/// What follows a type's name to make another type of it.
enum Suffix {
    Vector,
    Array { rank: u32 },
    Pointer,
    ByRef,
}

impl Suffix {
    fn apply(self, inner: NameTree) -> NameTree {
        let inner = Box::new(inner);
        match self {
            Self::Vector => NameTree::Vector(inner),
            Self::Array { rank } => NameTree::Array {
                element: inner,
                rank,
            },
            Self::Pointer => NameTree::Pointer(inner),
            Self::ByRef => NameTree::ByRef(inner),
        }
    }
}

struct Parser<'a> {
    /// The text that has not been read yet.
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// Reads one type, or else keeps its text as it is.
    fn ty(&mut self, qualification: Qualification, depth: usize) -> NameTree {
        let start = self.rest;
        if let Some(tree) = self.well_formed_type(qualification, depth) {
            return tree;
        }
        self.rest = start;
        let text = self.skip_type();
        self.assembly(qualification);
        NameTree::verbatim(text)
    }

    /// Reads one type. Gives `None` if it breaks the grammar or a limit.
    fn well_formed_type(&mut self, qualification: Qualification, depth: usize) -> Option<NameTree> {
        let name = self.name();
        let arguments = self.arguments(depth)?;
        let suffixes = self.suffixes()?;
        let is_at_end = self.rest.is_empty() || self.rest.starts_with([',', ']']);
        if !is_at_end {
            return None;
        }
        let mut tree = NameTree::Named(NamedType {
            name,
            arguments,
            assembly: self.assembly(qualification).map(str::to_owned),
        });
        for suffix in suffixes {
            tree = suffix.apply(tree);
        }
        Some(tree)
    }

    /// Reads a namespace, a type's name, and the names of the types nested in it.
    fn name(&mut self) -> TypeName {
        self.rest = self.rest.trim_start();
        let mut namespace = String::new();
        let mut outermost = self.identifier();
        if let Some(dot) = outermost.rfind('.')
            && dot > 0
        {
            namespace = outermost;
            outermost = namespace.split_off(dot + 1);
            namespace.truncate(dot);
        }
        let mut path = vec![outermost];
        while self.eat('+') {
            path.push(self.identifier());
        }
        TypeName { namespace, path }
    }

    /// Reads up to the next punctuation, and removes the backslashes that escape any.
    fn identifier(&mut self) -> String {
        let mut identifier = String::new();
        loop {
            identifier.push_str(self.take_until(&[',', '+', '&', '*', '[', ']', '\\']));
            if !self.eat('\\') {
                return identifier;
            }
            let mut characters = self.rest.chars();
            identifier.push(characters.next().unwrap_or('\\'));
            self.rest = characters.as_str();
        }
    }

    /// Reads the type arguments, if there are any. Gives `None` if they are not closed or nest too deeply.
    fn arguments(&mut self, depth: usize) -> Option<Vec<NameTree>> {
        let mut arguments = Vec::new();
        match self.rest.strip_prefix('[') {
            Some(inside) if !inside.starts_with([']', ',', '*']) => self.rest = inside,
            _ => return Some(arguments),
        }
        if depth >= MAX_DEPTH {
            return None;
        }
        loop {
            arguments.push(self.argument(depth + 1)?);
            if !self.eat(',') {
                self.expect(']')?;
                return Some(arguments);
            }
        }
    }

    /// Reads one type argument. It stands in brackets of its own if it names an assembly.
    fn argument(&mut self, depth: usize) -> Option<NameTree> {
        self.rest = self.rest.trim_start();
        if !self.eat('[') {
            return Some(self.ty(Qualification::Forbidden, depth));
        }
        let argument = self.ty(Qualification::Allowed, depth);
        self.expect(']')?;
        Some(argument)
    }

    /// Reads the suffixes, the innermost first. Gives `None` if one is malformed or there are too many.
    fn suffixes(&mut self) -> Option<Vec<Suffix>> {
        let mut suffixes = Vec::new();
        while suffixes.len() <= MAX_DEPTH {
            if self.eat('*') {
                suffixes.push(Suffix::Pointer);
            } else if self.eat('&') {
                suffixes.push(Suffix::ByRef);
            } else if self.eat('[') {
                suffixes.push(self.array_shape()?);
            } else {
                return Some(suffixes);
            }
        }
        None
    }

    /// Reads what follows the opening bracket of an array's suffix.
    fn array_shape(&mut self) -> Option<Suffix> {
        let shape = self.take_until(&[']']);
        self.expect(']')?;
        match shape {
            "" => Some(Suffix::Vector),
            "*" => Some(Suffix::Array { rank: 1 }),
            commas if commas.bytes().all(|byte| byte == b',') => Some(Suffix::Array {
                rank: u32::try_from(commas.len() + 1).ok()?,
            }),
            _ => None,
        }
    }

    /// Reads an assembly's name if one follows, and gives its simple name. The version, culture and key are skipped.
    fn assembly(&mut self, qualification: Qualification) -> Option<&'a str> {
        if qualification == Qualification::Forbidden {
            return None;
        }
        self.expect(',')?;
        let simple_name = self.take_until(&[',', ']']);
        self.take_until(&[']']);
        Some(simple_name.trim())
    }

    /// Passes over a type by counting brackets alone, and gives its text.
    fn skip_type(&mut self) -> &'a str {
        let mut open_brackets = 0_usize;
        let mut is_escaped = false;
        for (index, character) in self.rest.char_indices() {
            match character {
                _ if is_escaped => is_escaped = false,
                '\\' => is_escaped = true,
                ',' | ']' if open_brackets == 0 => return self.take(index),
                '[' => open_brackets += 1,
                ']' => open_brackets -= 1,
                _ => {}
            }
        }
        self.take(self.rest.len())
    }

    /// Reads `character` if it comes next, and says whether it did.
    fn eat(&mut self, character: char) -> bool {
        self.expect(character).is_some()
    }

    /// Reads `character`, or gives `None` if something else comes next.
    fn expect(&mut self, character: char) -> Option<()> {
        self.rest = self.rest.strip_prefix(character)?;
        Some(())
    }

    /// Reads up to the first of `ends`, or to the end of the text.
    fn take_until(&mut self, ends: &[char]) -> &'a str {
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }
}
