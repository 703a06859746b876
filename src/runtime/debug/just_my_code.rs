//! Tells the runtime which modules are the user's own, so that its stepper passes through all others.

use std::rc::Rc;

use anyhow::Result;

use crate::runtime::modules::{Module, Modules};

/// The modules that are marked as the user's own.
///
/// The runtime reports every exception that passes through such a module, so they are marked only during a step.
#[derive(Default)]
pub struct JustMyCode {
    /// This is `None` while marking is off.
    marked: Option<Vec<Rc<Module>>>,
    /// The dependency in which the step has begun.
    visited: Option<Rc<Module>>,
}

impl JustMyCode {
    /// Names the module in which a step begins. If that is a package with a PDB, the step may stop in it too, so that
    /// whoever has stopped there can go through its lines.
    pub fn begin_step_in(&mut self, module: Option<Rc<Module>>) -> Result<()> {
        let visited = module.filter(|module| module.is_dependency() && module.pdb().is_some());
        if visited.as_ref().map(Rc::as_ptr) != self.visited.as_ref().map(Rc::as_ptr) {
            self.turn_off()?;
            if let Some(module) = &visited {
                module.is_visited.set(true);
            }
            self.visited = visited;
        }
        Ok(())
    }

    /// Marks the user's modules that are loaded, and from now on each that loads.
    pub fn turn_on(&mut self, modules: &Modules) {
        if self.marked.is_none() {
            self.marked = Some(Vec::new());
            for module in modules.all() {
                self.module_loaded(&module);
            }
        }
    }

    pub fn turn_off(&mut self) -> Result<()> {
        if let Some(module) = self.visited.take() {
            module.is_visited.set(false);
        }
        for module in self.marked.iter().flatten() {
            module.raw.set_my_code(false)?;
        }
        self.marked = None;
        Ok(())
    }

    /// Marks a module if marking is on and the module is the user's. The runtime refuses this for optimized code.
    pub fn module_loaded(&mut self, module: &Rc<Module>) {
        if let Some(marked) = &mut self.marked
            && module.is_user_code()
        {
            let is_marked = module.raw.set_my_code(true).is_ok();
            if is_marked {
                marked.push(module.clone());
            }
        }
    }

    pub fn module_unloaded(&mut self, module: &Rc<Module>) {
        if let Some(marked) = &mut self.marked {
            marked.retain(|other| !Rc::ptr_eq(other, module));
        }
    }
}
