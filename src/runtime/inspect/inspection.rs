//! What can be asked of a stopped program, and the ids that the answers hand out.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::frame::Frame;
use super::source::SourceText;
use super::{locals, stack};
use crate::runtime::clr;
use crate::runtime::debug::breakpoints::Breakpoints;
use crate::runtime::inspect::exceptions;
use crate::runtime::model::{
    self, Page, RESULT_BYTES, Scope, Stop, StopReason, Variable, Window, fitting,
};
use crate::runtime::values::{Node, Target, Value};

/// How far down a stack to look for the user's own code.
const SEARCHED_FRAMES: usize = 100;
const STOP_LOCALS: usize = 25;
const STOP_LOCALS_BYTES: usize = 5000;

/// Hands out ids that are never used twice, so that one from an earlier stop is known as such.
struct Ids<T> {
    first: u32,
    items: Vec<T>,
}

impl<T> Ids<T> {
    fn new() -> Self {
        Self {
            first: 1,
            items: Vec::new(),
        }
    }

    fn add(&mut self, item: T) -> u32 {
        self.items.push(item);
        self.first + self.items.len() as u32 - 1
    }

    fn get(&self, id: u32, what: &str, cure: &str) -> Result<&T> {
        match id.checked_sub(self.first) {
            None if id > 0 => bail!("{what} {id} is from an earlier stop. Call {cure} again"),
            index => index
                .and_then(|index| self.items.get(index as usize))
                .with_context(|| format!("there is no {what} {id}. Take one from {cure}")),
        }
    }

    fn expire(&mut self) {
        self.first += std::mem::take(&mut self.items).len() as u32;
    }
}

pub struct Inspection {
    target: Rc<Target>,
    frames: Ids<(clr::Thread, Frame)>,
    nodes: Ids<Node>,
    /// By thread and depth.
    frame_ids: HashMap<(u32, usize), u32>,
    /// The thread that stopped, the frame that the stop shows, and whether its exception is unhandled.
    focus: Option<(clr::Thread, Option<u32>, bool)>,
}

impl Inspection {
    pub fn new(target: &Rc<Target>) -> Self {
        Self {
            target: target.clone(),
            frames: Ids::new(),
            nodes: Ids::new(),
            frame_ids: HashMap::new(),
            focus: None,
        }
    }

    /// To be called before the program runs on.
    pub fn expire(&mut self) {
        self.frames.expire();
        self.nodes.expire();
        self.frame_ids.clear();
        self.focus = None;
    }

    /// Describes a stop, and makes its thread the one that is meant where none is named.
    pub fn stop(
        &mut self,
        reason: StopReason,
        thread: Option<clr::Thread>,
        unhandled: bool,
        breakpoints: &Breakpoints,
    ) -> Stop {
        let mut stop = self.describe_stop(reason, thread, unhandled, breakpoints);
        stop.note(self.target.omissions.take_message().as_deref());
        stop
    }

