//! Describes a frame to the compiler, and keeps the values that the compiled code will be given.

use anyhow::{Context, Result, ensure};

use super::protocol::{Constant, Parameter, Passing, RuntimeTypes, Scope, Variable};
use super::spelling::{self, Speller};
use crate::metadata::ecma::rows::InterfaceImpl;
use crate::metadata::ecma::signature::Type as Signature;
use crate::metadata::ecma::{ElementType, Primitive, Token};
use crate::metadata::symbols::Assembly;
use crate::runtime::clr;
use crate::runtime::debug::optimization;
use crate::runtime::debug::runner::is_ref_struct;
use crate::runtime::inspect::declarations::{self, Declaration, Origin};
use crate::runtime::inspect::{Frame, exceptions, locals};
use crate::runtime::values::{Field, Type, Value, VariableSlot};

const EXCEPTION: &str = "$exception";
const THIS: &str = "this";
const DYNAMIC_OBJECT: &str = "System.Dynamic.IDynamicMetaObjectProvider";

/// A frame as one expression sees it. It has only the variables and constants whose names occur in the text.
pub struct FrameScope {
    pub scope: Scope,
    /// The value for each of the scope's parameters.
    pub values: Vec<Value>,
    /// The variables that may hold something of another type than they were declared with.
    polymorphic: Vec<(String, Value)>,
}

impl FrameScope {
    pub fn read(text: &str, thread: &clr::Thread, frame: &Frame) -> Result<Self> {
        let mut this = Self {
            scope: method_scope(text, frame)?,
            values: Vec::new(),
            polymorphic: Vec::new(),
        };
        let (variables, closures) = locals::variables_and_closures(frame)?;
        for closure in closures {
            this.add_closure(closure)?;
        }
        for variable in variables {
            if variable.name == THIS || mentions(text, &variable.name) {
                this.add_variable(&variable, frame);
            }
        }
        if text.contains(EXCEPTION) {
            this.add_exception(thread, frame);
        }
        Ok(this)
    }

    /// Adds a parameter, and gives its position.
    fn add_parameter(&mut self, parameter: Parameter, value: Value) -> usize {
        self.scope.parameters.push(parameter);
        self.values.push(value);
        self.values.len() - 1
    }

    /// Adds a closure or a state machine. Its variables are used where they are, as the frame's own code uses them.
    fn add_closure(&mut self, closure: Value) -> Result<()> {
        let ty = closure.ty()?;
        let definition = ty.definition.as_ref();
        let definition = definition.context("a closure has no metadata")?;
        let token = definition.id.token();
        // A closure repeats the type parameters that are in scope, under their own names.
        let arguments = generic_parameters(&definition.assembly, token)?;
        let parameter = Parameter {
            name: format!("__closure{}", self.values.len()),
            r#type: spelling::named(&definition.assembly.type_name(token)?, &arguments)?,
            passing: if ty.is_value_type() {
                Passing::Reference
            } else {
                Passing::Value
            },
            can_be_copied: true,
            closure_token: token.value(),
        };
        self.add_parameter(parameter, closure);
        Ok(())
    }

    /// Adds a variable. One that cannot be passed is added with the reason, which matters only if it is used.
    fn add_variable(&mut self, variable: &declarations::Variable, frame: &Frame) {
        let described = self.describe(variable, frame);
        self.scope
            .variables
            .push(described.unwrap_or_else(|cause| Variable {
                name: variable.name.clone(),
                problem: Some(format!("{cause:#}")),
                ..Variable::default()
            }));
    }

