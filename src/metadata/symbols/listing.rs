//! An assembly's methods as the rows of a listing.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::methods::{Origin, WrittenMethod};
use super::state_machines::Body;
use super::{Assembly, Declaration, TypeName};
use crate::metadata::Result;
use crate::metadata::ecma::flags::access;
use crate::metadata::ecma::flags::method::{ABSTRACT, FINAL, NEW_SLOT, SPECIAL_NAME, VIRTUAL};
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::pdb::Pdb;

/// Substrings of the declaring type's full name and of the method's name, in any letter case.
#[derive(Default)]
pub struct MethodFilter {
    pub type_name: Option<String>,
    pub method: Option<String>,
}

impl MethodFilter {
    fn admits_type(&self, name: &str) -> bool {
        contains_ignoring_case(name, self.type_name.as_deref())
    }

    fn admits_method(&self, name: &str) -> bool {
        contains_ignoring_case(name, self.method.as_deref())
    }
}

/// Whether a name contains `part` in any letter case. Every name passes if there is no part.
fn contains_ignoring_case(name: &str, part: Option<&str>) -> bool {
    part.is_none_or(|part| name.to_lowercase().contains(&part.to_lowercase()))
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
        let mut rows = Vec::new();
        for written in self.written_types()? {
            let type_name = self.type_name(written.id.token())?;
            let written_name = self.written_name(written.id)?;
            if !filter.admits_type(&written_name) && !filter.admits_type(&type_name.reflection()) {
                continue;
            }
            let methods = self.written_methods(written)?;
            let owner = ListedType {
                type_name,
                written_name,
                overloads: Overloads::count(&methods),
            };
            for method in &methods {
                if filter.admits_method(&method.name) && !self.is_synthesized(method)? {
                    rows.push(self.method_row(method, &owner, pdb)?);
                }
            }
        }
        Ok(rows)
    }

    /// Whether the compiler added a member that the source does not mention.
    /// An auto-property's accessors and top-level statements are marked as generated too, but were written.
    fn is_synthesized(&self, method: &WrittenMethod) -> Result<bool> {
        let row = self.tables.get(method.id)?;
        let is_written_accessor =
            kind(method, &row) == MethodKind::Accessor && method.name != "get_EqualityContract";
        if method.origin != Origin::Member
            || is_written_accessor
            || self.method_name(method.id)? != method.name
        {
            return Ok(false);
        }
        let mark = self.compiler_attribute(method.id.token(), "CompilerGeneratedAttribute")?;
        Ok(mark.is_some())
    }

    fn method_row(
        self: &Arc<Self>,
        method: &WrittenMethod,
        owner: &ListedType<'_>,
        pdb: Option<&Pdb>,
    ) -> Result<MethodRow> {
        let row = self.tables.get(method.id)?;
        let declaration = self.declaration(method.id)?;
        let body = self.body_of(method.id)?;
        let full_name = format!("{}.{}", owner.written_name, method.name);
        let breakpoint = if row.rva == 0 {
            None
        } else if owner.overloads.is_overloaded(method) {
            Some(format!("{full_name}{}", declaration.overload_text()))
        } else {
            Some(full_name.clone())
        };
        // A damaged PDB costs a row its line and nothing else.
        let (file, line) = pdb.and_then(|pdb| pdb.start_of(body.method).ok()?).unzip();
        Ok(MethodRow {
            full_name,
            declaring_type: owner.written_name.clone(),
            method: method.name.clone(),
            breakpoint,
            signature: signature(method, &row, &owner.type_name, &declaration, body),
            kind: kind(method, &row),
            is_async: body.is_async,
            is_iterator: body.is_iterator,
            file,
            line,
        })
    }

    /// Every method's name as a breakpoint, which costs far less than a listing.
    pub fn breakpoint_names(self: &Arc<Self>) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for written in self.written_types()? {
            let owner = self.written_name(written.id)?;
            let methods = self.written_methods(written)?;
            let overloads = Overloads::count(&methods);
            for method in &methods {
                let mut name = format!("{owner}.{}", method.name);
                if overloads.is_overloaded(method) {
                    name.push_str(&self.declaration(method.id)?.overload_text());
                }
                names.push(name);
            }
        }
        Ok(names)
    }
}

/// What the rows of one type's methods have in common.
struct ListedType<'a> {
    type_name: TypeName,
    /// The type's full name in C#.
    written_name: String,
    overloads: Overloads<'a>,
}

/// How many of a type's methods have each name.
struct Overloads<'a>(HashMap<&'a str, u32>);

impl<'a> Overloads<'a> {
    fn count(methods: &'a [WrittenMethod]) -> Self {
        let mut counts = HashMap::new();
        for method in methods {
            *counts.entry(method.name.as_str()).or_default() += 1;
        }
        Self(counts)
    }

    fn is_overloaded(&self, method: &WrittenMethod) -> bool {
        self.0[method.name.as_str()] > 1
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

/// A method's declaration as C# writes it, such as `public async Task<int> Count(string? city = null)`.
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
        if has_access {
            words.push(access_keywords(row));
        }
        if row.is_static() {
            words.push("static");
        }
        if let Some(keyword) = dispatch_keyword(row) {
            words.push(keyword);
        }
    }
    if body.is_async {
        words.push("async");
    }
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
    words.join(" ") + &declaration.text()
}

fn access_keywords(method: &MethodDef) -> &'static str {
    match method.flags & access::MASK {
        access::FAMILY_AND_ASSEMBLY => "private protected",
        access::ASSEMBLY => "internal",
        access::FAMILY => "protected",
        access::FAMILY_OR_ASSEMBLY => "protected internal",
        access::PUBLIC => "public",
        _ => "private",
    }
}

/// `abstract`, `virtual` or `override`, if the method is declared so.
/// A method that only implements an interface is virtual, new and final in metadata, and plain in C#.
fn dispatch_keyword(method: &MethodDef) -> Option<&'static str> {
    let has = |flag: u16| method.flags & flag != 0;
    if has(ABSTRACT) {
        Some("abstract")
    } else if has(VIRTUAL) && has(NEW_SLOT) && !has(FINAL) {
        Some("virtual")
    } else if has(VIRTUAL) && !has(NEW_SLOT) && !method.is_static() {
        Some("override")
    } else {
        None
    }
}

/// The symbol of the operator that a method such as `op_Addition` implements.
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
