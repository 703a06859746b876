//! How each question pauses a live process, and which snapshots may answer it.

use std::mem::discriminant;

use super::questions::{Goal, Question};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    /// Whether the question names an address. Objects move, so it must then be asked of the very memory from
    /// which an earlier answer gave that address.
    pub has_address: bool,
    /// Whether the work takes so long that a process is paused for less time if its memory is copied first.
    pub takes_long: bool,
    pub keeps: Keeps,
}

/// What a snapshot of a live process keeps, if it is taken for a question.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keeps {
    /// A copy of the memory, since the answer gives addresses that are meant to be asked about.
    Memory,
    /// Only the answer, for its later pages.
    Answer,
    /// Enough to answer the same question with any other arguments.
    AnswerForAnyArguments,
}

impl Question {
    pub fn policy(&self) -> Policy {
        match self {
            Self::Stacks(_) | Self::Strings(_) => Policy {
                has_address: false,
                takes_long: false,
                keeps: Keeps::Answer,
            },
            Self::Histogram(_) => Policy {
                has_address: false,
                takes_long: false,
                keeps: Keeps::AnswerForAnyArguments,
            },
            Self::Tasks(_) | Self::AsyncGraph(_) | Self::Instances(_) => Policy {
                has_address: false,
                takes_long: false,
                keeps: Keeps::Memory,
            },
            Self::Task(_) | Self::AsyncStack(_) | Self::Members(_) => Policy {
                has_address: true,
                takes_long: false,
                keeps: Keeps::Memory,
            },
            Self::RootPath(question) => Policy {
                has_address: question.goal.is_address(),
                takes_long: true,
                keeps: Keeps::Memory,
            },
            Self::Retained(question) => Policy {
                has_address: question.goal.as_ref().is_some_and(Goal::is_address),
                takes_long: true,
                keeps: Keeps::Memory,
            },
            Self::Triage(_) => Policy {
                has_address: false,
                takes_long: true,
                keeps: Keeps::Memory,
            },
        }
    }

    /// Whether a reader that has answered this question can answer `other` without the target's memory.
    pub fn answers_without_memory(&self, other: &Self) -> bool {
        match self.policy().keeps {
            Keeps::Memory => false,
            Keeps::Answer => self == other,
            Keeps::AnswerForAnyArguments => discriminant(self) == discriminant(other),
        }
    }
}

impl Goal {
    fn is_address(&self) -> bool {
        match self {
            Self::Object(_) => true,
            Self::Type(_) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::heap::model::questions::{
        HistogramQuestion, RetainedQuestion, RootPathQuestion, StringsQuestion, TasksQuestion,
    };

    #[test]
    fn a_goal_counts_as_an_address_only_if_it_is_an_object() {
        let object = Goal::Object("0x1000".parse().unwrap());
        let name = Goal::Type("Order".to_owned());
        for (goal, has_address) in [(object, true), (name, false)] {
            let expected = Policy {
                has_address,
                takes_long: true,
                keeps: Keeps::Memory,
            };
            let path = RootPathQuestion {
                goal: goal.clone(),
                group_bytes: 0,
            };
            assert_eq!(Question::from(path).policy(), expected);
            let retained = RetainedQuestion { goal: Some(goal) };
            assert_eq!(Question::from(retained).policy(), expected);
        }
        let top = Question::from(RetainedQuestion { goal: None });
        assert!(!top.policy().has_address);
    }

    #[test]
    fn without_memory_a_histogram_answers_any_filter_and_strings_only_themselves() {
        let histogram = Question::from(HistogramQuestion::ALL_TYPES);
        let filtered = Question::from(HistogramQuestion {
            filter: Some("Order".to_owned()),
        });
        let totals = Question::from(StringsQuestion::TOTALS_ONLY);
        let duplicates = Question::from(StringsQuestion {
            min_count: 2,
            ..StringsQuestion::TOTALS_ONLY
        });
        let tasks = Question::from(TasksQuestion { status: None });

        assert!(filtered.answers_without_memory(&histogram));
        assert!(!histogram.answers_without_memory(&totals));
        assert!(totals.answers_without_memory(&totals));
        assert!(!totals.answers_without_memory(&duplicates));
        // The items of this answer are read page by page.
        assert!(!tasks.answers_without_memory(&tasks));
    }
}