    fn describe_stop(
        &mut self,
        reason: StopReason,
        thread: Option<clr::Thread>,
        unhandled: bool,
        breakpoints: &Breakpoints,
    ) -> Stop {
        let mut stop = Stop::bare(reason);
        let Some(thread) = thread else { return stop };
        stop.thread_id = thread.id().ok();
        self.target.thread.replace(Some(thread.clone()));
        self.focus = Some((thread.clone(), None, unhandled));
        if reason == StopReason::Exception {
            stop.exception = self
                .target
                .omissions
                .or_empty("the exception", self.exception(None));
        }
        // A pause or an exception is most often deep in the framework.
        let frames = match reason {
            StopReason::Pause | StopReason::Exception => {
                let frames = stack::logical(&self.target, &thread, SEARCHED_FRAMES);
                self.target.omissions.or_empty("the call stack", frames)
            }
            _ => Frame::innermost(&self.target, &thread, 1),
        };
        let depth = frames.iter().position(Frame::is_user_code).unwrap_or(0);
        let Some(frame) = frames.get(depth) else {
            return stop;
        };
        stop.frame_id = Some(self.frame_id(&thread, depth, frame));
        self.focus = Some((thread, stop.frame_id, unhandled));
        stop.function = Some(frame.name());
        (stop.file, stop.line) = frame.file_and_line().unzip();
        if let (Some(pdb), Some((document, line)), Some(file)) =
            (frame.module.pdb(), frame.line(), &stop.file)
            && let Some(source) = SourceText::of(pdb, document, &breakpoints.given_files(file))
        {
            stop.source = source.around(line);
            stop.note(
                source
                    .has_changed
                    .then_some("the source file has changed since it was compiled"),
            );
        }
        stop.note(
            frame
                .module
                .pdb_problem()
                .filter(|_| !frame.module.is_framework())
                .as_deref(),
        );
        let variables = self
            .target
            .omissions
            .or_empty("the locals", locals::variables(frame));
        let total = variables.len();
        let listed = variables
            .into_iter()
            .take(STOP_LOCALS)
            .map(|(name, value)| self.variable(name, Node::Value(value)));
        stop.locals = fitting(listed, STOP_LOCALS_BYTES);
        stop.note(
            (stop.locals.len() < total)
                .then_some("there are more locals: call get_scopes with the frameId"),
        );
        stop
    }

    /// Takes a new look at the thread that stopped, after other threads have run.
    pub fn refocus(&mut self, breakpoints: &Breakpoints) {
        let thread = self.focus.take().map(|(thread, ..)| thread);
        self.expire();
        self.stop(StopReason::Pause, thread, false, breakpoints);
    }

    /// The named thread, or else the one that stopped.
    pub fn thread(&self, id: Option<u32>) -> Result<clr::Thread> {
        match (id, &self.focus) {
            (None, Some((thread, ..))) => Ok(thread.clone()),
            (None, None) => self
                .likeliest_thread()
                .context("the program has no managed thread yet. Call continue"),
            (Some(id), _) => {
                let found = self
                    .target
                    .process
                    .threads()?
                    .into_iter()
                    .find(|thread| thread.id() == Ok(id));
                found.with_context(|| format!("there is no thread {id}. Call get_threads"))
            }
        }
    }

    /// The first thread that is in the user's own code, or else the first that has managed frames.
    pub fn likeliest_thread(&self) -> Option<clr::Thread> {
        let rank = |thread: &clr::Thread| {
            let frames = Frame::innermost(&self.target, thread, SEARCHED_FRAMES);
            (
                !frames.iter().any(Frame::is_user_code),
                frames.is_empty(),
                thread.id().unwrap_or(0),
            )
        };
        self.target
            .process
            .threads()
            .ok()?
            .into_iter()
            .min_by_key(rank)
    }

    pub fn threads(&self, window: Window) -> Result<Vec<model::Thread>> {
        let mut threads: Vec<_> = self
            .target
            .process
            .threads()?
            .into_iter()
            .filter_map(|thread| Some((thread.id().ok()?, thread)))
            .collect();
        threads.sort_by_key(|(id, _)| *id);
        let describe = |(id, thread): (u32, clr::Thread)| {
            let frames = Frame::innermost(&self.target, &thread, SEARCHED_FRAMES);
            let function = frames
                .iter()
                .find(|frame| frame.is_user_code())
                .or(frames.first())
                .map(Frame::name);
            let object = Value::new(&self.target, move || Ok(thread.object()?));
            let name = object
                .field("_name")
                .and_then(|name| name.text(200))
                .ok()
                .flatten();
            let message = self.target.omissions.take_message();
            model::Thread {
                id,
                name: name.unwrap_or_else(|| format!("Thread {id}")),
                function,
                message,
            }
        };
        Ok(fitting(
            threads
                .into_iter()
                .skip(window.offset)
                .take(window.max)
                .map(describe),
            RESULT_BYTES,
        ))
    }

