//! An assembly's methods as the rows of a listing.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::methods::{Origin, WrittenMethod};
use super::state_machines::Body;
use super::{Assembly, Declaration, Parameter, TypeName};
use crate::metadata::Result;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::pdb::Pdb;

const ACCESS: u16 = 0x0007;
const SEALED: u16 = 0x0020;
const VIRTUAL: u16 = 0x0040;
const NEW_SLOT: u16 = 0x0100;
const ABSTRACT: u16 = 0x0400;
const SPECIAL_NAME: u16 = 0x0800;

/// Substrings of the declaring type's full name and of the method's name, in any letter case.
#[derive(Default)]
pub struct MethodFilter {
    pub type_name: Option<String>,
    pub method: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "debugger", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum MethodKind {
    Method,
    Constructor,
    Accessor,
    Operator,
    Lambda,
    LocalFunction,
}

#[derive(Serialize)]
#[cfg_attr(feature = "debugger", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct MethodRow {
    /// `declaringType`, a dot and `method`. As a breakpoint it means every overload.
    pub full_name: String,
    pub declaring_type: String,
    pub method: String,
    /// The name by which a function breakpoint means this overload. Absent where there is no code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breakpoint: Option<String>,
    pub signature: String,
    pub kind: MethodKind,
    #[serde(rename = "async", skip_serializing_if = "std::ops::Not::not")]
    pub is_async: bool,
    #[serde(rename = "iterator", skip_serializing_if = "std::ops::Not::not")]
    pub is_iterator: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Assembly {
    /// The methods that pass the filter. Those that no one wrote, such as a record's `Equals`, are left out.
    pub fn method_rows(
        self: &Arc<Self>,
        filter: &MethodFilter,
        pdb: Option<&Pdb>,
    ) -> Result<Vec<MethodRow>> {
        let passes = |part: &Option<String>, name: &str| {
            part.as_ref()
                .is_none_or(|part| name.to_lowercase().contains(&part.to_lowercase()))
        };
        let mut rows = Vec::new();
        for written in self.written_types()? {
            let type_name = self.type_name(written.id.token())?;
            let declaring_type = self.written_name(written.id)?;
            if !passes(&filter.type_name, &declaring_type)
                && !passes(&filter.type_name, &type_name.reflection())
            {
                continue;
            }
            let methods = self.written_methods(written)?;
            let overloads = overload_counts(&methods);
            for method in methods
                .iter()
                .filter(|method| passes(&filter.method, &method.name))
            {
                let row = self.tables.get(method.id)?;
                let kind = kind(method, &row);
                if method.origin == Origin::Member
                    && (kind != MethodKind::Accessor || method.name == "get_EqualityContract")
                    && self.method_name(method.id)? == method.name
                    && self
                        .compiler_attribute(method.id.token(), "CompilerGeneratedAttribute")?
                        .is_some()
                {
                    continue;
                }
                let (declaration, body) = (self.declaration(method.id)?, self.body_of(method.id)?);
                let full_name = format!("{declaring_type}.{}", method.name);
                let overload = if overloads[method.name.as_str()] > 1 {
                    declaration.overload_text()
                } else {
                    String::new()
                };
                // A damaged PDB costs a row its line and nothing else.
                let (file, line) = pdb.and_then(|pdb| pdb.start_of(body.method).ok()?).unzip();
                rows.push(MethodRow {
                    breakpoint: (row.rva != 0).then(|| format!("{full_name}{overload}")),
                    signature: signature(method, &row, &type_name, &declaration, body),
                    full_name,
                    declaring_type: declaring_type.clone(),
                    method: method.name.clone(),
                    kind,
                    is_async: body.is_async,
                    is_iterator: body.is_iterator,
                    file,
                    line,
                });
            }
        }
        Ok(rows)
    }
}

impl Assembly {
    #[cfg(test)]
    pub fn list_methods(
        self: &Arc<Self>,
        filter: &MethodFilter,
        pdb: Option<&Pdb>,
    ) -> Result<Vec<MethodRow>> {
        self.method_rows(filter, pdb)
    }

    /// Every method's name as a breakpoint, which costs far less than a listing.
    pub fn breakpoint_names(self: &Arc<Self>) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for written in self.written_types()? {
            let (owner, methods) = (
                self.written_name(written.id)?,
                self.written_methods(written)?,
            );
            let overloads = overload_counts(&methods);
            for method in &methods {
                let overload = (overloads[method.name.as_str()] > 1)
                    .then(|| self.declaration(method.id))
                    .transpose()?;
                names.push(format!(
                    "{owner}.{}{}",
                    method.name,
                    overload
                        .map(|each| each.overload_text())
                        .unwrap_or_default()
                ));
            }
        }
        Ok(names)
    }
}

