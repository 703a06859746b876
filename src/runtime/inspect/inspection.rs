//! Answers questions about the threads, frames and variables of a target that stands still.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::frame::{CALL_HAS_ENDED, Frame};
use super::ids::Ids;
use super::trace::Place;
use super::{crash, exceptions, locals, stack};
use crate::runtime::clr;
use crate::runtime::model::{self, Page, Paging, Scope, StopBudget, Variable, fitting};
use crate::runtime::problem::{IdKind, Problem};
use crate::runtime::values::{Target, VariableNode};

/// How far down a stack to look for the user's own code.
pub(super) const SEARCHED_FRAMES: usize = 100;

/// A view of a stopped process or of a dump. It remembers the ids that its answers have handed out.
pub struct Inspection {
    pub(super) target: Rc<Target>,
    /// How much the description of a stop or of an exception may hold.
    pub budget: StopBudget,
    frames: Ids<(clr::Thread, Frame)>,
    /// Whatever has variables inside: scopes, objects and collections.
    containers: Ids<VariableNode>,
    /// The ids that frames already have, by their thread's id and their depth.
    frame_ids: HashMap<(u32, usize), u32>,
    pub(super) focus: Option<Focus>,
    /// The value of the last expression that had one. It is kept even if it has no id.
    pub last_result: Option<VariableNode>,
}

/// The thread and the frame that a question means when it names none.
pub(super) struct Focus {
    /// The thread that stopped.
    pub thread: clr::Thread,
    /// The frame that the stop shows, if the thread has a managed frame.
    pub frame_id: Option<u32>,
    pub has_unhandled_exception: bool,
    /// The call that the stop was asked to show.
    pub place: Option<Place>,
}

impl Inspection {
    pub fn new(target: &Rc<Target>) -> Self {
        Self {
            target: target.clone(),
            budget: StopBudget::default(),
            frames: Ids::new(IdKind::Frame),
            containers: Ids::new(IdKind::Variables),
            frame_ids: HashMap::new(),
            focus: None,
            last_result: None,
        }
    }

    /// An inspection that goes on from another, whose ids were all below `first_id` and are now stale.
    pub fn with_ids_from(target: &Rc<Target>, first_id: u32) -> Self {
        let mut inspection = Self::new(target);
        inspection.frames.start_at(first_id);
        inspection.containers.start_at(first_id);
        inspection
    }

    /// Forgets the current stop, and makes all of its ids stale. This must be called before the program runs on.
    pub fn expire(&mut self) {
        self.frames.expire();
        self.containers.expire();
        self.frame_ids.clear();
        self.focus = None;
        self.last_result = None;
    }

    /// The thread with this id. With no id, it is the thread that stopped, or else the most interesting thread.
    pub fn thread(&self, id: Option<u32>) -> Result<clr::Thread> {
        if let Some(id) = id {
            let mut threads = self.target.process.threads()?.into_iter();
            let found = threads.find(|thread| thread.id() == Ok(id));
            return found.context(Problem::NoSuchThread(id));
        }
        match &self.focus {
            Some(focus) => Ok(focus.thread.clone()),
            None => self
                .most_interesting_thread()
                .context(Problem::NoManagedThread),
        }
    }

    /// The first thread that is in the user's own code, or else the first that has managed frames, or else the first.
    fn most_interesting_thread(&self) -> Option<clr::Thread> {
        let threads = self.target.process.threads().ok()?;
        threads.into_iter().min_by_key(|thread| {
            let frames = Frame::innermost(&self.target, thread, SEARCHED_FRAMES);
            let lacks_user_code = !frames.iter().any(Frame::is_user_code);
            (lacks_user_code, frames.is_empty(), thread.id().unwrap_or(0))
        })
    }

    /// Lists the managed threads, in the order of their ids.
    pub fn threads(&self, paging: Paging) -> Result<Vec<model::Thread>> {
        let mut threads = Vec::new();
        for thread in self.target.process.threads()? {
            if let Ok(id) = thread.id() {
                threads.push((id, thread));
            }
        }
        threads.sort_by_key(|(id, _)| *id);
        let described = threads
            .into_iter()
            .skip(paging.window.offset)
            .take(paging.window.max)
            .map(|(id, thread)| self.describe_thread(id, thread));
        Ok(fitting(described, paging.bytes))
    }

    fn describe_thread(&self, id: u32, thread: clr::Thread) -> model::Thread {
        let frames = Frame::innermost(&self.target, &thread, SEARCHED_FRAMES);
        let user_frame = frames.iter().find(|frame| frame.is_user_code());
        let function = user_frame.or(frames.first()).map(Frame::name);
        let name = crash::thread_name(&self.target, &thread);
        model::Thread {
            id,
            name: name.unwrap_or_else(|| format!("Thread {id}")),
            function,
            message: self.target.omissions.take_message(),
        }
    }