    pub fn call_stack(&mut self, thread: Option<u32>, window: Window) -> Result<Vec<model::Frame>> {
        let thread = self.thread(thread)?;
        let frames = stack::logical(
            &self.target,
            &thread,
            window.offset.saturating_add(window.max),
        )?;
        let omitted = self.target.omissions.take_message();
        if let Some(omitted) = omitted.as_ref().filter(|_| frames.is_empty()) {
            bail!("{omitted}");
        }
        let describe = |(depth, frame): (usize, &Frame)| {
            let (file, line) = frame.file_and_line().unzip();
            model::Frame {
                id: self.frame_id(&thread, depth, frame),
                function: frame.name(),
                file,
                line,
                awaiting: frame.is_awaiting,
                message: omitted.clone().filter(|_| depth + 1 == frames.len()),
            }
        };
        Ok(fitting(
            frames.iter().enumerate().skip(window.offset).map(describe),
            RESULT_BYTES,
        ))
    }

    fn frame_id(&mut self, thread: &clr::Thread, depth: usize, frame: &Frame) -> u32 {
        *self
            .frame_ids
            .entry((thread.id().unwrap_or(0), depth))
            .or_insert_with(|| self.frames.add((thread.clone(), frame.clone())))
    }

    /// The named frame, or else the stop's, with its thread.
    pub fn frame(&self, id: Option<u32>) -> Result<(clr::Thread, Frame)> {
        let id = id
            .or_else(|| self.focus.as_ref()?.1)
            .context("the stop has no managed frame. Pass a frameId from get_callstack")?;
        let (thread, frame) = self.frames.get(id, "frame", "get_callstack")?;
        self.target.thread.replace(Some(thread.clone()));
        Ok((thread.clone(), frame.clone()))
    }

    pub fn scopes(&mut self, frame: u32) -> Result<Vec<Scope>> {
        let (thread, frame) = self.frame(Some(frame))?;
        let exception = exceptions::current(&self.target, &thread)
            .map(|exception| ("$exception".to_owned(), exception));
        let variables = locals::variables(&frame)?
            .into_iter()
            .chain(exception)
            .map(|(name, value)| (name, Node::Value(value)));
        let variables_reference = self.nodes.add(Node::Group(Rc::new(variables.collect())));
        let message = self
            .target
            .omissions
            .take_message()
            .or_else(|| frame.module.pdb_problem());
        let mut scopes = vec![Scope {
            name: "Locals".to_owned(),
            variables_reference,
            message,
        }];
        if let Some(ty) = frame.written_type().ok().filter(|ty| ty.has_statics()) {
            scopes.push(Scope {
                name: "Statics".to_owned(),
                variables_reference: self.nodes.add(Node::Statics(ty)),
                message: None,
            });
        }
        Ok(scopes)
    }

    pub fn variables(&mut self, reference: u32, window: Window) -> Result<Page<Variable>> {
        let (total, children) = self
            .nodes
            .get(reference, "variablesReference", "get_scopes")?
            .children(window.offset)?;
        Ok(Page::new(
            children.map(|(name, node)| self.variable(name, node)),
            window,
            total,
        ))
    }

    fn variable(&mut self, name: String, node: Node) -> Variable {
        let line = node.line();
        Variable {
            name,
            value: line.value,
            r#type: line.type_name,
            variables_reference: self.reference(node, line.has_children),
        }
    }

    pub fn reference(&mut self, node: Node, has_children: bool) -> u32 {
        if has_children {
            self.nodes.add(node)
        } else {
            0
        }
    }

    pub fn exception(&self, thread: Option<u32>) -> Result<Option<model::Exception>> {
        let thread = self.thread(thread)?;
        let unhandled = self
            .focus
            .as_ref()
            .is_some_and(|(stopped, _, unhandled)| *unhandled && stopped.id() == thread.id());
        exceptions::current(&self.target, &thread)
            .map(|exception| exceptions::describe(&exception, unhandled))
            .transpose()
    }
}
