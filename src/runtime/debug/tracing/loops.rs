//! Finds the loops of a method in its IL, and the statements with which their rounds begin.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::metadata::ecma::il::{Instruction, op};
use crate::metadata::pdb::SequencePoint;

/// Where a statement stands among the loops.
pub struct Nesting {
    /// The numbers of the loops around it, outermost first.
    pub loops: Vec<usize>,
    /// Whether the rounds of the innermost of them begin with it.
    pub is_head: bool,
}

/// The offset to which an instruction may jump. A `switch` never starts a loop, and is left out.
pub fn jump_target(instruction: &Instruction) -> Option<u32> {
    matches!(instruction.opcode, op::BR..=op::BLT_UN | op::LEAVE)
        .then_some(instruction.operand as u32)
}

/// The nesting of each statement. `statements` are those that the source shows, in the order of the IL.
pub fn nestings(code: &[Instruction], statements: &[&SequencePoint]) -> Vec<Nesting> {
    let loops = loops(code);
    let mut nestings: Vec<_> = statements
        .iter()
        .map(|statement| Nesting {
            loops: (0..loops.len())
                .filter(|&number| loops[number].contains(&statement.offset))
                .collect(),
            is_head: false,
        })
        .collect();
    for number in 0..loops.len() {
        for index in head_of(number, statements, &nestings) {
            nestings[index].is_head = true;
        }
    }
    nestings
}

/// The IL from the target of each backward jump to the last jump there, in the order of those targets.
fn loops(code: &[Instruction]) -> Vec<RangeInclusive<u32>> {
    let mut last_jumps = BTreeMap::new();
    for instruction in code {
        if let Some(target) = jump_target(instruction).filter(|&to| to <= instruction.offset) {
            last_jumps.insert(target, instruction.offset);
        }
    }
    let ranges = last_jumps.into_iter();
    ranges.map(|(start, end)| start..=end).collect()
}

/// The indexes of the statements with which a loop's rounds begin.
///
/// The compiler puts the increment and the condition after the body, although the source has them before it. A loop
/// that has no such statements, as `do` has not, begins with its first.
fn head_of(number: usize, statements: &[&SequencePoint], nestings: &[Nesting]) -> Vec<usize> {
    let position = |index: usize| (statements[index].first_line(), statements[index].columns.0);
    let is_directly_inside = |index: usize| nestings[index].loops.last() == Some(&number);
    let inside: Vec<_> = (0..statements.len())
        .filter(|&index| nestings[index].loops.contains(&number))
        .collect();
    // The first statement of a `foreach` is its variable, so the body may begin with the second.
    let Some(body) = inside.iter().take(2).map(|&index| position(index)).max() else {
        return Vec::new();
    };
    let head: Vec<_> = inside[1..]
        .iter()
        .rev()
        .copied()
        .take_while(|&index| is_directly_inside(index) && position(index) < body)
        .collect();
    if head.is_empty() && is_directly_inside(inside[0]) {
        return vec![inside[0]];
    }
    head
}
