//! Finds where a class or a method is declared.

use std::ops::Range;
use std::rc::Rc;

use super::assembly::AssemblySource;
use super::file::{SourceFile, Spot};
use crate::discovery::csharp::{Declaration, DeclarationKind, Tokens};
use crate::discovery::reflection::{Class, Method};
use crate::metadata::names::generated::{self, MethodName};
use crate::metadata::pdb::SequencePoint;

/// A declaration with its file. A partial class or method has several.
#[derive(Clone)]
pub struct Declared {
    pub file: Rc<SourceFile>,
    pub declaration: Declaration,
}

impl Declared {
    fn new(file: &Rc<SourceFile>, declaration: Declaration) -> Self {
        let file = file.clone();
        Self { file, declaration }
    }

    pub fn tokens(&self) -> &Tokens {
        &self.file.code.tokens
    }

    /// The spot of some tokens of the same file.
    pub fn spot(&self, tokens: Range<usize>) -> Option<Spot> {
        Spot::of_tokens(&self.file, tokens)
    }

    pub fn parameters(&self) -> Vec<Self> {
        let parameters = self.declaration.parameters(self.tokens()).into_iter();
        parameters.map(|each| Self::new(&self.file, each)).collect()
    }

    pub fn parameter(&self, name: &str) -> Option<Self> {
        let mut parameters = self.parameters().into_iter();
        parameters.find(|each| each.declaration.name(self.tokens()) == Some(name))
    }

    fn is_partial(&self) -> bool {
        self.declaration.is_partial(self.tokens())
    }

    fn has_parameters(&self, names: &[String]) -> bool {
        let own = self.declaration.parameters(self.tokens());
        let own_names = own.iter().map(|each| each.name(self.tokens()));
        own_names.eq(names.iter().map(|name| Some(name.as_str())))
    }

    /// The last word of each parameter's type, which the halves of a partial method share however they qualify it.
    fn parameter_types(&self) -> Vec<Option<&str>> {
        let tokens = self.tokens();
        let last_word = |each: &Declaration| {
            each.declared_type(tokens)
                .rev()
                .find_map(|at| tokens.name(at))
        };
        self.declaration
            .parameters(tokens)
            .iter()
            .map(last_word)
            .collect()
    }
}

impl AssemblySource {
    /// The parts of a class.
    pub fn class_declarations(&self, class: &Class) -> Vec<Declared> {
        let path = path_of(class);
        self.declared_in(class, &path, DeclarationKind::Type)
    }

    /// The declarations of a class's field or property, which may be a parameter of a record.
    pub fn member_declarations(&self, class: &Class, name: &str) -> Vec<Declared> {
        let path = format!("{}.{name}", path_of(class));
        let mut found = self.declared_in(class, &path, DeclarationKind::Member);
        let parts = self.class_declarations(class);
        found.extend(parts.iter().filter_map(|part| part.parameter(name)));
        found
    }

    /// A class's constructors. A primary one is given by the class's own declaration.
    pub fn constructor_declarations(&self, class: &Class) -> Vec<Declared> {
        let path = format!("{}..ctor", path_of(class));
        let mut found = self.declared_in(class, &path, DeclarationKind::Function);
        let parts = self.class_declarations(class).into_iter();
        found.extend(parts.filter(|part| part.declaration.parameter_list.is_some()));
        found
    }

    /// The declaration of a method, or those of the two halves of a partial one.
    pub fn method_declarations(&self, method: &Method) -> Vec<Declared> {
        let names = parameter_names(method);
        let inner_function = |find: &dyn Fn(&Tokens, usize) -> Option<Declaration>| {
            let (file, statement) = self.statement(&self.first_point(method)?)?;
            let found = Declared::new(&file, find(&file.code.tokens, statement.start)?);
            // The compiler renames a lambda's discards, and adds parameters to a local function that captures variables.
            (found.parameters().len() <= names.len()).then_some(found)
        };
        match generated::method(&method.name()) {
            MethodName::Lambda { .. } => Vec::from_iter(inner_function(&Tokens::lambda_around)),
            MethodName::LocalFunction { name, .. } => {
                Vec::from_iter(inner_function(&|tokens, at| {
                    tokens.local_function_around(at, name)
                }))
            }
            MethodName::Written(".ctor") => {
                let mut constructors = self.constructor_declarations(&method.class);
                constructors.retain(|each| each.has_parameters(&names));
                self.choose_overload(constructors, method, &names)
            }
            MethodName::Written(name) => match name.split_once('_') {
                Some(("get" | "set", property)) if method.has_special_name() => {
                    self.member_declarations(&method.class, property)
                }
                _ => self.named_method(method, name, &names),
            },
            MethodName::Generated => Vec::new(),
        }
    }

