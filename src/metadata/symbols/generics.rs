//! The variance and the constraints of generic parameters.

use super::Assembly;
use crate::metadata::Result;
use crate::metadata::ecma::Token;
use crate::metadata::ecma::rows::{GenericParam, GenericParamConstraint};

// The bits of `GenericParamAttributes` (II.23.1.7).
const COVARIANT: u16 = 0x0001;
const CONTRAVARIANT: u16 = 0x0002;
const REFERENCE_TYPE: u16 = 0x0004;
const VALUE_TYPE: u16 = 0x0008;
const DEFAULT_CONSTRUCTOR: u16 = 0x0010;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variance {
    Invariant,
    /// `out T`.
    Covariant,
    /// `in T`.
    Contravariant,
}

/// One generic parameter of a type or of a method.
pub struct GenericParameter {
    pub name: String,
    pub variance: Variance,
    /// `where T : class`.
    pub is_reference_type: bool,
    /// `where T : struct`.
    pub is_value_type: bool,
    /// `where T : unmanaged`.
    pub is_unmanaged: bool,
    /// `where T : new()`.
    pub has_default_constructor: bool,
    /// The classes, interfaces and other parameters to which its argument must convert.
    pub constraints: Vec<Token>,
}

impl Assembly {
    /// The generic parameters of a type or a method, in their order. A nested type repeats its parents'.
    pub fn constrained_parameters(&self, owner: Token) -> Result<Vec<GenericParameter>> {
        let mut rows = self.tables.rows_of::<GenericParam>(owner)?;
        rows.sort_by_key(|(_, row)| row.number);
        let mut parameters = Vec::new();
        for (id, row) in rows {
            let constraints = self.tables.rows_of::<GenericParamConstraint>(id.token())?;
            parameters.push(GenericParameter {
                name: self.tables.string(row.name)?.into_owned(),
                variance: variance_of(row.flags),
                is_reference_type: row.flags & REFERENCE_TYPE != 0,
                is_value_type: row.flags & VALUE_TYPE != 0,
                is_unmanaged: row.flags & VALUE_TYPE != 0
                    && self
                        .compiler_attribute(id.token(), "IsUnmanagedAttribute")?
                        .is_some(),
                has_default_constructor: row.flags & DEFAULT_CONSTRUCTOR != 0,
                constraints: constraints.iter().map(|(_, row)| row.constraint).collect(),
            });
        }
        Ok(parameters)
    }
}

fn variance_of(flags: u16) -> Variance {
    if flags & COVARIANT != 0 {
        Variance::Covariant
    } else if flags & CONTRAVARIANT != 0 {
        Variance::Contravariant
    } else {
        Variance::Invariant
    }
}
