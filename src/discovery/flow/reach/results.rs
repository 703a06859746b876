//! What a method returns: whether that can be null, and of which types it is.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};

use super::body::{Body, Source};
use super::code::OwnCode;
use crate::discovery::reflection::{Callee, Method, Ty};
use crate::metadata::ecma::il::op;

/// How many calls deep a result is followed. A deeper one is what its declaration says.
const MAX_DEPTH: usize = 8;

/// The methods that test their argument for null.
const NULL_TESTS: [&str; 9] = [
    "op_Equality",
    "op_Inequality",
    "ReferenceEquals",
    "get_HasValue",
    "IsNullOrEmpty",
    "IsNullOrWhiteSpace",
    "ThrowIfNull",
    "ThrowIfNullOrEmpty",
    "ThrowIfNullOrWhiteSpace",
];

/// How strong the signs are that a value can be null.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nullness {
    Never,
    Unknown,
    /// A declaration says so, or the value comes from a method that returns null.
    Declared,
    /// The method itself has a `return null`.
    Literal,
}

/// Finds out which methods can return null, and remembers it.
#[derive(Default)]
pub struct NullResults(RefCell<HashMap<(Method, usize), Nullness>>);

impl NullResults {
    /// Whether a method's result, or that of its task, is known to be null at times.
    pub fn can_be_null(&self, code: &OwnCode, method: &Method) -> bool {
        self.of_method(code, method, 0) >= Nullness::Declared
    }

    fn of_method(&self, code: &OwnCode, method: &Method, depth: usize) -> Nullness {
        let key = (method.clone(), depth);
        if let Some(known) = self.0.borrow().get(&key) {
            return *known;
        }
        let body = (depth < MAX_DEPTH).then(|| code.body(method)).flatten();
        let by_code = body.map_or(Nullness::Unknown, |body| self.of_body(code, &body, depth));
        let nullness = with_declaration(by_code, method);
        self.0.borrow_mut().insert(key, nullness);
        nullness
    }

    fn of_body(&self, code: &OwnCode, body: &Body, depth: usize) -> Nullness {
        if body.is_iterator {
            return Nullness::Never;
        }
        let of_value = |source: Source| match source {
            Source::Result(index) | Source::Written(index) => {
                self.of_instruction(code, body, source, index, depth)
            }
            Source::Argument(_) | Source::Unknown => Nullness::Unknown,
        };
        // Code that tests a value for null is taken to deal with it, if it has any other way out.
        let untested = returned_values(body, |source| {
            !is_compared(body, source) && !is_dereferenced(body, source)
        });
        if let Some(nullness) = untested.into_iter().map(of_value).max() {
            return nullness;
        }
        match returned_values(body, |_| true)[..] {
            [only]
                if !may_throw_or_repeat(body)
                    && returned_values(body, |source| !is_compared(body, source)).is_empty() =>
            {
                of_value(only).min(Nullness::Unknown)
            }
            _ => Nullness::Never,
        }
    }

    fn of_instruction(
        &self,
        code: &OwnCode,
        body: &Body,
        source: Source,
        index: usize,
        depth: usize,
    ) -> Nullness {
        let is_nullable = || {
            body.named_type(index)
                .is_some_and(|ty| ty.underlying().is_some())
        };
        match (body.opcode(index), body.callee(index)) {
            (op::LDNULL, _) if returns_at_once(body, index) => Nullness::Literal,
            (op::INITOBJ, _) if is_nullable() && returns_at_once(body, index) => Nullness::Literal,
            (op::LDSTR | op::NEWARR | op::LDELEM_REF, _) => Nullness::Never,
            (op::BOX, _) if !is_nullable() => Nullness::Never,
            (_, Some(callee)) if callee.name == ".ctor" => Nullness::Never,
            // An `out` argument is as good as tested if the call's result is.
            (_, Some(_)) if source == Source::Written(index) => {
                if is_compared(body, Source::Result(index)) {
                    Nullness::Never
                } else {
                    Nullness::Unknown
                }
            }
            (_, Some(callee)) => self.of_call(code, callee, depth).min(Nullness::Declared),
            _ => Nullness::Unknown,
        }
    }

    fn of_call(&self, code: &OwnCode, callee: &Callee, depth: usize) -> Nullness {
        if let Some(target) = code.sure_target(callee) {
            return self.of_method(code, &target, depth + 1);
        }
        if let Some(declared) = callee.resolve() {
            return with_declaration(Nullness::Unknown, &declared);
        }
        let name = callee.name.as_str();
        match callee.owner.name() {
            _ if gives_item(callee) && callee.returns.underlying().is_none() => Nullness::Never,
            // The overloads with a default of the caller's own have a parameter of the result's type.
            "System.Linq.Enumerable" if name.ends_with("OrDefault") => {
                if callee.parameters.contains(&callee.returns) {
                    Nullness::Unknown
                } else {
                    Nullness::Declared
                }
            }
            "System.Linq.Enumerable" if callee.type_arguments.contains(&callee.returns) => {
                Nullness::Unknown
            }
            "System.Linq.Enumerable" if !matches!(name, "Min" | "Max" | "Average") => {
                Nullness::Never
            }
            "System.String" | "System.Array" if !name.starts_with("Find") => Nullness::Never,
            _ if matches!(
                name,
                "ToString" | "ToStringAndClear" | "ToArray" | "Serialize"
            ) =>
            {
                Nullness::Never
            }
            _ => Nullness::Unknown,
        }
    }
}

