//! Recognizes the exception that makes a test fail: one that is about to leave a method which a test framework calls.
//!
//! An exception that an assertion expects never does, since the assertion catches it inside the test.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::exception_handlers::Handler;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::{Id, Token};
use crate::metadata::symbols::Assembly;
use crate::runtime::clr::{self, ExceptionStage};
use crate::runtime::inspect::exceptions::{self, current};
use crate::runtime::inspect::stack;
use crate::runtime::inspect::trace::{self, MAX_PLACES, Place};
use crate::runtime::modules::Module;
use crate::runtime::values::{Target, Value};

/// The attributes of these namespaces mark tests, and the methods that set them up and clean up after them.
const FRAMEWORKS: [&[u8]; 4] = [
    b"Xunit",
    b"NUnit.Framework",
    b"Microsoft.VisualStudio.TestTools.UnitTesting",
    b"TUnit.Core",
];
/// The attributes that derive from a framework's are known by their names, such as `SkippableFactAttribute`.
const DERIVED_ENDINGS: [&[u8]; 4] = [
    b"FactAttribute",
    b"TheoryAttribute",
    b"TestAttribute",
    b"TestMethodAttribute",
];
/// The exceptions that end a test without failing it.
const NOT_FAILURES: [&str; 8] = [
    "NUnit.Framework.SuccessException",
    "NUnit.Framework.IgnoreException",
    "NUnit.Framework.InconclusiveException",
    "Microsoft.VisualStudio.TestTools.UnitTesting.AssertInconclusiveException",
    "Xunit.Sdk.SkipException",
    "Xunit.SkipException",
    "TUnit.Core.Exceptions.SkipTestException",
    "TUnit.Core.Exceptions.InconclusiveTestException",
];
/// xunit skips a test that throws any exception whose message starts with this.
const DYNAMIC_SKIP: &str = "$XunitDynamicSkip$";

/// If a thread's exception is about to fail a test, that test. The place has an offset only if the test has
/// caught the exception and thrown it again, and that is where it first came from.
pub fn failing_place(
    target: &Rc<Target>,
    thread: &clr::Thread,
    stage: &ExceptionStage,
) -> Result<Option<Place>> {
    let ExceptionStage::HandlerFound { catcher, offset } = stage else {
        return Ok(None);
    };
    let exception = current(target, thread).context("the thread has no exception")?;
    let Some((module, method)) = outermost_test_reached(target, &exception)? else {
        return Ok(None);
    };
    if let Some(handler) = Handler::found(thread, &exception, catcher.as_ref(), *offset)?
        && handler.keeps_it_in(&module, method)?
    {
        return Ok(None);
    }
    if is_no_failure(&exception)? || expects_exception(&module, method)? {
        return Ok(None);
    }
    // A test may call another, and expect it to throw.
    for caller in stack::logical(target, thread, MAX_PLACES)?.iter().rev() {
        if is_test(&caller.module, caller.method)? {
            if !caller.is_in(&module, method) {
                return Ok(None);
            }
            break;
        }
    }
    let is_in_test = |place: &Place| place.method_key() == (Rc::as_ptr(&module), method);
    // An `await using` catches an exception and throws it again, at the end of its block.
    let places = trace::places(&exception, MAX_PLACES);
    let passes: Vec<_> = places.into_iter().filter(is_in_test).collect();
    let offset = match passes.as_slice() {
        [first, _, ..] => first.offset,
        _ => None,
    };
    Ok(Some(Place {
        module,
        method,
        offset,
    }))
}

/// The last test that the search for a handler has come to, since the exception was last thrown.
fn outermost_test_reached(
    target: &Target,
    exception: &Value,
) -> Result<Option<(Rc<Module>, Id<MethodDef>)>> {
    let entries = trace::entries(exception)?.into_iter().rev();
    for entry in entries.take_while(|entry| !entry.ends_earlier_throw()) {
        let method = Token::from_value(entry.method).and_then(Token::id);
        if let (Some(raw), Some(method)) = (entry.module, method) {
            let module = target.modules.of(raw);
            if is_test(&module, method)? {
                return Ok(Some((module, method)));
            }
        }
    }
    Ok(None)
}

fn is_test(module: &Module, running: Id<MethodDef>) -> Result<bool> {
    has_attribute(module, running, |namespace, name| {
        FRAMEWORKS.contains(&namespace)
            || DERIVED_ENDINGS.iter().any(|ending| name.ends_with(ending))
    })
}

/// Before 4.0, MSTest lets a test say with an attribute that it is to throw.
fn expects_exception(module: &Module, running: Id<MethodDef>) -> Result<bool> {
    has_attribute(module, running, |_, name| {
        name == b"ExpectedExceptionAttribute"
    })
}

/// Whether the user's method, whose statements `running` holds, has an attribute with such a namespace and name.
fn has_attribute(
    module: &Module,
    running: Id<MethodDef>,
    is_wanted: impl Fn(&[u8], &[u8]) -> bool,
) -> Result<bool> {
    if !module.is_user_code() {
        return Ok(false);
    }
    let assembly = module.assembly()?;
    let mut written = running;
    let class = assembly.declaring_type(running)?;
    if assembly.method_name(running)? == "MoveNext"
        && let Some(around) = assembly.written_type_around(class)?
    {
        for method in assembly.tables.list::<MethodDef, _>(around)? {
            if assembly.body_of(method)?.method == running {
                written = method;
            }
        }
    }
    for attribute in assembly.attributes(written.token())? {
        let (namespace, name) = assembly.short_name(attribute.class)?;
        if is_wanted(namespace, name) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_no_failure(exception: &Value) -> Result<bool> {
    let ty = exception.ty()?;
    Ok(NOT_FAILURES.iter().any(|name| ty.derives_from(name))
        || exceptions::message(exception).starts_with(DYNAMIC_SKIP))
}

/// Whether a method is a test itself, and not one that sets up for tests or cleans up after them.
pub fn is_test_itself(assembly: &Assembly, method: Id<MethodDef>) -> Result<bool> {
    const ROW_ATTRIBUTES: [&[u8]; 2] = [b"TestCaseAttribute", b"TestCaseSourceAttribute"];
    for attribute in assembly.attributes(method.token())? {
        let (_, name) = assembly.short_name(attribute.class)?;
        let mut endings = DERIVED_ENDINGS.iter().chain(&ROW_ATTRIBUTES);
        if endings.any(|ending| name.ends_with(ending)) {
            return Ok(true);
        }
    }
    Ok(false)
}
