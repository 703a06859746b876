//! Reads static fields.

use anyhow::{Context, Result};

use super::declared_type::DeclaredType;
use super::definition::Field;
use super::initialization::{NotInitialized, Reason};
use super::location::Location;
use super::types::Type;
use super::value::Value;
use crate::runtime::clr::{self, Cast};

impl Type {
    /// The value of a static field that this type declares. A constant has none: it is in the metadata.
    ///
    /// Reading it fails with [`NotInitialized`] as long as the class is not initialised.
    pub fn static_value(&self, field: &Field) -> Value {
        let owner = self.clone();
        let wanted = field.clone();
        let value = Value::at(&self.target, move || owner.locate_static(&wanted));
        value.declared_as(DeclaredType::of_field(self, field))
    }

    fn locate_static(&self, field: &Field) -> Result<Location> {
        match self.why_not_initialized()? {
            None => {}
            Some(Reason::Unknown) if self.has_written_static() => {}
            Some(reason) => return Err(NotInitialized::new(self, reason).into()),
        }
        match self.stored_static(field)? {
            Some(location) => Ok(location),
            None => Ok(Location::Unallocated {
                ty: self.type_of_unallocated(field)?,
                owner: self.clone(),
            }),
        }
    }

    fn type_of_unallocated(&self, field: &Field) -> Result<Self> {
        self.type_of_field(field.id)
            .map_err(|_| NotInitialized::new(self, Reason::NoStorage).into())
    }

    /// The storage of a static field. The runtime makes that only when it is needed, so there may be none.
    fn stored_static(&self, field: &Field) -> Result<Option<Location>> {
        let is_per_thread = self.is_thread_static(field)?;
        // The runtime takes the thread of a thread-static field from a frame.
        let frame = if is_per_thread {
            let thread = self.target.thread.borrow().clone();
            let frame = thread.as_ref().and_then(innermost_frame);
            Some(frame.context("each thread has its own value")?)
        } else {
            None
        };
        let token = field.id.token().value();
        let raw = match self.raw.static_field(token, frame.as_ref()) {
            Ok(raw) => raw,
            // A static constructor cannot start before the fields that all threads share have storage.
            Err(clr::Error::CLASS_NOT_LOADED | clr::Error::STATIC_VAR_NOT_AVAILABLE)
                if is_per_thread || !self.has_static_constructor()? =>
            {
                return Ok(None);
            }
            Err(cause) => return Err(cause.into()),
        };
        let location = Location::of(raw);
        if !self
            .type_of_field(field.id)
            .is_ok_and(|ty| ty.is_value_type())
        {
            return Ok(Some(location));
        }
        // A static struct is kept in a box, which is made later than the reference to it. The variable is what
        // lies in the box.
        location.content(&self.target)
    }

    fn is_thread_static(&self, field: &Field) -> Result<bool> {
        let Some(definition) = &self.definition else {
            return Ok(false);
        };
        let assembly = &definition.assembly;
        let found = assembly.find_attribute(field.id.token(), "System", "ThreadStaticAttribute")?;
        Ok(found.is_some())
    }

    /// Whether any static field is not zero, which shows that the static constructor has at least started.
    fn has_written_static(&self) -> bool {
        let is_written = |field: &Field| -> Option<bool> {
            let location = self.stored_static(field).ok()??;
            let content = location.content(&self.target).ok()??;
            if !self.type_of_field(field.id).ok()?.is_value_type() {
                return Some(true);
            }
            let bytes = content.bytes(&self.target).ok()?;
            Some(bytes.iter().any(|&byte| byte != 0))
        };
        let mut fields = self.fields().iter();
        fields.any(|field| field.is_static && !field.is_constant && is_written(field) == Some(true))
    }
}

fn innermost_frame(thread: &clr::Thread) -> Option<clr::IlFrame> {
    let walk = thread.to::<clr::Thread3>().ok()?.stack_walk().ok()?;
    walk.frames().next()?.ok()
}