fn overload_counts(methods: &[WrittenMethod]) -> HashMap<&str, u32> {
    let mut counts = HashMap::new();
    for method in methods {
        *counts.entry(method.name.as_str()).or_default() += 1;
    }
    counts
}

impl Declaration {
    /// What follows a name to pick one overload: `<T>(int, out string)`.
    pub fn overload_text(&self) -> String {
        self.after_name(Parameter::overload_text)
    }

    fn after_name(&self, parameter: fn(&Parameter) -> String) -> String {
        let parameters: Vec<_> = self.parameters.iter().map(parameter).collect();
        let parameters = parameters.join(", ");
        if self.generic_parameters.is_empty() {
            format!("({parameters})")
        } else {
            format!("<{}>({parameters})", self.generic_parameters.join(", "))
        }
    }
}

fn kind(method: &WrittenMethod, row: &MethodDef) -> MethodKind {
    match method.origin {
        Origin::Lambda => MethodKind::Lambda,
        Origin::LocalFunction => MethodKind::LocalFunction,
        Origin::Member if row.flags & SPECIAL_NAME == 0 => MethodKind::Method,
        Origin::Member if method.name.starts_with('.') => MethodKind::Constructor,
        Origin::Member if method.name.starts_with("op_") => MethodKind::Operator,
        Origin::Member => MethodKind::Accessor,
    }
}

fn signature(
    method: &WrittenMethod,
    row: &MethodDef,
    owner: &TypeName,
    declaration: &Declaration,
    body: Body,
) -> String {
    let mut words = Vec::new();
    if method.origin == Origin::Member {
        // A static constructor and an explicit interface member are written without an access.
        let has_access = method.name == ".ctor" || !method.name.contains('.');
        words.extend(modifiers(row).into_iter().skip(usize::from(!has_access)));
    }
    words.extend(body.is_async.then_some("async"));
    let returns = declaration.returns.text();
    match (kind(method, row), method.name.as_str()) {
        (MethodKind::Constructor, _) => words.push(owner.simple()),
        (MethodKind::Operator, "op_Implicit") => words.extend(["implicit operator", &returns]),
        (MethodKind::Operator, "op_Explicit") => words.extend(["explicit operator", &returns]),
        (MethodKind::Operator, name) => match operator_symbol(name) {
            Some(symbol) => words.extend([&returns, "operator", symbol]),
            None => words.extend([&returns, name]),
        },
        (MethodKind::Lambda | MethodKind::LocalFunction, name) => {
            words.extend([&returns, name.rsplit('.').next().unwrap_or(name)]);
        }
        (_, name) => words.extend([&returns, name]),
    }
    words.join(" ") + &declaration.after_name(Parameter::text)
}

fn modifiers(method: &MethodDef) -> Vec<&'static str> {
    let flags = method.flags;
    let access = match flags & ACCESS {
        2 => "private protected",
        3 => "internal",
        4 => "protected",
        5 => "protected internal",
        6 => "public",
        _ => "private",
    };
    // A method that only implements an interface is virtual, new and sealed in metadata, and plain in C#.
    let dispatch = match flags & (ABSTRACT | VIRTUAL | NEW_SLOT | SEALED) {
        bits if bits & ABSTRACT != 0 => Some("abstract"),
        bits if bits == VIRTUAL | NEW_SLOT => Some("virtual"),
        bits if bits & !SEALED == VIRTUAL && !method.is_static() => Some("override"),
        _ => None,
    };
    [
        Some(access),
        method.is_static().then_some("static"),
        dispatch,
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn operator_symbol(name: &str) -> Option<&'static str> {
    Some(match name.strip_prefix("op_")? {
        "Addition" | "UnaryPlus" => "+",
        "Subtraction" | "UnaryNegation" => "-",
        "Multiply" => "*",
        "Division" => "/",
        "Modulus" => "%",
        "BitwiseAnd" => "&",
        "BitwiseOr" => "|",
        "ExclusiveOr" => "^",
        "LeftShift" => "<<",
        "RightShift" => ">>",
        "UnsignedRightShift" => ">>>",
        "Equality" => "==",
        "Inequality" => "!=",
        "LessThan" => "<",
        "GreaterThan" => ">",
        "LessThanOrEqual" => "<=",
        "GreaterThanOrEqual" => ">=",
        "LogicalNot" => "!",
        "OnesComplement" => "~",
        "Increment" => "++",
        "Decrement" => "--",
        "True" => "true",
        "False" => "false",
        _ => return None,
    })
}
