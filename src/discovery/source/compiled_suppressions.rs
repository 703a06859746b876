//! Reads the suppressions that an assembly holds, above all `[UnconditionalSuppressMessage]`. They need no source.

use foldhash::HashMap;

use super::assembly::AssemblySource;
use super::declarations::Declared;
use super::scope::{Scope, plain_name};
use super::suppression::{CODE_PREFIX, Suppression};
use crate::discovery::model::{CodeLocation, Part};
use crate::discovery::reflection::{Class, Method};
use crate::metadata::ecma::attribute::Arguments;
use crate::metadata::ecma::rows::{self, CustomAttribute, Field, Param, Property, PropertyMap};
use crate::metadata::ecma::{Id, StringRef, Token};

const NAMESPACE: &str = "System.Diagnostics.CodeAnalysis";
const ATTRIBUTES: [&str; 2] = [
    "UnconditionalSuppressMessageAttribute",
    "SuppressMessageAttribute",
];

impl AssemblySource {
    /// `is_server` says whether the assembly is the server's own.
    pub fn compiled_suppressions(&self, is_server: bool) -> Vec<Suppression> {
        let mut reader = Reader {
            source: self,
            by_owner: self.suppressing_attributes(),
            found: Vec::new(),
        };
        if reader.by_owner.is_empty() {
            return Vec::new();
        }
        reader.read_global(is_server);
        for class in self.module.classes() {
            reader.read_class(&class);
        }
        reader.found
    }

    /// The arguments of the attributes that suppress a rule, by what has them.
    fn suppressing_attributes(&self) -> HashMap<Token, Vec<Arguments>> {
        let assembly = &self.module.assembly;
        let prefix = CODE_PREFIX.as_bytes();
        let arguments_of = |row: &CustomAttribute| {
            let mut windows = assembly.tables.blob(row.value).ok()?.windows(prefix.len());
            windows.find(|each| each.eq_ignore_ascii_case(prefix))?;
            let attribute = assembly.attribute(row).ok()?;
            let is_named = |name: &&str| {
                matches!(assembly.is_type(attribute.class, NAMESPACE, name), Ok(true))
            };
            ATTRIBUTES.into_iter().find(is_named)?;
            assembly.arguments(attribute).ok()
        };
        let mut by_owner = HashMap::<_, Vec<_>>::default();
        for (_, row) in assembly.tables.rows::<CustomAttribute>().flatten() {
            if let Some(arguments) = arguments_of(&row) {
                by_owner.entry(row.parent).or_default().push(arguments);
            }
        }
        by_owner
    }
}

struct Reader<'a> {
    source: &'a AssemblySource,
    by_owner: HashMap<Token, Vec<Arguments>>,
    found: Vec<Suppression>,
}

/// What an attribute stands on.
struct Owner {
    location: CodeLocation,
    declarations: Vec<Declared>,
    scopes: Vec<Scope>,
}

impl Reader<'_> {
    fn read_global(&mut self, is_server: bool) {
        let owners = [
            Id::<rows::Assembly>::new(1).token(),
            Id::<rows::Module>::new(1).token(),
        ];
        for arguments in owners
            .iter()
            .filter_map(|owner| self.by_owner.get(owner))
            .flatten()
        {
            let named = |name: &str| {
                arguments
                    .named
                    .iter()
                    .find(|(own, _)| own == name)?
                    .1
                    .as_str()
            };
            let suppression =
                check_id(arguments).and_then(|id| Suppression::of(id, &self.source.module.name));
            if let Some(mut suppression) = suppression {
                suppression.cover_target(named("Scope"), named("Target"), is_server);
                self.found.push(suppression);
            }
        }
    }

    fn read_class(&mut self, class: &Class) {
        let source = self.source;
        self.read(class.id.token(), || {
            let location = class.place();
            Owner {
                scopes: vec![Scope::Named(plain_name(&location.method))],
                declarations: source.class_declarations(class),
                location,
            }
        });
        for (token, name) in members_of(class) {
            self.read(token, || {
                let location = class.place();
                let name = class.module.string(name);
                Owner {
                    scopes: vec![Scope::Named(plain_name(&format!(
                        "{}.{name}",
                        location.method
                    )))],
                    declarations: source.member_declarations(class, &name),
                    location,
                }
            });
        }
        for method in class.methods() {
            self.read_method(&method);
        }
    }

    fn read_method(&mut self, method: &Method) {
        let source = self.source;
        let module = method.module();
        let assembly = || module.name.to_string();
        self.read(method.id.token(), || {
            let location = method.place(None);
            let body = method.body().map_or(method.id, |body| body.id);
            Owner {
                scopes: vec![
                    Scope::Method(assembly(), method.id.row()),
                    Scope::Method(assembly(), body.row()),
                    Scope::InnerFunctions(plain_name(&location.method)),
                ],
                declarations: source.method_declarations(method),
                location,
            }
        });
        for id in module
            .assembly
            .tables
            .list::<Param, _>(method.id)
            .unwrap_or_default()
        {
            self.read(id.token(), || {
                let name = module
                    .row(id)
                    .map(|row| module.string(row.name))
                    .unwrap_or_default();
                let mut scopes = vec![Scope::Parameter(assembly(), method.id.row(), name.clone())];
                if method.is_constructor() {
                    let class = method.class.place().method;
                    scopes.push(Scope::Named(plain_name(&format!("{class}.{name}"))));
                }
                let halves = source.method_declarations(method);
                Owner {
                    scopes,
                    declarations: halves
                        .iter()
                        .filter_map(|half| half.parameter(&name))
                        .collect(),
                    location: method.place(None),
                }
            });
        }
    }

    /// Adds the suppressions that a row has. `describe` is called only if it has any.
    fn read(&mut self, token: Token, describe: impl FnOnce() -> Owner) {
        let Some(attributes) = self.by_owner.get(&token) else {
            return;
        };
        let owner = describe();
        for id in attributes.iter().filter_map(check_id) {
            let Some(suppression) = Suppression::of(id, &self.source.module.name) else {
                continue;
            };
            let written = Part::Text(id.to_owned());
            self.found.push(Suppression {
                spot: owner
                    .declarations
                    .iter()
                    .find_map(|each| each.part_spot(&written)),
                owner: Some(owner.location.clone()),
                scopes: owner.scopes.clone(),
                ..suppression
            });
        }
    }
}

fn check_id(arguments: &Arguments) -> Option<&str> {
    arguments.fixed.get(1)?.as_str()
}

/// The token and the name of each of a class's fields and properties.
fn members_of(class: &Class) -> Vec<(Token, StringRef)> {
    let tables = &class.module.assembly.tables;
    let mut members = Vec::new();
    for id in tables.list::<Field, _>(class.id).unwrap_or_default() {
        members.extend(class.module.row(id).map(|row| (id.token(), row.name)));
    }
    for (map, _) in tables
        .rows_of::<PropertyMap>(class.id.token())
        .unwrap_or_default()
    {
        for id in tables.list::<Property, _>(map).unwrap_or_default() {
            members.extend(class.module.row(id).map(|row| (id.token(), row.name)));
        }
    }
    members
}