/// Whether a method gives an item of a collection, and throws if there is none. The items are taken not to be null,
/// since a call's type arguments have no annotations.
fn gives_item(callee: &Callee) -> bool {
    let (owner, name) = (callee.owner.name(), callee.name.as_str());
    if owner == "System.Linq.Enumerable" {
        return matches!(name, "First" | "Last" | "Single" | "ElementAt");
    }
    owner.starts_with("System.Collections.")
        && !callee.owner.arguments().is_empty()
        && matches!(
            name,
            "get_Item" | "get_Current" | "Peek" | "Pop" | "Dequeue" | "GetOrAdd"
        )
}

/// What a method's code and its declaration say together.
fn with_declaration(by_code: Nullness, method: &Method) -> Nullness {
    match (method.gives_null(), by_code) {
        (_, Nullness::Never | Nullness::Literal) | (None, _) => by_code,
        (Some(true), _) => Nullness::Declared,
        (Some(false), _) => Nullness::Never,
    }
}

/// The sources of a method's result, with tasks unwrapped. A source that is not wanted is not unwrapped either.
fn returned_values(body: &Body, is_wanted: impl Fn(Source) -> bool) -> Vec<Source> {
    let mut seen = HashSet::default();
    let mut pending = body.returned();
    let mut values = Vec::new();
    while let Some(source) = pending.pop() {
        if !seen.insert(source) || !is_wanted(source) {
            continue;
        }
        match source {
            Source::Result(index) | Source::Written(index) if body.passed_on(index).is_some() => {
                pending.extend(body.passed_on(index).unwrap_or_default());
            }
            _ => values.push(source),
        }
    }
    values.sort();
    values
}

/// Whether a value is compared or branched on.
fn is_compared(body: &Body, source: Source) -> bool {
    body.consumers(source)
        .iter()
        .any(|&index| match body.callee(index) {
            Some(callee) => NULL_TESTS.contains(&callee.name.as_str()),
            None => matches!(
                body.opcode(index),
                op::BRFALSE..=op::BNE_UN | op::CEQ | op::CGT_UN | op::ISINST
            ),
        })
}

/// Whether a method is called on a value, which fails for null.
fn is_dereferenced(body: &Body, source: Source) -> bool {
    body.consumers(source).iter().any(|&index| {
        body.opcode(index) == op::CALLVIRT
            && body.operand(index, 0).contains(&source)
            && body.passed_on(index).is_none()
    })
}

/// Whether a method has a loop, or throws by itself or through a helper.
fn may_throw_or_repeat(body: &Body) -> bool {
    let is_helper = |callee: &Callee| {
        let is_marked = |method: Method| {
            method
                .attributes()
                .has("System.Diagnostics.CodeAnalysis.DoesNotReturn")
        };
        callee.name.starts_with("Throw") || callee.resolve().is_some_and(is_marked)
    };
    body.instructions
        .iter()
        .enumerate()
        .any(|(index, each)| match each.opcode {
            op::THROW => true,
            op::BR..=op::BLT_UN => each.operand as u32 <= each.offset,
            _ => body.callee(index).is_some_and(is_helper),
        })
}

/// Whether the method returns after an instruction without any further decision.
fn returns_at_once(body: &Body, mut index: usize) -> bool {
    while let Some(instruction) = body.instructions.get(index) {
        index = match instruction.opcode {
            op::RET => return true,
            op::BRFALSE..=op::SWITCH | op::THROW | op::RETHROW | op::ENDFINALLY => return false,
            op::BR | op::LEAVE => match body.index_of(instruction.operand as u32) {
                Some(target) if target > index => target,
                _ => return false,
            },
            _ => index + 1,
        };
    }
    false
}

/// The type of a value that a method returns.
pub struct ReturnedType {
    pub ty: Ty,
    /// Whether the value is of this very type, and not of one that derives from it.
    pub is_exact: bool,
}

/// The types of what a method returns, as far as its own instructions tell. Tasks that are made elsewhere stay tasks.
pub fn returned_types(code: &OwnCode, method: &Method) -> Vec<ReturnedType> {
    let Some(body) = code.body(method) else {
        return Vec::new();
    };
    // The compiler's class is a sequence of just the declared items.
    if body.is_iterator && method.return_type().simple_name() == "IEnumerable`1" {
        return vec![ReturnedType {
            ty: method.return_type(),
            is_exact: true,
        }];
    }
    let type_of = |source: Source| {
        let Source::Result(index) = source else {
            return None;
        };
        let (ty, is_exact) = match body.opcode(index) {
            op::NEWOBJ => (body.callee(index)?.owner.clone(), true),
            op::BOX => (body.named_type(index)?, false),
            op::NEWARR => (Ty::known(Ty::VECTOR, vec![body.named_type(index)?]), true),
            op::CALL | op::CALLVIRT => (body.callee(index)?.returns.clone(), false),
            _ => return None,
        };
        Some(ReturnedType { ty, is_exact })
    };
    let sources = returned_values(&body, |_| true);
    sources.into_iter().filter_map(type_of).collect()
}