    fn describe(&mut self, variable: &declarations::Variable, frame: &Frame) -> Result<Variable> {
        let declaration = variable.origin.declaration(frame)?;
        let ty = declared_type(&declaration, &variable.origin, frame)?;
        let (parameter, path) = match &variable.origin {
            Origin::Field(owner, field) => self.path_of_field(owner, field)?,
            Origin::Slot(_) => {
                let name = match variable.name.as_str() {
                    THIS => "__this".to_owned(),
                    other => spelling::identifier(other)?,
                };
                let value = &variable.value;
                let held = value.ty()?;
                let parameter = Parameter {
                    name: name.clone(),
                    r#type: ty.clone(),
                    passing: passing(variable, frame)?,
                    can_be_copied: !ty.ends_with('*') && !is_ref_struct(&held)?,
                    closure_token: 0,
                };
                (self.add_parameter(parameter, value.clone()), name)
            }
        };
        if may_hold_another_type(&declaration.signature) {
            self.polymorphic
                .push((variable.name.clone(), variable.value.clone()));
        }
        Ok(Variable {
            name: variable.name.clone(),
            path,
            r#type: ty,
            parameter,
            problem: None,
        })
    }

    /// The position of the parameter that has a field, and the source by which the field is reached.
    fn path_of_field(&self, owner: &Type, field: &Field) -> Result<(usize, String)> {
        let token = owner
            .definition
            .as_ref()
            .map(|each| each.id.token().value());
        let parameters = &self.scope.parameters;
        let position = parameters
            .iter()
            .position(|each| Some(each.closure_token) == token)
            .context("its closure cannot be read")?;
        let field = spelling::identifier(&spelling::replace_punctuation(&field.name))?;
        Ok((position, format!("{}.{field}", parameters[position].name)))
    }

    fn add_exception(&mut self, thread: &clr::Thread, frame: &Frame) {
        let mut variable = Variable {
            name: EXCEPTION.to_owned(),
            path: "__exception".to_owned(),
            r#type: "global::System.Exception".to_owned(),
            ..Variable::default()
        };
        if let Some(exception) = exceptions::current(&frame.target, thread) {
            self.polymorphic
                .push((EXCEPTION.to_owned(), exception.clone()));
            let parameter = Parameter {
                name: variable.path.clone(),
                r#type: variable.r#type.clone(),
                passing: Passing::Value,
                can_be_copied: true,
                closure_token: 0,
            };
            variable.parameter = self.add_parameter(parameter, exception);
        } else {
            variable.problem = Some("the thread has no exception".to_owned());
        }
        self.scope.variables.push(variable);
    }

    /// The types of what the variables hold. A type that C# cannot name is left out, so only the declared one is used.
    pub fn runtime_types(&self, frame: &Frame) -> RuntimeTypes {
        let with_type =
            |(name, value): &(String, Value)| Some((name.clone(), runtime_type(value, frame)?));
        self.polymorphic.iter().filter_map(with_type).collect()
    }
}

/// Whether a name may occur in an expression. An escape in the text could spell any name.
fn mentions(text: &str, name: &str) -> bool {
    let is_separator = |each: char| each.is_ascii() && !each.is_ascii_alphanumeric() && each != '_';
    if text.is_ascii() && !text.contains("\\u") && !text.contains("\\U") {
        return text.split(is_separator).any(|word| word == name);
    }
    true
}

fn runtime_type(value: &Value, frame: &Frame) -> Option<String> {
    if value.is_null().ok()? {
        return None;
    }
    let ty = value.ty().ok()?;
    if is_dynamic_object(&ty) {
        return Some("dynamic".to_owned());
    }
    // Only in the frame's own assembly do generated types get names.
    if ty.generic_name.contains('<') && !ty.is_defined_in(&frame.module) {
        return None;
    }
    spelling::runtime_type(&ty).ok()
}