    pub fn first_statement(&self, method: &Method) -> Option<Spot> {
        let (file, statement) = self.statement(&self.first_point(method)?)?;
        Spot::of_tokens(&file, statement)
    }

    fn named_method(&self, method: &Method, name: &str, parameters: &[String]) -> Vec<Declared> {
        // An explicit implementation has its interface's name before its own.
        let name = name.rsplit('.').next().unwrap_or(name);
        let path = format!("{}.{name}", path_of(&method.class));
        // Most methods are found by their first statement, and then no other file is read.
        if let Some((file, statement)) = self
            .first_point(method)
            .and_then(|point| self.statement(&point))
            && let Some(own) = file
                .code
                .declared(&path)
                .find(|each| each.whole.contains(&statement.start))
            && own.kind == DeclarationKind::Function
            && !own.is_partial(&file.code.tokens)
        {
            return vec![Declared::new(&file, own.clone())];
        }
        let mut namesakes = self.declared_in(&method.class, &path, DeclarationKind::Function);
        namesakes.retain(|each| each.has_parameters(parameters));
        self.choose_overload(namesakes, method, parameters)
    }

    /// Of the declarations that have a method's name and its parameters' names, those that are the method's.
    fn choose_overload(
        &self,
        mut candidates: Vec<Declared>,
        method: &Method,
        parameters: &[String],
    ) -> Vec<Declared> {
        let holder = |point: &SequencePoint| {
            let (file, statement) = self.statement(point)?;
            let holds_statement = |each: &&Declared| {
                let Declaration { kind, whole, .. } = &each.declaration;
                *kind == DeclarationKind::Function
                    && Rc::ptr_eq(&each.file, &file)
                    && whole.contains(&statement.start)
            };
            candidates.iter().find(holds_statement).cloned()
        };
        let Some(own) = self.points_of(method).iter().find_map(holder) else {
            let name = method.name();
            let overloads = method.class.methods_named(&name);
            let alike = overloads.filter(|each| parameter_names(each) == parameters);
            return if alike.count() == 1 {
                candidates
            } else {
                Vec::new()
            };
        };
        if !own.is_partial() {
            return vec![own];
        }
        // Two candidates can only be the two halves.
        let is_only_pair = candidates.len() == 2;
        candidates.retain(|each| {
            each.is_partial() && (is_only_pair || each.parameter_types() == own.parameter_types())
        });
        if candidates.len() > 2 {
            vec![own]
        } else {
            candidates
        }
    }

    fn declared_in(&self, class: &Class, path: &str, kind: DeclarationKind) -> Vec<Declared> {
        let mut found = Vec::new();
        for file in self.files_of(class) {
            let declarations = file.code.declared(path).filter(|each| each.kind == kind);
            found.extend(declarations.map(|each| Declared::new(&file, each.clone())));
        }
        found
    }

    /// The sequence points of a method's statements, wherever the compiler put those.
    fn points_of(&self, method: &Method) -> Vec<SequencePoint> {
        let body = method.body();
        body.map(|body| self.sequence_points(body.id))
            .unwrap_or_default()
    }

    /// The sequence point that stands first in the source.
    fn first_point(&self, method: &Method) -> Option<SequencePoint> {
        let visible = self
            .points_of(method)
            .into_iter()
            .filter(|point| point.lines.is_some());
        visible.min_by_key(|point| (point.first_line(), point.columns.0))
    }
}

fn parameter_names(method: &Method) -> Vec<String> {
    method
        .parameters()
        .into_iter()
        .map(|each| each.name)
        .collect()
}

/// A class's name as a file's declarations are indexed, such as ``Shop.Page`1.Row``.
fn path_of(class: &Class) -> String {
    let Ok(name) = class.module.assembly.type_name(class.id.token()) else {
        return String::new();
    };
    let namespace = Some(name.namespace.as_str()).filter(|each| !each.is_empty());
    let types = name
        .path
        .iter()
        .map(|each| generated::file_local_name(each).unwrap_or(each));
    namespace
        .into_iter()
        .chain(types)
        .collect::<Vec<_>>()
        .join(".")
}