    /// Lists a thread's calls, innermost first, with the async calls that await them.
    pub fn call_stack(&mut self, thread: Option<u32>, paging: Paging) -> Result<Vec<model::Frame>> {
        let thread = self.thread(thread)?;
        let limit = paging.window.offset.saturating_add(paging.window.max);
        let frames = stack::logical(&self.target, &thread, limit)?;
        let omitted = self.target.omissions.take_message();
        if frames.is_empty()
            && let Some(omitted) = &omitted
        {
            bail!("{omitted}");
        }
        // The frames are described lazily, so none that is far past the budget is read or gets an id.
        let wanted = frames.iter().enumerate().skip(paging.window.offset);
        let described = wanted.map(|(depth, frame)| {
            let (file, line) = frame.file_and_line().unzip();
            let is_last = depth + 1 == frames.len();
            model::Frame {
                id: self.frame_id(&thread, depth, frame),
                function: frame.name(),
                file,
                line,
                awaiting: frame.is_awaiting,
                message: if is_last { omitted.clone() } else { None },
            }
        });
        Ok(fitting(described, paging.bytes))
    }

    /// The id of the frame at a depth of a thread's stack. A frame keeps its id for the whole stop.
    pub(super) fn frame_id(&mut self, thread: &clr::Thread, depth: usize, frame: &Frame) -> u32 {
        let position = (thread.id().unwrap_or(0), depth);
        if let Some(&id) = self.frame_ids.get(&position) {
            return id;
        }
        let id = self.frames.add((thread.clone(), frame.clone()));
        self.frame_ids.insert(position, id);
        id
    }

    /// Makes a frame that is on no stack the stop's frame, and gives its id.
    pub(super) fn focus_on(&mut self, thread: &clr::Thread, frame: Frame) -> u32 {
        let id = self.frames.add((thread.clone(), frame));
        if let Some(focus) = &mut self.focus {
            focus.frame_id = Some(id);
        }
        id
    }

    /// The frame with this id, or else the stop's frame, and its thread.
    /// Thread-static fields are from now on read as that thread sees them.
    pub fn frame(&self, id: Option<u32>) -> Result<(clr::Thread, Frame)> {
        let id_of_stop = self.focus.as_ref().and_then(|focus| focus.frame_id);
        let id = id.or(id_of_stop).context(Problem::NoManagedFrame)?;
        let (thread, frame) = self.frames.get(id)?;
        self.target.thread.replace(Some(thread.clone()));
        Ok((thread.clone(), frame.clone()))
    }

    /// Lists the groups of variables that a frame can see: its locals, and any static fields of its type.
    pub fn scopes(&mut self, frame: u32) -> Result<Vec<Scope>> {
        let (thread, frame) = self.frame(Some(frame))?;
        let mut variables = Vec::new();
        for (name, value) in locals::variables(&frame)? {
            variables.push((name, VariableNode::Value(value)));
        }
        if let Some(exception) = exceptions::current(&self.target, &thread) {
            variables.push(("$exception".to_owned(), VariableNode::Value(exception)));
        }
        let omitted = self.target.omissions.take_message();
        let mut scopes = vec![Scope {
            name: "Locals".to_owned(),
            variables_reference: self.containers.add(VariableNode::Group(Rc::new(variables))),
            message: omitted
                .or_else(|| frame.has_ended().then(|| CALL_HAS_ENDED.to_owned()))
                .or_else(|| frame.module.pdb_problem()),
        }];
        if let Ok(ty) = frame.written_type()
            && ty.has_statics()
        {
            scopes.push(Scope {
                name: "Statics".to_owned(),
                variables_reference: self.containers.add(VariableNode::Statics(ty)),
                message: None,
            });
        }
        Ok(scopes)
    }

    /// Lists what is inside a scope, an object or a collection.
    pub fn variables(&mut self, reference: u32, paging: Paging) -> Result<Page<Variable>> {
        let container = self.container(reference)?;
        let (total, children) = container.children(paging.window.offset)?;
        let described = children.map(|(name, node)| self.describe_variable(name, node));
        Ok(Page::within(described, paging.window, total, paging.bytes))
    }

    /// The scope, object or collection that has this id.
    pub fn container(&self, reference: u32) -> Result<&VariableNode> {
        self.containers.get(reference)
    }

    /// Describes a variable, and gives it an id if it has something inside.
    pub(super) fn describe_variable(&mut self, name: String, node: VariableNode) -> Variable {
        let line = node.line();
        Variable {
            name,
            value: line.value,
            r#type: line.type_name,
            variables_reference: self.reference(node, line.has_children),
        }
    }

    /// Hands out the id by which a client can look inside a value. A value with nothing inside has the id 0.
    pub fn reference(&mut self, node: VariableNode, has_children: bool) -> u32 {
        if has_children {
            self.containers.add(node)
        } else {
            0
        }
    }

    /// Describes the exception that a thread is throwing or handling, if there is one.
    pub fn exception(&self, thread: Option<u32>) -> Result<Option<model::Exception>> {
        let thread = self.thread(thread)?;
        let Some(exception) = exceptions::current(&self.target, &thread) else {
            return Ok(None);
        };
        let is_unhandled = self
            .focus
            .as_ref()
            .is_some_and(|focus| focus.has_unhandled_exception && focus.thread.id() == thread.id());
        let mut described = exceptions::describe(&exception, is_unhandled)?;
        described.inner_exceptions = fitting(
            described.inner_exceptions,
            self.budget.inner_exception_bytes,
        );
        Ok(Some(described))
    }
}
