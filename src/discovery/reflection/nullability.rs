//! Whether a declaration may be null, as `NullabilityInfoContext` reads that from the compiler's attributes.

use super::{Attributes, Class};
use crate::metadata::ecma::signature::Type;
use crate::metadata::ecma::{Id, Token, Value};

const NULLABLE: &str = "System.Runtime.CompilerServices.Nullable";
const NULLABLE_CONTEXT: &str = "System.Runtime.CompilerServices.NullableContext";

/// How a reference type is declared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Annotation {
    /// In code without nullable annotations.
    Oblivious,
    /// Without a `?`.
    NotNull,
    /// With a `?`.
    Nullable,
}

impl Annotation {
    /// The annotation of the outermost type, from the attribute of this name that the compiler wrote.
    fn stated_by(attributes: &Attributes, name: &str) -> Option<Self> {
        let code = match attributes.find(name)?.fixed(0)? {
            Value::Array(for_each_part) => for_each_part.first()?.as_integer()?,
            for_all_parts => for_all_parts.as_integer()?,
        };
        Some(Self::of_code(Some(code)))
    }

    fn of_code(code: Option<i128>) -> Self {
        match code {
            Some(1) => Self::NotNull,
            Some(2) => Self::Nullable,
            _ => Self::Oblivious,
        }
    }

    /// Whether it allows null, if it says.
    pub(super) fn allows_null(self) -> Option<bool> {
        match self {
            Self::Oblivious => None,
            Self::NotNull => Some(false),
            Self::Nullable => Some(true),
        }
    }
}

impl Class {
    /// How the outermost type is annotated in the declaration of one of this class's members,
    /// or of a parameter of its `method`. `attributes` are the declaration's own.
    pub(super) fn annotation(
        &self,
        attributes: &Attributes,
        method: Option<Token>,
        declared: &Type,
    ) -> Annotation {
        match (
            self.stated_annotation(attributes, method),
            declared.unmodified(),
        ) {
            // A plain `T` is as nullable as the constraint on `T` allows.
            (Annotation::NotNull, Type::TypeParameter(index)) => self.parameter_annotation(*index),
            (stated, _) => stated,
        }
    }

    /// How the result of a task is annotated in the return type of one of this class's methods.
    /// `Task<T>` has an annotation of its own before that of `T`, and the struct `ValueTask<T>` has a placeholder.
    pub(super) fn result_annotation(&self, attributes: &Attributes, method: Token) -> Annotation {
        let stated = attributes.find(NULLABLE);
        match stated.as_ref().and_then(|attribute| attribute.fixed(0)) {
            Some(Value::Array(parts)) => {
                Annotation::of_code(parts.get(1).and_then(Value::as_integer))
            }
            _ => self.stated_annotation(attributes, Some(method)),
        }
    }

    /// The annotation on one of the class's generic parameters.
    fn parameter_annotation(&self, index: u32) -> Annotation {
        for (id, row) in self.generic_parameters() {
            if u32::from(row.number) == index {
                return self.stated_annotation(&self.module.attributes(id.token()), None);
            }
        }
        Annotation::Oblivious
    }

    /// The annotation that a declaration's own attributes state, or else the default of its surroundings.
    fn stated_annotation(&self, attributes: &Attributes, method: Option<Token>) -> Annotation {
        Annotation::stated_by(attributes, NULLABLE)
            .or_else(|| self.context_annotation(method))
            .unwrap_or(Annotation::Oblivious)
    }

    /// The default that `method` states, or else this class, or else the nearest class that encloses it.
    fn context_annotation(&self, method: Option<Token>) -> Option<Annotation> {
        let nesting = self.module.read(self.module.assembly.nesting(self.id))?;
        let mut scopes = method.into_iter().chain(nesting.into_iter().map(Id::token));
        scopes.find_map(|scope| {
            Annotation::stated_by(&self.module.attributes(scope), NULLABLE_CONTEXT)
        })
    }
}

impl Attributes {
    /// Whether a parameter takes null, if `[AllowNull]` or `[DisallowNull]` overrides what its type says.
    pub(super) fn takes_null(&self) -> Option<bool> {
        self.allows_null(
            "System.Diagnostics.CodeAnalysis.AllowNull",
            "System.Diagnostics.CodeAnalysis.DisallowNull",
        )
    }

    /// Whether a return value may be null, if `[MaybeNull]` or `[NotNull]` overrides what its type says.
    pub(super) fn gives_null(&self) -> Option<bool> {
        self.allows_null(
            "System.Diagnostics.CodeAnalysis.MaybeNull",
            "System.Diagnostics.CodeAnalysis.NotNull",
        )
    }

    fn allows_null(&self, allowing: &str, forbidding: &str) -> Option<bool> {
        if self.has(forbidding) {
            Some(false)
        } else if self.has(allowing) {
            Some(true)
        } else {
            None
        }
    }
}
