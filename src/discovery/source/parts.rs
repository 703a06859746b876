//! Finds a [`Part`] of a declaration.

use std::ops::Range;

use super::declarations::Declared;
use super::file::Spot;
use crate::discovery::csharp::{Attribute, DeclarationKind};
use crate::discovery::model::{Part, TextPart};

impl Declared {
    pub fn name_spot(&self) -> Option<Spot> {
        self.spot(self.declaration.name.clone())
    }

    /// The type and the name of a parameter or a member. A later field of a list has only its name.
    pub fn typed_name_spot(&self) -> Option<Spot> {
        let tokens = self.tokens();
        let ty = self.declaration.declared_type(tokens);
        if ty.is_empty() || tokens.is(ty.end - 1, b',') {
            return self.name_spot();
        }
        self.spot(ty.start..self.declaration.name.end)
    }

    /// The spot of a part of a method or a class, if this declaration has that part.
    pub fn part_spot(&self, part: &Part) -> Option<Spot> {
        match part {
            Part::ReturnType if self.declaration.kind == DeclarationKind::Function => {
                self.spot(self.declaration.declared_type(self.tokens()))
            }
            Part::Parameter(name) => self.parameter(name)?.typed_name_spot(),
            Part::Attribute(name) => self.spot(self.attribute(name)?.whole),
            Part::AttributeArgument(name) => self.spot(self.attribute_argument(name)?),
            Part::Text(text) => Some(Spot {
                file: self.file.clone(),
                bytes: self.find_text(text)?,
            }),
            Part::InText(part) => Some(Spot {
                file: self.file.clone(),
                bytes: self.find_part_of_text(part)?,
            }),
            _ => None,
        }
    }

    /// Looks for a text in the attributes and the default value of its parameter, or else in this declaration's own.
    fn find_part_of_text(&self, part: &TextPart) -> Option<Range<usize>> {
        let tokens = self.tokens();
        let range = match &part.parameter {
            Some(name) => self.parameter(name)?.declaration.whole,
            None => self.declaration.attribute_lists(tokens),
        };
        tokens
            .find_part_of_text(range, &part.text, part.bytes.clone())
            .or_else(|| tokens.find_in_xml_comment(self.declaration.whole.start, part.characters()))
    }

    /// The declaration's attribute of this name, or else the only one that its parameters have.
    fn attribute(&self, name: &str) -> Option<Attribute> {
        let tokens = self.tokens();
        let own = |declared: &Self| {
            let mut attributes = declared.declaration.attributes(tokens).into_iter();
            attributes.find(|each| each.is_named(tokens, name))
        };
        own(self).or_else(|| {
            let parameters = self.parameters();
            let mut found = parameters.iter().filter_map(own);
            found.next().filter(|_| found.next().is_none())
        })
    }

    /// A named argument of one of the SDK's attributes, or the same setting in the options that `Create` is given.
    fn attribute_argument(&self, name: &str) -> Option<Range<usize>> {
        let tokens = self.tokens();
        self.sdk_attributes()
            .iter()
            .find_map(|each| each.named_argument(tokens, name))
            .or_else(|| tokens.assignment(self.arguments_after_lambda()?, name))
    }

    fn sdk_attributes(&self) -> Vec<Attribute> {
        let tokens = self.tokens();
        let mut attributes = self.declaration.attributes(tokens);
        attributes.retain(|each| each.name(tokens).starts_with("Mcp"));
        attributes
    }

    fn find_text(&self, text: &str) -> Option<Range<usize>> {
        let tokens = self.tokens();
        let attributes = Some(self.declaration.attribute_lists(tokens));
        let parameters = self
            .declaration
            .parameter_list
            .map(|list| tokens.inside(list));
        let of_sdk = self.sdk_attributes().into_iter().map(|each| each.whole);
        let others = [attributes, parameters, self.arguments_after_lambda()];
        let mut ranges = of_sdk.chain(others.into_iter().flatten());
        ranges
            .find_map(|range| tokens.find_in_strings(range, text))
            .or_else(|| tokens.find_in_xml_comment(self.declaration.whole.start, text))
    }

    /// For a lambda that is given to `Create`, the arguments that follow it.
    fn arguments_after_lambda(&self) -> Option<Range<usize>> {
        let tokens = self.tokens();
        let whole = &self.declaration.whole;
        let list = tokens.parent(whole.start)?;
        let is_given_to_create =
            tokens.is(list, b'(') && tokens.word(list.checked_sub(1)?) == Some("Create");
        is_given_to_create.then(|| whole.end..tokens.partner(list))
    }
}
