//! An instruction at which a breakpoint can be set.

use std::rc::Rc;

use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::MethodDef;
use crate::runtime::modules::Module;
use crate::runtime::problem::Message;

/// An IL offset in a method of a loaded module, with what a user is to be told of it.
#[derive(Clone)]
pub struct Site {
    pub module: Rc<Module>,
    pub method: Id<MethodDef>,
    pub offset: u32,
    /// For a site at the top of a state machine, the state in which a call is starting and not resuming.
    pub starting_state: Option<i128>,
    /// The source file's path and the line.
    pub line: Option<(String, u32)>,
    /// The reasons why a breakpoint here may not stop where or when the user expects.
    pub caveats: Vec<Message>,
}

impl Site {
    pub fn at(module: &Rc<Module>, method: Id<MethodDef>, offset: u32) -> Self {
        Self {
            module: module.clone(),
            method,
            offset,
            starting_state: None,
            line: None,
            caveats: Vec::new(),
        }
    }

    pub fn is_same_instruction(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.module, &other.module)
            && self.method == other.method
            && self.offset == other.offset
    }

    pub fn method_name(&self) -> String {
        self.module.method_name(self.method)
    }

    /// The next site that the method's compiled code has. This is for a line that optimization has left no instruction.
    pub fn next_in_native_code(&self) -> Option<Self> {
        let &(_, wanted_line) = self.line.as_ref()?;
        let code = self.module.function(self.method).ok()?.native_code().ok()?;
        let offset = code.next_il_offset(self.offset).ok()??;
        let (file, line) = self.module.file_and_line(self.method, offset)?;
        let caveat = if line == wanted_line {
            format!(
                "the compiled code has no place at the start of line {line}, so it moved into that line"
            )
        } else {
            format!(
                "the compiled code has no place for line {wanted_line}, so it moved to line {line}"
            )
        };
        let mut next = self.clone();
        next.offset = offset;
        next.line = Some((file, line));
        next.caveats.insert(0, caveat.into());
        Some(next)
    }
}
