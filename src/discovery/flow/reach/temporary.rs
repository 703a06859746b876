//! Tells the paths of temporary files that the code has just made from all other paths.

use std::cell::{Cell, LazyCell, OnceCell, RefCell};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::body::{Body, Source};
use super::capabilities::saved_path;
use super::code::OwnCode;
use crate::discovery::reflection::{Callee, Generics, Method, Module, Ty};
use crate::metadata::ecma::il::{self, op};
use crate::metadata::ecma::rows::{MemberRef, MethodDef};

/// A program that calls none of these has no temporary paths.
const TEMPORARY_METHODS: [&str; 3] = ["GetTempFileName", "GetTempPath", "CreateTempSubdirectory"];
/// The methods of LINQ and of the collections that give some of their source's items as they are.
const SELECTING_METHODS: [&str; 23] = [
    "AsReadOnly",
    "AsSpan",
    "Dequeue",
    "Distinct",
    "ElementAt",
    "GetEnumerator",
    "get_Current",
    "get_Item",
    "op_Implicit",
    "OrderByDescending",
    "Pop",
    "Reverse",
    "ToHashSet",
    "First",
    "FirstOrDefault",
    "Last",
    "OrderBy",
    "Single",
    "Skip",
    "Take",
    "ToArray",
    "ToList",
    "Where",
];
/// The methods that put their last argument, or its items, into a collection.
const ADDING_METHODS: [&str; 6] = ["Add", "AddRange", "Enqueue", "Insert", "Push", "set_Item"];
/// How many steps lead back from a path to its parts, at most. What lies further back is [`Text::Other`].
const MAX_DEPTH: usize = 64;

/// What a value is, as a path or as a part of one. A collection of paths is what all of its items are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Text {
    Null,
    /// A file or folder that the code has made for itself, or something inside such a folder.
    Temporary,
    /// The folder for temporary files, or a fixed name in it, which outlasts a call.
    TempFolder,
    /// A name that is new each time.
    Random,
    /// A part that cannot lead out of a folder.
    Relative,
    /// A constant that starts at a root, unless it is appended as text.
    Rooted,
    /// A text with `..` in it, which leads out of a folder.
    Outward,
    Other,
}

/// What a method's arguments are, by their positions. It is empty if nothing is known of any.
pub type Arguments = Rc<[Text]>;

/// A field, by the name of its class and its own.
type FieldKey = (Rc<str>, Rc<str>);

/// An instruction that names a field, by its method, its opcode and its index.
type FieldUse = (Rc<Method>, u16, usize);

/// Works out what paths are, and remembers it.
#[derive(Default)]
pub struct TemporaryPaths {
    is_needed: OnceCell<bool>,
    /// The instructions that store to each field, load it or take its address.
    users: OnceCell<HashMap<FieldKey, Vec<FieldUse>>>,
    values: RefCell<HashMap<(Method, Arguments, Source), Text>>,
    fields: RefCell<HashMap<FieldKey, Text>>,
    depth: Cell<usize>,
}

/// One method with its arguments.
pub struct Frame<'a> {
    paths: &'a TemporaryPaths,
    code: &'a OwnCode,
    pub body: Rc<Body>,
    arguments: Arguments,
}

impl Text {
    /// What a value is that may be either of two.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Null, text) | (text, Self::Null) => text,
            (Self::Random, Self::Relative) | (Self::Relative, Self::Random) => Self::Relative,
            _ if self == other => self,
            _ => Self::Other,
        }
    }

    /// This text with another appended.
    fn append(self, next: Self) -> Self {
        use Text::{Null, Other, Outward, Random, Relative, TempFolder, Temporary};
        match (self, next) {
            (Null, text) | (text, Null) => text,
            (_, Outward) => Outward,
            (_, Temporary | TempFolder) => Other,
            (TempFolder, Random) => Temporary,
            (Relative | Other, Random) => Random,
            (Relative, Other) => Other,
            (text, _) => text,
        }
    }

    /// What `Path.Combine` makes of this text and another. A later part with a root replaces all before it.
    fn combine(self, next: Self) -> Self {
        match next {
            Self::Rooted | Self::Temporary | Self::TempFolder => next,
            _ => self.append(next),
        }
    }

    fn of_constant(text: &str) -> Self {
        if text.contains("..") {
            Self::Outward
        } else if text.is_empty() {
            Self::Null
        } else if text.starts_with(['/', '\\']) || text.contains(':') {
            Self::Rooted
        } else {
            Self::Relative
        }
    }
}

