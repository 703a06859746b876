//! The common nodes of `System.Linq.Expressions`, shown as the C# that they stand for.

use anyhow::{Context, Result, bail};

use super::reflection::{member_name, type_name};
use super::view::{CutText, View, word_at};
use crate::metadata::symbols::literal;
use crate::runtime::values::collections::Sequence;
use crate::runtime::values::value::{Shape, Value};

const NAMESPACE: &str = "System.Linq.Expressions.";
/// How deep a tree is written. Some nodes write nothing before their first operand, so the line's limit is no bound.
const MAX_DEPTH: usize = 32;
const MAX_OPERANDS: usize = 32;

pub fn view(value: &Value, name: &str, limit: usize) -> Result<Option<View>> {
    if name != "System.Linq.Expressions.Expression" {
        return Ok(None);
    }
    let mut writer = Writer {
        line: CutText::new(limit),
        depth: 0,
    };
    writer.write(value)?;
    Ok(Some(View::text(writer.line.finish())))
}

struct Writer {
    line: CutText,
    depth: usize,
}

impl Writer {
    fn write(&mut self, node: &Value) -> Result<()> {
        if self.line.is_full() {
            return Ok(());
        }
        if self.depth == MAX_DEPTH {
            self.line.push("…");
            return Ok(());
        }
        self.depth += 1;
        for owner in node.ty()?.lineage() {
            if let Some(kind) = owner.generic_name.strip_prefix(NAMESPACE)
                && self.write_known(node, kind)?
            {
                self.depth -= 1;
                return Ok(());
            }
        }
        bail!("the kind of node is not known")
    }

    /// Writes a node of this class, and tells whether the class is known.
    fn write_known(&mut self, node: &Value, class: &str) -> Result<bool> {
        match class {
            "LambdaExpression" => {
                match &operands(node, "_par")?[..] {
                    [only] => self.write(only)?,
                    parameters => self.write_list(parameters)?,
                }
                self.write_after(" => ", &node.path("_body")?)?;
            }
            "ParameterExpression" => match word_at(node, "Name")?.as_str() {
                "" => self.line.push("_"),
                name => self.line.push(name),
            },
            "ConstantExpression" => self.write_constant(&node.path("Value")?)?,
            "SimpleBinaryExpression" | "LogicalBinaryExpression" => {
                let operator = binary_operator(&node_type(node)?)?;
                self.write_after("(", &node.path("Left")?)?;
                self.write_after(&format!(" {operator} "), &node.path("Right")?)?;
                self.line.push(")");
            }
            "UnaryExpression" => {
                self.write_after(&unary_operator(node)?, &node.path("Operand")?)?
            }
            "FullConditionalExpression" => {
                self.write_after("(", &node.path("Test")?)?;
                self.write_after(" ? ", &node.path("IfTrue")?)?;
                self.write_after(" : ", &node.path("_false")?)?;
                self.line.push(")");
            }
            "MemberExpression" => {
                self.write_member(
                    Some(node.path("Expression")?),
                    &node.path("_field|_property")?,
                )?;
            }
            "MethodCallExpression" => {
                self.write_member(node.path("_instance").ok(), &node.path("Method")?)?;
                self.write_list(&operands(node, "_arg")?)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn write_after(&mut self, text: &str, node: &Value) -> Result<()> {
        self.line.push(text);
        self.write(node)
    }

    fn write_list(&mut self, nodes: &[Value]) -> Result<()> {
        self.line.push("(");
        for (index, node) in nodes.iter().enumerate() {
            self.write_after(if index == 0 { "" } else { ", " }, node)?;
        }
        self.line.push(")");
        Ok(())
    }

    fn write_member(&mut self, receiver: Option<Value>, member: &Value) -> Result<()> {
        match receiver {
            // A captured variable is a field of its closure.
            Some(receiver) if is_closure(&receiver) => {}
            Some(receiver) if !receiver.is_null()? => {
                self.write(&receiver)?;
                self.line.push(".");
            }
            _ => self
                .line
                .push(&(type_name(&member.path("m_declaringType")?)? + ".")),
        }
        self.line.push(&member_name(member)?);
        Ok(())
    }

    fn write_constant(&mut self, value: &Value) -> Result<()> {
        let text = match value.shape()? {
            Shape::Null => "null".to_owned(),
            Shape::Scalar(scalar) => scalar.literal(),
            Shape::Enum(ty, number) => ty.enum_text(number, " | "),
            Shape::String => {
                literal::quote(&value.text(self.line.enough())?.unwrap_or_default(), '"')
            }
            _ => format!("{{{}}}", value.ty()?.short_name()),
        };
        self.line.push(&text);
        Ok(())
    }
}

fn is_closure(node: &Value) -> bool {
    let constant = node.path("Value").and_then(|value| value.ty());
    constant.is_ok_and(|ty| ty.generic_name.contains("<>c__DisplayClass"))
}

/// A node's parameters or arguments. Each has a field that starts with `prefix`, or the first such field has them all.
fn operands(node: &Value, prefix: &str) -> Result<Vec<Value>> {
    let mut fields = node.fields()?;
    fields.retain(|(field, _)| field.name.starts_with(prefix));
    if let Some((_, first)) = fields.first()
        && let Some(all) = Sequence::of(first)?
    {
        if all.len > MAX_OPERANDS {
            bail!("there are too many operands");
        }
        return all
            .items_from(0)
            .map(|item| Ok(item?.into_value()))
            .collect();
    }
    Ok(fields.into_iter().map(|(_, operand)| operand).collect())
}

/// The name of a node's `ExpressionType`.
fn node_type(node: &Value) -> Result<String> {
    match node.path("NodeType")?.shape()? {
        Shape::Enum(ty, number) => Ok(ty.enum_text(number, "")),
        _ => bail!("the node has no type"),
    }
}

fn binary_operator(node_type: &str) -> Result<&'static str> {
    const OPERATORS: [(&str, &str); 19] = [
        ("Add", "+"),
        ("Subtract", "-"),
        ("Multiply", "*"),
        ("Divide", "/"),
        ("Modulo", "%"),
        ("And", "&"),
        ("Or", "|"),
        ("ExclusiveOr", "^"),
        ("LeftShift", "<<"),
        ("RightShift", ">>"),
        ("AndAlso", "&&"),
        ("OrElse", "||"),
        ("Coalesce", "??"),
        ("Equal", "=="),
        ("NotEqual", "!="),
        ("LessThan", "<"),
        ("LessThanOrEqual", "<="),
        ("GreaterThan", ">"),
        ("GreaterThanOrEqual", ">="),
    ];
    let found = OPERATORS.iter().find(|(name, _)| *name == node_type);
    Ok(found.context("the operator is not known")?.1)
}

fn unary_operator(node: &Value) -> Result<String> {
    Ok(match node_type(node)?.as_str() {
        "Quote" => String::new(),
        "Negate" => "-".to_owned(),
        "Not" => match type_name(&node.path("Type")?)?.trim_end_matches('?') {
            "bool" => "!".to_owned(),
            "int" | "uint" | "long" | "ulong" => "~".to_owned(),
            _ => bail!("the operator is the type's own"),
        },
        "OnesComplement" => "~".to_owned(),
        "Convert" => format!("({})", type_name(&node.path("Type")?)?),
        _ => bail!("the operator is not known"),
    })
}
