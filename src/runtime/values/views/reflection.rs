//! Types, members and delegates, shown by their names.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::view::{Part, View};
use crate::metadata::ecma::rows::{MethodDef, Property};
use crate::metadata::ecma::{Id, Row, Token};
use crate::metadata::names::{NameTree, Spelling};
use crate::runtime::clr::{self, Cast, MethodTable, ModuleAddress};
use crate::runtime::modules::Module;
use crate::runtime::values::collections::Sequence;
use crate::runtime::values::target::Target;
use crate::runtime::values::value::{Shape, Value};

pub fn view(value: &Value, name: &str, _limit: usize) -> Result<Option<View>> {
    Ok(Some(match name {
        "System.RuntimeType" => View::text(format!("typeof({})", type_name(value)?)),
        "System.Reflection.RuntimeMethodInfo" | "System.Reflection.RuntimeConstructorInfo" => {
            let (module, method) = method_of(value)?;
            let declaration = module.assembly()?.declaration(method)?;
            View::text(member_line(value)? + &declaration.overload_text())
        }
        "System.Reflection.RuntimePropertyInfo" | "System.Reflection.RtFieldInfo" => {
            View::text(member_line(value)?)
        }
        "System.MulticastDelegate" => delegate(value)?,
        _ => return Ok(None),
    }))
}

/// The name of the type that a `Type` stands for. This fails for a pointer, a `ref` and a generic parameter.
pub fn type_name(ty: &Value) -> Result<String> {
    let name = ty.target().sos()?.type_name(table_of(ty)?)?;
    Ok(NameTree::parse(&name)
        .in_csharp()
        .print(Spelling::QualifiedCSharp))
}

fn table_of(ty: &Value) -> Result<MethodTable> {
    /// The bit of a type's handle that says that it is no MethodTable.
    const TYPE_DESC: u64 = 2;
    let handle = ty.integer_at("m_handle")? as u64;
    ensure!(handle & TYPE_DESC == 0, "the type has no MethodTable");
    Ok(MethodTable(handle))
}

fn member_line(member: &Value) -> Result<String> {
    let owner = type_name(&member.path("m_declaringType")?)?;
    Ok(format!("{owner}.{}", member_name(member)?))
}

/// The name of a method, a property or a field. The object has it only once it has been asked for.
pub fn member_name(member: &Value) -> Result<String> {
    let sos = member.target().sos()?;
    let declaring_type = sos.type_of(table_of(&member.path("m_declaringType")?)?)?;
    let module = module_at(member.target(), declaring_type.module)?;
    let assembly = module.assembly()?;
    let token = match member.ty()?.generic_name.as_str() {
        "System.Reflection.RuntimePropertyInfo" => {
            let id: Id<Property> = id_of(member.integer_at("m_token")? as u32)?;
            return Ok(assembly
                .tables
                .string(assembly.tables.get(id)?.name)?
                .into_owned());
        }
        "System.Reflection.RtFieldInfo" => {
            let token = sos.field_token(member.integer_at("m_fieldHandle")? as u64)?;
            Token::from_value(token).context("the field has no token")?
        }
        _ => method_of(member)?.1.token(),
    };
    Ok(assembly.member(token)?.1.into_owned())
}

fn method_of(info: &Value) -> Result<(Rc<Module>, Id<MethodDef>)> {
    let method = info
        .target()
        .sos()?
        .method(info.integer_at("m_handle")? as u64)?;
    Ok((
        module_at(info.target(), method.module)?,
        id_of(method.token)?,
    ))
}

fn id_of<R: Row>(token: u32) -> Result<Id<R>> {
    Token::from_value(token)
        .and_then(Token::id)
        .context("the member has no metadata")
}

fn module_at(target: &Target, address: ModuleAddress) -> Result<Rc<Module>> {
    let base = target.sos()?.module_base(address)?;
    let mut modules = target.modules.all().into_iter();
    let found = modules.find(|module| base != 0 && module.raw.base() == Ok(base));
    found.context("the module has no file")
}

/// A delegate's method and target, or the delegates that it combines.
fn delegate(delegate: &Value) -> Result<View> {
    let combined = delegate.path("_invocationList|_helperObject")?;
    if matches!(combined.shape()?, Shape::Array) {
        let is_wrapped = combined.ty()?.element()?.is_value_type();
        let count = delegate.count_at("_invocationCount|_extraData")?;
        let items = Sequence::slice(combined, 0, count)?;
        // From .NET 11 each delegate of the list is inside a struct.
        let items = if is_wrapped {
            items.field_of_each("Value")
        } else {
            items
        };
        return Ok(View::default().showing_items(items));
    }
    let function = delegate
        .raw_content()?
        .to::<clr::DelegateValue>()?
        .function()?;
    let module = delegate.target().modules.of(function.module()?);
    let name = module.method_name(id_of(function.token()?)?);
    let view = View::record([("Method", Part::text(name, "System.Reflection.MethodInfo"))]);
    // A delegate that is bound to no object is its own `_target`.
    let target = delegate.path("_target")?;
    if target.is_null()? || target.address()? == delegate.address()? {
        return Ok(view);
    }
    Ok(view.with("Target", target))
}
