//! Finds the lambda or the local function that a statement belongs to.

use std::ops::Range;

use super::declaration::{Declaration, DeclarationKind};
use super::tokens::{TokenKind, Tokens};

impl Tokens {
    /// The nearest lambda or anonymous method whose body starts at a token or encloses it.
    pub fn lambda_around(&self, token: usize) -> Option<Declaration> {
        self.bodies_around(token).find_map(|body| {
            let (parameters, has_arrow) = self.parameters_before(body)?;
            let before = parameters.start.checked_sub(1);
            if !has_arrow && self.word(before?) != Some("delegate") {
                return None;
            }
            Some(Declaration {
                kind: DeclarationKind::Function,
                whole: self.start_of_head(parameters.start, false)..self.end_of_body(body),
                parameter_list: self.is(parameters.start, b'(').then_some(parameters.start),
                name: parameters,
            })
        })
    }

    /// The nearest local function of this name whose body starts at a token or encloses it.
    pub fn local_function_around(&self, token: usize, name: &str) -> Option<Declaration> {
        self.bodies_around(token).find_map(|body| {
            let (parameters, _) = self.parameters_before(body)?;
            let own = self.name_before(parameters.start)?;
            (self.name(own) == Some(name)).then(|| Declaration {
                kind: DeclarationKind::Function,
                whole: self.start_of_head(own, true)..self.end_of_body(body),
                name: own..own + 1,
                parameter_list: Some(parameters.start),
            })
        })
    }

    /// The tokens from a list of attributes to the end of the parameter, lambda or local function that has them.
    pub fn attributed_from(&self, bracket: usize) -> Range<usize> {
        let end = self.end_of_item(bracket);
        let mut outermost = self.outermost(bracket..end);
        match outermost.find(|index| self.is(*index, b'{') || self.is_arrow(*index)) {
            Some(body) if self.is(body, b'{') => bracket..self.after(body),
            _ => bracket..end,
        }
    }

    /// A token and the brackets around it, each of which may start a body.
    fn bodies_around(&self, token: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(token), |index| self.parent(*index))
    }

    /// The parameters before a body, with their parentheses, and whether `=>` stands between.
    fn parameters_before(&self, body: usize) -> Option<(Range<usize>, bool)> {
        let before = body.checked_sub(1)?;
        let has_arrow = self.is_arrow(before);
        let last = before.checked_sub(has_arrow.into())?;
        let is_list = self.is(last, b')') && (has_arrow || self.is(body, b'{'));
        let is_lone_name = has_arrow && self.word(last).is_some();
        (is_list || is_lone_name).then(|| (self.partner(last)..last + 1, has_arrow))
    }

    fn end_of_body(&self, body: usize) -> usize {
        if self.is(body, b'{') {
            self.after(body)
        } else {
            self.end_of_item(body)
        }
    }

    /// The first of the attributes, the modifiers and the tokens of the return type that precede a name.
    /// Before a lambda, parentheses are more likely a cast than a tuple type.
    fn start_of_head(&self, mut start: usize, may_return_tuple: bool) -> usize {
        while let Some(previous) = start.checked_sub(1) {
            let first = match self.list[previous].kind {
                TokenKind::Word if self.word(previous) == Some("return") => None,
                TokenKind::Word | TokenKind::Sign(b'.' | b'?') => Some(previous),
                TokenKind::Sign(b']') => Some(self.partner(previous)),
                TokenKind::Sign(b')') if may_return_tuple => Some(self.partner(previous)),
                TokenKind::Sign(b'>') => self.start_of_type_arguments(previous),
                _ => None,
            };
            match first {
                Some(first) => start = first,
                None => break,
            }
        }
        start
    }
}
