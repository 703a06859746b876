//! Types, directives and constants as C# source that means the same in any scope.
//!
//! Names come from the program's files, so each is checked to be an identifier, and text is written with escapes.

use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};

use crate::metadata::ecma::rows::TypeSpec;
use crate::metadata::ecma::signature::Type as Signature;
use crate::metadata::ecma::{Primitive, Token, Value as Constant};
use crate::metadata::pdb::{ConstantValue, Import, LocalConstant};
use crate::metadata::symbols::{Assembly, TypeAttributes, TypeName, literal};
use crate::runtime::values::{ScalarType, Type};

/// A tuple of more elements than this keeps the rest in a tuple of their own.
const TUPLE_ELEMENTS: usize = 7;

/// The name under which the compiler is shown something that it once generated, such as a closure or one of its
/// fields. `csharp/Names.cs` makes the same. Any other name stays as it is.
pub fn speakable(name: &str) -> String {
    if !name.starts_with('<') {
        return name.to_owned();
    }
    replace_punctuation(name)
}

/// The same for a field of a closure or a state machine, whose generated names have more than one form.
pub fn replace_punctuation(name: &str) -> String {
    let is_kept = |each: char| !each.is_ascii() || each.is_ascii_alphanumeric() || each == '`';
    let replace = |each| if is_kept(each) { each } else { '_' };
    name.chars().map(replace).collect()
}

/// A name as an identifier, even if it is a keyword.
pub fn identifier(name: &str) -> Result<String> {
    let is_part = |each: char| each.is_alphanumeric() || each == '_';
    let starts_well = name.starts_with(|first: char| !first.is_numeric());
    ensure!(
        starts_well && name.chars().all(is_part),
        "C# cannot spell the name {name:?}"
    );
    Ok(format!("@{name}"))
}

fn namespace(name: &str) -> Result<String> {
    let parts: Result<Vec<_>> = name.split('.').map(identifier).collect();
    Ok(format!("global::{}", parts?.join(".")))
}

/// A class, a struct or an enum. Each type of a nesting takes its own share of the arguments.
pub fn named(name: &TypeName, arguments: &[String]) -> Result<String> {
    let mut rest = arguments;
    let mut parts = Vec::new();
    for part in &name.path {
        let (bare, arity) = match part.rsplit_once('`') {
            Some((bare, digits)) => (bare, digits.parse()?),
            None => (part.as_str(), 0),
        };
        let own = rest.split_off(..arity);
        let own = own.context("a type has too few type arguments")?;
        let mut spelled = identifier(&speakable(bare))?;
        if !own.is_empty() {
            write!(spelled, "<{}>", own.join(", "))?;
        }
        parts.push(spelled);
    }
    ensure!(rest.is_empty(), "a type has too many type arguments");
    Ok(match name.namespace.as_str() {
        "" => format!("global::{}", parts.join(".")),
        outer => format!("{}.{}", namespace(outer)?, parts.join(".")),
    })
}

fn keyword(kind: Primitive) -> String {
    match kind {
        Primitive::TypedReference => "global::System.TypedReference".to_owned(),
        _ => ScalarType::from(kind).keyword().to_owned(),
    }
}

/// An array of a type that may be an array itself. C# writes the outermost array's brackets first.
fn array(element: &str, rank: u32) -> String {
    let (innermost, inner_ranks) =
        element.split_at(element.trim_end_matches(['[', ',', ']']).len());
    let commas = ",".repeat(rank.saturating_sub(1) as usize);
    format!("{innermost}[{commas}]{inner_ranks}")
}

/// One of the target's types.
pub fn runtime_type(ty: &Type) -> Result<String> {
    if ty.is_array() {
        return Ok(array(&runtime_type(&ty.element()?)?, ty.raw.rank()?));
    }
    let definition = ty.definition.as_ref();
    let definition = definition.context("the type has no metadata")?;
    let arguments: Result<Vec<_>> = ty.arguments().iter().map(runtime_type).collect();
    let name = definition.assembly.type_name(definition.id.token())?;
    named(&name, &arguments?)
}

