//! The IL of a module's methods, and the data and source lines that go with it.

use super::Module;
use crate::discovery::model::SourceLine;
use crate::metadata::Result;
use crate::metadata::ecma::handlers::Clause;
use crate::metadata::ecma::rows::{FieldRva, MethodDef};
use crate::metadata::ecma::{Id, Image, Token};
use crate::metadata::symbols::Body;

impl Module {
    /// A method's IL. It is empty for a method that has none.
    pub fn body(&self, id: Id<MethodDef>) -> Vec<u8> {
        let read = || {
            let address = self.body_address(id)?;
            let body = self.read(self.image()?.method_body(address))?;
            self.read(body.read())
        };
        read().unwrap_or_default()
    }

    /// Finds the method that holds a method's statements.
    pub fn body_of(&self, id: Id<MethodDef>) -> Result<Body> {
        if let Some(known) = self.memos.bodies.borrow().get(&id) {
            return Ok(*known);
        }
        let body = self.assembly.body_of(id)?;
        self.memos.bodies.borrow_mut().insert(id, body);
        Ok(body)
    }

    /// A method's exception clauses, the innermost first.
    pub fn exception_clauses(&self, id: Id<MethodDef>) -> Vec<Clause> {
        let read = || self.read(self.image()?.exception_clauses(self.body_address(id)?));
        read().unwrap_or_default()
    }

    /// The first `len` bytes of a field that holds an array's initial items.
    pub fn field_data(&self, field: Token, len: u32) -> Option<Vec<u8>> {
        let mut rows = self.read(self.assembly.tables.rows_of::<FieldRva>(field))?;
        let (_, row) = rows.pop()?;
        self.read(self.image()?.field_data(row.rva, len))
    }

    /// The line of an IL offset, or without an offset the line on which the method starts.
    pub fn line(&self, id: Id<MethodDef>, offset: Option<u32>) -> Option<SourceLine> {
        let mut lines = self.lines.borrow_mut();
        match offset {
            Some(offset) => lines.at(id, offset),
            None => lines.start_of(self.body_of(id).ok()?.method),
        }
    }

    /// The assembly's file, whose pages are kept once they have been read.
    fn image(&self) -> Option<&Image> {
        self.paged_image
            .get_or_init(|| self.read(self.assembly.image.paged())?)
            .as_ref()
    }

    fn body_address(&self, id: Id<MethodDef>) -> Option<u32> {
        let address = self.row(id)?.rva;
        (address != 0).then_some(address)
    }
}