impl TemporaryPaths {
    /// A frame in which to ask about a method's paths. There is none if no path of the method can be temporary.
    pub fn frame<'a>(
        &'a self,
        code: &'a OwnCode,
        method: &Method,
        arguments: &Arguments,
    ) -> Option<Frame<'a>> {
        let is_needed = || code.modules.iter().any(|module| makes_temporaries(module));
        if !self.is_needed.get_or_init(is_needed) {
            return None;
        }
        Some(Frame {
            paths: self,
            code,
            body: code.body(method)?,
            arguments: arguments.clone(),
        })
    }
}

fn makes_temporaries(module: &Module) -> bool {
    let ids = module.assembly.tables.ids::<MemberRef>();
    ids.filter_map(|id| module.row(id)).any(|row| {
        TEMPORARY_METHODS
            .iter()
            .any(|name| module.is_name(row.name, name))
    })
}

/// Whether a call has an argument of which [`Frame::arguments_of`] may know something.
pub fn takes_paths(callee: &Callee) -> bool {
    callee.parameters.iter().any(may_be_path)
}

/// Whether a value of this type can be a path, a part of one or a collection of them.
fn may_be_path(ty: &Ty) -> bool {
    let is_single = matches!(
        ty.name(),
        "System.String"
            | "System.Guid"
            | "System.IO.FileInfo"
            | "System.IO.DirectoryInfo"
            | "System.IO.FileSystemInfo"
    );
    is_single || is_collection(ty)
}

fn is_collection(ty: &Ty) -> bool {
    // The compiler makes the classes with the last start for collection expressions.
    const STARTS: [&str; 4] = [
        "System.Collections.",
        "System.Span`1",
        "System.ReadOnlySpan`1",
        "<>z__ReadOnly",
    ];
    ty.name() == Ty::VECTOR || STARTS.iter().any(|start| ty.name().starts_with(start))
}

fn field_key(module: &Module, instruction: il::Instruction) -> Option<FieldKey> {
    let field = module.field(instruction.token()?, Generics::default())?;
    Some((field.owner.shared_name(), field.name))
}

fn index_users(code: &OwnCode) -> HashMap<FieldKey, Vec<FieldUse>> {
    let mut users = HashMap::<_, Vec<_>>::default();
    for module in &code.modules {
        for id in module.assembly.tables.ids::<MethodDef>() {
            let instructions = module.read(il::decode(&module.body(id)));
            let method = LazyCell::new(|| module.method(id).map(Rc::new));
            for (index, instruction) in instructions.into_iter().flatten().enumerate() {
                if matches!(instruction.opcode, op::LDFLD..=op::STSFLD)
                    && let Some(key) = field_key(module, instruction)
                    && let Some(method) = method.clone()
                {
                    users
                        .entry(key)
                        .or_default()
                        .push((method, instruction.opcode, index));
                }
            }
        }
    }
    users
}