/// What the frame's method has in scope, before any variable is added.
fn method_scope(text: &str, frame: &Frame) -> Result<Scope> {
    let assembly = frame.module.assembly()?;
    let mut type_name = assembly.type_name(assembly.declaring_type(frame.method)?.token())?;
    for part in &mut type_name.path {
        *part = spelling::speakable(part);
    }
    let mut scope = Scope {
        type_name: type_name.reflection(),
        method_token: frame.method.token().value(),
        language_version: None,
        checks_overflow: false,
        imports: Vec::new(),
        constants: Vec::new(),
        variables: Vec::new(),
        parameters: Vec::new(),
    };
    let Some(pdb) = frame.module.pdb() else {
        return Ok(scope);
    };
    if pdb.compilation_option("language")?.as_deref() == Some("C#") {
        scope.language_version = pdb.compilation_option("language-version")?;
        scope.checks_overflow = pdb.compilation_option("checked")?.as_deref() == Some("True");
    }
    for imports in pdb.imports(frame.method)? {
        let directives = imports.iter();
        let directives = directives.map(|import| spelling::directive(assembly, import));
        scope.imports.push(directives.collect::<Result<_>>()?);
    }
    for constant in pdb.constants(frame.method, frame.offset)? {
        if mentions(text, &constant.name) {
            scope.constants.push(Constant {
                declaration: spelling::constant_declaration(assembly, &constant)?,
                name: constant.name,
            });
        }
    }
    Ok(scope)
}

fn generic_parameters(assembly: &Assembly, owner: Token) -> Result<Vec<String>> {
    let names = assembly.generic_parameters(owner)?;
    names
        .iter()
        .map(|name| spelling::identifier(name))
        .collect()
}

fn declared_type(declaration: &Declaration, origin: &Origin, frame: &Frame) -> Result<String> {
    let assembly = &declaration.assembly;
    let of_type = generic_parameters(assembly, declaration.owner.token())?;
    let of_method = generic_parameters(frame.module.assembly()?, frame.method.token())?;
    // The flags of a local, unlike those of a parameter, have no entry for `ref`.
    let signature = match (origin, &declaration.signature) {
        (Origin::Slot(VariableSlot::Local(_)), Signature::ByRef(referent)) => referent,
        (_, signature) => signature,
    };
    Speller::new(assembly, &of_type, &of_method, &declaration.attributes).spell(signature)
}

/// How an argument or a local is passed.
fn passing(variable: &declarations::Variable, frame: &Frame) -> Result<Passing> {
    let value = &variable.value;
    let raw = value.variable()?;
    let is_reference = ElementType(raw.element_type()?) == ElementType::BYREF;
    // Optimized code may keep a variable in a register as well, and need not show its place to the collector.
    let has_fixed_place =
        !frame.is_awaiting && !optimization::is_optimized(&frame.module) && raw.address()? != 0;
    if is_reference {
        ensure!(
            !value.is_null()? || value.reference().is_ok(),
            "it refers to nothing yet"
        );
    }
    let is_object = value.reference().is_ok();
    Ok(if variable.name == THIS && is_object {
        Passing::Value
    } else if has_fixed_place && is_reference {
        Passing::AddressOfReference
    } else if has_fixed_place {
        Passing::Address
    } else if !is_object && value.ty()?.primitive.is_none() && value.address()? != 0 {
        Passing::Reference
    } else {
        Passing::Value
    })
}

fn may_hold_another_type(signature: &Signature) -> bool {
    match signature.unmodified() {
        Signature::ByRef(referent) => may_hold_another_type(referent),
        Signature::Named { is_value_type, .. } => !is_value_type,
        Signature::Primitive(kind) => *kind == Primitive::Object,
        Signature::TypeParameter(_) | Signature::MethodParameter(_) => true,
        _ => false,
    }
}

/// Whether a type decides for itself what members it has, as `ExpandoObject` does.
fn is_dynamic_object(ty: &Type) -> bool {
    let lists_it = |owner: Type| {
        let Some(definition) = &owner.definition else {
            return false;
        };
        let assembly = &definition.assembly;
        let rows = assembly
            .tables
            .rows_of::<InterfaceImpl>(definition.id.token());
        let names = rows.unwrap_or_default().into_iter();
        names
            .filter_map(|(_, row)| assembly.type_name(row.interface).ok())
            .any(|name| name.reflection() == DYNAMIC_OBJECT)
    };
    ty.lineage().any(lists_it)
}