/// Spells one signature of an assembly.
pub struct Speller<'a> {
    assembly: &'a Assembly,
    /// The identifiers of the type's and of the method's generic parameters.
    type_parameters: &'a [String],
    method_parameters: &'a [String],
    /// What is left of the two lists, which follow the signature's types in the order in which they are written.
    tuple_names: &'a [Option<String>],
    dynamic_flags: &'a [bool],
}

impl<'a> Speller<'a> {
    pub fn new(
        assembly: &'a Assembly,
        type_parameters: &'a [String],
        method_parameters: &'a [String],
        attributes: &'a TypeAttributes,
    ) -> Self {
        Self {
            assembly,
            type_parameters,
            method_parameters,
            tuple_names: &attributes.tuple_names,
            dynamic_flags: &attributes.dynamic_flags,
        }
    }

    /// The type, or for a `ref` the type that it refers to.
    pub fn spell(&mut self, signature: &Signature) -> Result<String> {
        let is_dynamic = self.dynamic_flags.split_off_first() == Some(&true);
        let parameter = |names: &[String], index: u32| {
            let name = names.get(index as usize).cloned();
            name.context("a type parameter is not known")
        };
        Ok(match signature {
            Signature::Primitive(Primitive::Object) if is_dynamic => "dynamic".to_owned(),
            Signature::Primitive(kind) => keyword(*kind),
            Signature::Named {
                token, arguments, ..
            } => self.instance(&self.assembly.type_name(*token)?, arguments)?,
            Signature::Vector(element) => array(&self.spell(element)?, 1),
            Signature::Array { element, rank } => array(&self.spell(element)?, *rank),
            Signature::Pointer(referent) => format!("{}*", self.spell(referent)?),
            Signature::ByRef(inner) | Signature::Modified { inner, .. } => self.spell(inner)?,
            Signature::TypeParameter(index) => parameter(self.type_parameters, *index)?,
            Signature::MethodParameter(index) => parameter(self.method_parameters, *index)?,
            Signature::FunctionPointer(_) => bail!("a function pointer is not supported"),
        })
    }

    fn instance(&mut self, name: &TypeName, arguments: &[Signature]) -> Result<String> {
        let count = self.tuple_len(name, arguments)?;
        let names = self.tuple_names.split_off(..count).unwrap_or_default();
        if names.iter().all(Option::is_none) {
            let arguments: Result<Vec<_>> = arguments.iter().map(|each| self.spell(each)).collect();
            return named(name, &arguments?);
        }
        let mut elements = self.tuple_elements(arguments, count)?;
        for (element, name) in elements.iter_mut().zip(names) {
            if let Some(name) = name {
                write!(element, " {}", identifier(name)?)?;
            }
        }
        Ok(format!("({})", elements.join(", ")))
    }

    /// The number of a tuple's elements. It is 0 for any other type.
    fn tuple_len(&self, name: &TypeName, arguments: &[Signature]) -> Result<usize> {
        if name.namespace != "System" || name.simple() != "ValueTuple" {
            return Ok(0);
        }
        let Some(rest) = arguments.get(TUPLE_ELEMENTS) else {
            return Ok(arguments.len());
        };
        let Some(token) = rest.definition() else {
            return Ok(0);
        };
        Ok(
            match self.tuple_len(&self.assembly.type_name(token)?, rest.arguments())? {
                0 => 0,
                more => TUPLE_ELEMENTS + more,
            },
        )
    }

    /// The types of the `count` elements of a tuple that has these type arguments.
    fn tuple_elements(&mut self, arguments: &[Signature], count: usize) -> Result<Vec<String>> {
        let mut elements = Vec::new();
        for argument in arguments.iter().take(TUPLE_ELEMENTS) {
            elements.push(self.spell(argument)?);
        }
        if let Some(rest) = arguments.get(TUPLE_ELEMENTS) {
            // The tuple of the rest has entries of its own in both lists, which say nothing.
            let more = count - TUPLE_ELEMENTS;
            self.dynamic_flags.split_off_first();
            self.tuple_names = self.tuple_names.get(more..).unwrap_or_default();
            elements.extend(self.tuple_elements(rest.arguments(), more)?);
        }
        Ok(elements)
    }
}