impl Frame<'_> {
    /// Whether a call of one of the framework's methods that write or delete touches only temporary files.
    pub fn is_temporary(&self, index: usize, callee: &Callee) -> bool {
        if let Some(position) = saved_path(callee) {
            return self.any_of(self.body.argument(index, position)) == Text::Temporary;
        }
        let positions: &[usize] = match callee.name.as_str() {
            "Copy" | "CopyTo" => &[1],
            "Move" | "MoveTo" => &[0, 1],
            "Replace" => &[0, 1, 2],
            _ => &[0],
        };
        let texts = positions.iter().map(|at| self.operand(index, *at));
        texts.fold(Text::Null, Text::or) == Text::Temporary
    }

    /// What a call of one of the program's methods gives to it.
    pub fn arguments_of(&self, index: usize, callee: &Callee) -> Arguments {
        let mut texts = Vec::from_iter(callee.has_this.then_some(Text::Other));
        for (position, ty) in callee.parameters.iter().enumerate() {
            texts.push(if may_be_path(ty) {
                self.any_of(self.body.argument(index, position))
            } else {
                Text::Other
            });
        }
        if texts.iter().all(|text| *text == Text::Other) {
            texts.clear();
        }
        texts.into()
    }

    fn operand(&self, index: usize, position: usize) -> Text {
        self.any_of(self.body.operand(index, position))
    }

    fn any_of(&self, sources: &[Source]) -> Text {
        let texts = sources.iter().map(|source| self.value(*source));
        texts.reduce(Text::or).unwrap_or(Text::Other)
    }

    fn value(&self, source: Source) -> Text {
        let paths = self.paths;
        let index = match source {
            Source::Argument(at) => return self.arguments.get(at).copied().unwrap_or(Text::Other),
            Source::Result(index) | Source::Written(index) => index,
            Source::Unknown => return Text::Other,
        };
        let key = (self.body.method.clone(), self.arguments.clone(), source);
        if let Some(known) = paths.values.borrow().get(&key) {
            return *known;
        }
        let depth = paths.depth.get();
        if depth >= MAX_DEPTH {
            return Text::Other;
        }
        // A value that is made of itself, in a loop or by recursion, meets this entry.
        paths.values.borrow_mut().insert(key.clone(), Text::Other);
        paths.depth.set(depth + 1);
        let text = match source {
            Source::Written(_) => self.written(index),
            _ => self.result(index),
        };
        paths.depth.set(depth);
        let text = text.unwrap_or(Text::Other);
        paths.values.borrow_mut().insert(key, text);
        text
    }

    /// The text so far of an interpolated string, or the items of a span, after one of the calls that build it.
    fn written(&self, index: usize) -> Option<Text> {
        if self.body.opcode(index) == op::INITOBJ {
            return Some(Text::Null);
        }
        let callee = self.body.callee(index)?;
        if callee.name.starts_with("InlineArray") {
            return Some(self.operand(index, 0).or(self.added_to(index)));
        }
        if callee.name == ".ctor" && is_collection(&callee.owner) {
            return Some(self.operand(index, 1));
        }
        if callee.owner.simple_name() != "DefaultInterpolatedStringHandler" {
            return None;
        }
        if callee.name == ".ctor" {
            return Some(Text::Null);
        }
        let part = match callee.parameters.first()?.name() {
            "System.Int32" | "System.Int64" | "System.DateTime" | "System.DateTimeOffset" => {
                Text::Relative
            }
            _ => self.operand(index, 1),
        };
        Some(self.operand(index, 0).append(part))
    }

    fn result(&self, index: usize) -> Option<Text> {
        let instruction = self.body.instructions[index];
        let module = self.body.method.module();
        match instruction.opcode {
            op::LDNULL => Some(Text::Null),
            op::LDSTR => Some(Text::of_constant(&self.literal(index)?)),
            op::BOX | op::LDELEM_REF | op::LDIND_REF => Some(self.operand(index, 0)),
            op::NEWARR => Some(self.added_to(index)),
            op::LDFLD | op::LDSFLD => Some(self.field(field_key(module, instruction)?)),
            op::CALL | op::CALLVIRT | op::NEWOBJ => match self.body.passed_on(index) {
                Some(sources) => Some(self.any_of(sources)),
                None => self.call(index, self.body.callee(index)?),
            },
            _ => None,
        }
    }

    fn call(&self, index: usize, callee: &Callee) -> Option<Text> {
        let parts = || (0..self.body.operands(index).len()).map(|at| self.operand(index, at));
        let name = callee.name.as_str();
        if is_collection(&callee.owner) && name == ".ctor" {
            return Some(self.new_collection(index, callee));
        }
        if name.starts_with("InlineArrayAs")
            || (is_collection(&callee.owner) && SELECTING_METHODS.contains(&name))
        {
            return parts().next();
        }
        let Some(class) = callee.owner.name().strip_prefix("System.") else {
            let target = self.code.sure_target(callee)?;
            let arguments = self.arguments_of(index, callee);
            let frame = self.paths.frame(self.code, &target, &arguments)?;
            return Some(frame.any_of(&frame.body.returned()));
        };
        match (class, name) {
            ("Linq.Enumerable" | "Runtime.InteropServices.CollectionsMarshal", _)
                if SELECTING_METHODS.contains(&name) =>
            {
                parts().next()
            }
            ("Linq.Enumerable", "Append" | "Concat" | "Prepend") => parts().reduce(Text::or),
            ("Array" | "Linq.Enumerable", "Empty")
            | ("Runtime.CompilerServices.DefaultInterpolatedStringHandler", ".ctor") => {
                Some(Text::Null)
            }
            ("IO.Directory" | "IO.DirectoryInfo", "GetFiles" | "EnumerateFiles") => {
                parts().next().filter(|text| *text == Text::Temporary)
            }
            ("IO.Path", "GetTempFileName") | ("IO.Directory", "CreateTempSubdirectory") => {
                Some(Text::Temporary)
            }
            ("IO.Path", "GetTempPath") => Some(Text::TempFolder),
            ("IO.Path", "GetRandomFileName") | ("Guid", "NewGuid" | "CreateVersion7") => {
                Some(Text::Random)
            }
            ("IO.Path", "GetFileName" | "GetFileNameWithoutExtension" | "GetExtension") => {
                match self.operand(index, 0) {
                    Text::Random => Some(Text::Random),
                    _ => Some(Text::Relative),
                }
            }
            ("Int32" | "Int64" | "DateTime" | "DateTimeOffset", "ToString") => Some(Text::Relative),
            ("IO.Path", "Combine") => self.listed_parts(index).into_iter().reduce(Text::combine),
            ("IO.Path", "Join" | "ChangeExtension") | ("String", "Concat") => {
                self.listed_parts(index).into_iter().reduce(Text::append)
            }
            ("String", "Format") => self.formatted(index),
            ("String", "Substring") => parts().next().filter(|text| *text == Text::Random),
            ("IO.FileInfo" | "IO.DirectoryInfo", ".ctor")
            | ("IO.FileSystemInfo", "get_FullName")
            | ("IO.Directory", "CreateDirectory")
            | ("IO.Path", "GetFullPath")
            | ("Guid" | "Object", "ToString")
            | (_, "ToStringAndClear") => parts().next(),
            _ => None,
        }
    }

    /// A call's arguments in their order. The items of a `params` array that is made for the call stand in its place.
    fn listed_parts(&self, index: usize) -> Vec<Text> {
        let mut parts = Vec::new();
        for sources in self.body.operands(index) {
            match **sources {
                [array @ Source::Result(maker)] if self.body.opcode(maker) == op::NEWARR => {
                    let users = self.body.consumers(array).iter();
                    let stores = users.filter(|user| self.body.opcode(**user) == op::STELEM_REF);
                    parts.extend(stores.map(|store| self.operand(*store, 2)));
                }
                _ => parts.push(self.any_of(sources)),
            }
        }
        parts
    }

    /// What `string.Format` makes of a constant format. An interpolated string with an `await` in it is such a call.
    fn formatted(&self, index: usize) -> Option<Text> {
        let &[Source::Result(format)] = self.body.operand(index, 0) else {
            return None;
        };
        let format = self.literal(format)?;
        let parts = self.listed_parts(index);
        let mut pieces = format.split('{');
        let mut text = Text::of_constant(pieces.next()?);
        for piece in pieces {
            let (hole, rest) = piece.split_once('}')?;
            let position: usize = hole.split([':', ',']).next()?.parse().ok()?;
            text = text
                .append(*parts.get(1..)?.get(position)?)
                .append(Text::of_constant(rest));
        }
        Some(text)
    }

    /// The string that an instruction loads, if it loads one.
    fn literal(&self, index: usize) -> Option<String> {
        let instruction = self.body.instructions[index];
        let module = self.body.method.module();
        let tables = &module.assembly.tables;
        (instruction.opcode == op::LDSTR)
            .then(|| module.read(tables.user_string(instruction.operand as u32)))?
    }

    /// What a new collection holds: what it starts with, and what this method adds to it.
    fn new_collection(&self, index: usize, constructor: &Callee) -> Text {
        let first = match constructor.parameters.first() {
            Some(ty) if may_be_path(ty) && !ty.name().contains("Comparer") => {
                self.operand(index, 0)
            }
            Some(ty) if ty.name() == Ty::REFERENCE => self.operand(index, 0),
            _ => Text::Null,
        };
        first.or(self.added_to(index))
    }

    /// What this method puts into the collection that an instruction gives, also through a span of its items.
    fn added_to(&self, index: usize) -> Text {
        let body = &self.body;
        let mut text = Text::Null;
        let mut seen = HashSet::default();
        let mut pending = vec![Source::Result(index)];
        while let Some(holder) = pending.pop() {
            for &user in body.consumers(holder) {
                if !body.operand(user, 0).contains(&holder) || !seen.insert(user) {
                    continue;
                }
                let name = body.callee(user).map_or("", |callee| &callee.name);
                if matches!(name, "AsSpan" | "get_Item") {
                    pending.push(Source::Result(user));
                } else if matches!(body.opcode(user), op::STELEM_REF | op::STIND_REF)
                    || ADDING_METHODS.contains(&name)
                {
                    text = text.or(self.operand(user, body.operands(user).len() - 1));
                }
            }
        }
        text
    }

    /// What a field holds, by all that any method stores to it or adds to its collection.
    fn field(&self, key: FieldKey) -> Text {
        let fields = &self.paths.fields;
        if let Some(known) = fields.borrow().get(&key) {
            return *known;
        }
        fields.borrow_mut().insert(key.clone(), Text::Other);
        let users = self.paths.users.get_or_init(|| index_users(self.code));
        let users = users.get(&key).into_iter().flatten();
        let (loads, stores): (Vec<_>, Vec<_>) =
            users.partition(|(_, opcode, _)| matches!(*opcode, op::LDFLD | op::LDSFLD));
        let stored = stores
            .into_iter()
            .map(|each| self.stored_by(each).unwrap_or(Text::Other));
        let mut text = stored.reduce(Text::or).unwrap_or(Text::Other);
        if matches!(text, Text::Null | Text::Temporary) {
            text = loads
                .into_iter()
                .filter_map(|each| self.stored_by(each))
                .fold(text, Text::or);
        }
        fields.borrow_mut().insert(key, text);
        text
    }

    fn stored_by(&self, (method, opcode, index): &FieldUse) -> Option<Text> {
        let frame = self.paths.frame(self.code, method, &Arguments::default())?;
        // The method that starts a state machine stores its arguments there, and is no part of the body.
        if frame.body.method != **method {
            return None;
        }
        match *opcode {
            op::STFLD => Some(frame.operand(*index, 1)),
            op::STSFLD => Some(frame.operand(*index, 0)),
            op::LDFLD | op::LDSFLD => Some(frame.added_to(*index)),
            _ => None,
        }
    }
}
