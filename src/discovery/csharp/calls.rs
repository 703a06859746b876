//! Finds the calls and the assignments in a statement.

use std::ops::Range;

use super::tokens::Tokens;

impl Tokens {
    /// The calls of a method or a constructor in a statement, in the order in which they are made. Each is the tokens
    /// from its name to the end of its arguments. Those in the statement's lambdas are left out.
    pub fn calls(&self, statement: Range<usize>, name: &str) -> Vec<Range<usize>> {
        let call = |index: usize| {
            let arguments = self.after_type_arguments(index + 1);
            let has_arguments = self.is(arguments, b'(') || self.is(arguments, b'{');
            has_arguments.then(|| index..self.after(arguments))
        };
        let mut calls: Vec<_> = self.mentions(statement, name).filter_map(call).collect();
        calls.sort_by_key(|call| call.end);
        calls
    }

    /// The words of this name in a statement, outside its lambdas.
    pub fn mentions(&self, statement: Range<usize>, name: &str) -> impl Iterator<Item = usize> {
        self.outside_lambdas(statement)
            .filter(move |index| self.name(*index) == Some(name))
    }

    /// Whether some tokens choose between operands, which the compiler may then lay out in any order.
    pub fn has_choice(&self, range: Range<usize>) -> bool {
        let is_conditional = |index: usize| {
            self.is(index, b'?')
                && self
                    .outermost(index..self.end_of_item(index))
                    .any(|next| self.is(next, b':'))
        };
        self.outside_lambdas(range)
            .any(|index| is_conditional(index) || self.word(index) == Some("switch"))
    }

    /// The tokens of a range, less those that follow `=>` in a lambda or in an arm of a `switch`.
    fn outside_lambdas(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |index: &usize| {
            if self.is_arrow(*index) {
                Some(self.end_of_item(index + 1))
            } else {
                Some(index + 1)
            }
        };
        std::iter::successors(Some(range.start), next).take_while(move |index| *index < range.end)
    }

    /// The only `name = value` in a range, outside its lambdas.
    pub fn assignment(&self, range: Range<usize>, name: &str) -> Option<Range<usize>> {
        let mentions = self.mentions(range, name);
        let mut assigned = mentions.filter(|index| self.is(index + 1, b'='));
        match (assigned.next(), assigned.next()) {
            (Some(only), None) => Some(only..self.end_of_item(only)),
            _ => None,
        }
    }
}