/// A TypeDef, a TypeRef or a TypeSpec that has no generic parameters.
fn token_type(assembly: &Assembly, token: Token) -> Result<String> {
    match token.id::<TypeSpec>() {
        Some(spec) => Speller::new(assembly, &[], &[], &TypeAttributes::default())
            .spell(&assembly.specified_type(spec)?),
        None => named(&assembly.type_name(token)?, &[]),
    }
}

pub fn directive(assembly: &Assembly, import: &Import) -> Result<String> {
    let imported = match import {
        Import::Namespace(name) => namespace(name)?,
        Import::Static(ty) => format!("static {}", token_type(assembly, *ty)?),
        Import::NamespaceAlias {
            alias,
            namespace: name,
        } => format!("{} = {}", identifier(alias)?, namespace(name)?),
        Import::TypeAlias { alias, ty } => {
            format!("{} = {}", identifier(alias)?, token_type(assembly, *ty)?)
        }
    };
    Ok(format!("using {imported};"))
}

pub fn constant_declaration(assembly: &Assembly, constant: &LocalConstant) -> Result<String> {
    let (ty, value) = match &constant.value {
        ConstantValue::Primitive(kind, value) => (keyword(*kind), primitive_literal(value)?),
        ConstantValue::Enum(ty, number) => (token_type(assembly, *ty)?, number.to_string()),
        ConstantValue::Decimal { mantissa, scale } => {
            let digits = literal::decimal(*mantissa < 0, mantissa.unsigned_abs(), *scale);
            ("decimal".to_owned(), format!("{digits}m"))
        }
        ConstantValue::Null(ty) => (token_type(assembly, *ty)?, "null".to_owned()),
    };
    let name = identifier(&constant.name)?;
    Ok(format!("const {ty} {name} = ({ty})({value});"))
}

fn primitive_literal(value: &Constant) -> Result<String> {
    Ok(match value {
        Constant::Null => "null".to_owned(),
        Constant::Bool(value) => value.to_string(),
        Constant::Char(unit) => unit.to_string(),
        Constant::Integer(number) => number.to_string(),
        Constant::Single(number) if number.is_finite() => format!("{number:e}f"),
        Constant::Double(number) if number.is_finite() => format!("{number:e}d"),
        Constant::Single(_) | Constant::Double(_) => literal::write(value),
        Constant::String(text) => {
            let units = text.encode_utf16().map(|unit| format!("\\u{unit:04X}"));
            format!("\"{}\"", units.collect::<String>())
        }
        Constant::Type(_) | Constant::Array(_) => bail!("the constant has no value"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn type_name(namespace: &str, path: &[&str]) -> TypeName {
        TypeName {
            namespace: namespace.to_owned(),
            path: path.iter().map(|&part| part.to_owned()).collect(),
        }
    }

    #[test]
    fn each_nested_type_takes_its_own_arguments() {
        let closure = type_name("Shop.event", &["Service`1", "<>c__DisplayClass5_0`2"]);
        let arguments = ["A", "B", "C"].map(str::to_owned);
        assert_eq!(
            named(&closure, &arguments).unwrap(),
            "global::@Shop.@event.@Service<A>.@__c__DisplayClass5_0<B, C>"
        );
        assert!(named(&closure, &arguments[1..]).is_err());
    }

    #[test]
    fn the_outermost_array_is_written_first() {
        assert_eq!(array(&array("int", 1), 2), "int[,][]");
    }

    #[test]
    fn a_name_or_a_text_cannot_become_code() {
        for name in ["", "1a", "a b", "a;Run()", "a\u{2028}b", "a//"] {
            assert!(identifier(name).is_err(), "{name}");
            assert!(named(&type_name("", &[name]), &[]).is_err(), "{name}");
        }
        let text = Constant::String("\";\u{2028}".to_owned());
        assert_eq!(primitive_literal(&text).unwrap(), r#""\u0022\u003B\u2028""#);
    }
}
