//! The parts that all declarations share: attributes, modifiers, a type, a name and parameters.

use std::ops::Range;

use super::tokens::Tokens;

const MODIFIERS: [&str; 26] = [
    "abstract",
    "async",
    "const",
    "event",
    "extern",
    "file",
    "fixed",
    "in",
    "internal",
    "new",
    "out",
    "override",
    "params",
    "partial",
    "private",
    "protected",
    "public",
    "readonly",
    "ref",
    "required",
    "scoped",
    "sealed",
    "static",
    "this",
    "unsafe",
    "virtual",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeclarationKind {
    Type,
    /// A method, a constructor, a local function or a lambda.
    Function,
    /// A field or a property.
    Member,
    Parameter,
}

/// Something that a file declares. Its ranges are of tokens.
#[derive(Clone)]
pub struct Declaration {
    pub kind: DeclarationKind,
    /// All of it, from its first attribute to the end of its body.
    pub whole: Range<usize>,
    /// The name. For a lambda, which has none, this is its parameters with their parentheses.
    pub name: Range<usize>,
    /// The parenthesis that opens its parameters.
    pub parameter_list: Option<usize>,
}

/// One use of an attribute. Its ranges are of tokens.
pub struct Attribute {
    pub whole: Range<usize>,
    /// The last word of its name.
    name: usize,
    pub arguments: Vec<Range<usize>>,
}

impl Declaration {
    pub fn name<'a>(&self, tokens: &'a Tokens) -> Option<&'a str> {
        tokens.name(self.name.start)
    }

    /// The tokens of its attributes, with their brackets.
    pub fn attribute_lists(&self, tokens: &Tokens) -> Range<usize> {
        self.whole.start..tokens.after_attributes(self.whole.start)
    }

    pub fn attributes(&self, tokens: &Tokens) -> Vec<Attribute> {
        let lists = tokens.outermost(self.attribute_lists(tokens));
        lists.flat_map(|list| tokens.attributes(list)).collect()
    }

    pub fn is_partial(&self, tokens: &Tokens) -> bool {
        let mut head = self.attribute_lists(tokens).end..self.name.start;
        head.any(|index| tokens.word(index) == Some("partial"))
    }

    /// Its type, or its return type. That is empty where none is written.
    pub fn declared_type(&self, tokens: &Tokens) -> Range<usize> {
        let start = tokens.after_modifiers(self.attribute_lists(tokens).end);
        start.min(self.name.start)..self.name.start
    }

    pub fn parameters(&self, tokens: &Tokens) -> Vec<Self> {
        let items = self.parameter_list.map(|list| tokens.items(list));
        let parameter = |whole: Range<usize>| {
            let head = tokens.outermost(whole.clone());
            let name = head.take_while(|index| !tokens.is(*index, b'=')).last()?;
            Some(Self {
                kind: DeclarationKind::Parameter,
                whole,
                name: name..name + 1,
                parameter_list: None,
            })
        };
        items.into_iter().flatten().filter_map(parameter).collect()
    }
}

impl Attribute {
    /// The last word of its name, as it is written.
    pub fn name<'a>(&self, tokens: &'a Tokens) -> &'a str {
        tokens.name(self.name).unwrap_or_default()
    }

    /// Whether it has this name, which is given without `Attribute`.
    pub fn is_named(&self, tokens: &Tokens, name: &str) -> bool {
        matches!(self.name(tokens).strip_prefix(name), Some("" | "Attribute"))
    }

    /// The argument that is written as `name = value` or as `name: value`.
    pub fn named_argument(&self, tokens: &Tokens, name: &str) -> Option<Range<usize>> {
        let has_name = |argument: &&Range<usize>| {
            let sign = argument.start + 1;
            tokens.name(argument.start) == Some(name)
                && (tokens.is(sign, b'=') || tokens.is(sign, b':'))
        };
        self.arguments.iter().find(has_name).cloned()
    }
}

impl Tokens {
    pub(super) fn is_modifier(&self, index: usize) -> bool {
        self.word(index)
            .is_some_and(|word| MODIFIERS.contains(&word))
    }

    pub(super) fn after_modifiers(&self, mut index: usize) -> usize {
        while self.is_modifier(index) {
            index += 1;
        }
        index
    }

    pub(super) fn after_attributes(&self, mut index: usize) -> usize {
        while self.is(index, b'[') {
            index = self.after(index);
        }
        index
    }

    /// Whether a bracket opens attributes of the assembly or the module.
    pub fn opens_global_attributes(&self, bracket: usize) -> bool {
        self.is(bracket, b'[')
            && matches!(self.word(bracket + 1), Some("assembly" | "module"))
            && self.is(bracket + 2, b':')
    }

    /// The attributes between a bracket and its partner.
    pub fn attributes(&self, bracket: usize) -> Vec<Attribute> {
        let attribute = |mut whole: Range<usize>| {
            let has_target = self.is(whole.start + 1, b':') && !self.is(whole.start + 2, b':');
            if has_target {
                whole.start += 2;
            }
            let is_in_name = |index: &usize| !self.is(*index, b'(') && !self.is(*index, b'<');
            let name = whole.clone().take_while(is_in_name).last()?;
            let list = self.after_type_arguments(name + 1);
            let arguments = self.is(list, b'(').then(|| self.items(list));
            Some(Attribute {
                whole,
                name,
                arguments: arguments.unwrap_or_default(),
            })
        };
        let items = self.items(bracket).into_iter();
        items.filter_map(attribute).collect()
    }

    /// The word before a parameter list and its type parameters, unless that word is a modifier.
    pub(super) fn name_before(&self, parenthesis: usize) -> Option<usize> {
        let mut name = parenthesis.checked_sub(1)?;
        if self.is(name, b'>') {
            name = self.start_of_type_arguments(name)?.checked_sub(1)?;
        }
        (self.word(name).is_some() && !self.is_modifier(name)).then_some(name)
    }
}
