//! The source of a server and its libraries.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;

use super::assembly::AssemblySource;
use super::declarations::Declared;
use super::scope::{Scope, Site, plain_name};
use super::suppression::Suppression;
use super::type_uses::{class_of_result_member, classes_used_by, part_that_uses};
use crate::discovery::model::{CodeElement, CodeLocation, Part, Server, TextPart};
use crate::discovery::reflection::{Class, Method, World};
use crate::discovery::versions::Dependencies;
use crate::metadata::ecma::Id;
use crate::metadata::symbols::Assembly;

pub struct ProgramSource {
    world: Rc<World>,
    server_path: String,
    /// The assemblies that have been looked at, by their simple names.
    assemblies: RefCell<BTreeMap<String, Rc<AssemblySource>>>,
}

impl ProgramSource {
    /// Gives `None` for a saved contract.
    pub fn of(server: &Server) -> Option<Self> {
        let assembly = server.facts.assembly.clone()?.downcast::<Assembly>().ok()?;
        Some(Self {
            world: World::new(&assembly),
            server_path: server.path.clone(),
            assemblies: RefCell::default(),
        })
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    /// Finds a part of the code at a location. Where that part is not found, the site is the declaration's name.
    pub fn site(&self, location: &CodeLocation, part: &Part) -> Option<Site> {
        let address = location.address.as_ref()?;
        let source = self.assembly(&address.assembly)?;
        let module = &source.module;
        let mut site = match address.element {
            CodeElement::Class(row) => return self.class_site(&module.class(Id::new(row)), part),
            CodeElement::Method(row) => {
                let method = module.method(Id::new(row))?;
                if let Part::ResultMember { class, member } = part
                    && let Some(class) = class_of_result_member(&self.world, &method, class, member)
                    && let Some(site) = self.class_site(&class, &Part::Member(member.clone()))
                {
                    return Some(site);
                }
                self.method_site(&source, &method, location, part)
            }
            CodeElement::Instruction { method, offset } => {
                let method = module.method(Id::new(method))?;
                Site {
                    spot: source.instruction_spot(&method, offset, part),
                    ..site_in(&method)
                }
            }
        };
        site.add_named_scopes(&location.method);
        Some(site)
    }

    /// The suppressions of the server's own projects, and of the other assemblies in which a site was looked for.
    pub fn suppressions(&self) -> Vec<Suppression> {
        let root = &self.world.root;
        for name in Dependencies::of(root).projects().chain([&*root.name]) {
            self.assembly(name);
        }
        let mut all = Vec::new();
        for source in self.assemblies.borrow().values() {
            let is_server = Rc::ptr_eq(&source.module, root);
            let mut written = source.written_suppressions(is_server);
            let mut compiled = source.compiled_suppressions(is_server);
            // An attribute of the assembly may have been read both ways.
            let meaning = |each: &Suppression| {
                (
                    each.code.clone(),
                    each.scopes.clone(),
                    each.parameter_types.clone(),
                )
            };
            let global = written.iter().filter(|each| each.region.is_none());
            let known: HashSet<_> = global.map(meaning).collect();
            compiled.retain(|each| each.owner.is_some() || !known.contains(&meaning(each)));
            all.append(&mut written);
            all.append(&mut compiled);
        }
        all
    }

    fn assembly(&self, name: &str) -> Option<Rc<AssemblySource>> {
        let module = self.world.module(name)?;
        let mut assemblies = self.assemblies.borrow_mut();
        let entry = assemblies.entry(module.name.to_string());
        let source =
            entry.or_insert_with(|| Rc::new(AssemblySource::new(module, &self.server_path)));
        Some(source.clone())
    }

    fn method_site(
        &self,
        source: &AssemblySource,
        method: &Method,
        location: &CodeLocation,
        part: &Part,
    ) -> Site {
        let part = match part {
            Part::UseOfType(name) => part_that_uses(&self.world, method, name).unwrap_or_default(),
            Part::ResultMember { .. } => Part::ReturnType,
            part => part.clone(),
        };
        let mut site = site_in(method);
        let halves = source.method_declarations(method);
        add_anchors(&mut site, &halves);
        if halves.is_empty() {
            site.anchors.extend(source.first_statement(method));
        }
        let parameter_name = match &part {
            Part::Parameter(name) => Some(name),
            Part::InText(text) => text.parameter.as_ref(),
            _ => None,
        };
        let parameter = parameter_name
            .cloned()
            .map(Part::Parameter)
            .unwrap_or_default();
        if let Some(name) = parameter_name {
            let assembly = method.module().name.to_string();
            site.scopes
                .push(Scope::Parameter(assembly, method.id.row(), name.clone()));
            site.anchors
                .extend(halves.iter().filter_map(|half| half.part_spot(&parameter)));
        }
        // A generated half is no place to mend anything, so it is shown only if the PDB points there itself.
        let has_own_line = |half: &Declared| {
            location
                .source
                .as_ref()
                .is_some_and(|line| line.file == half.file.recorded_path)
        };
        let mut shown = by_preference(halves);
        shown.retain(|half| !half.file.is_generated() || has_own_line(half));
        if !shown.is_empty() {
            let has_comment =
                |half: &Declared| half.tokens().has_xml_comment(half.declaration.whole.start);
            site.has_xml_comment = Some(shown.iter().any(has_comment));
        }
        let of_class = || {
            let parts = matches!(part, Part::Attribute(_))
                .then(|| source.class_declarations(&method.class))?;
            parts.iter().find_map(|each| each.part_spot(&part))
        };
        let of_method = shown.iter().find_map(|half| half.part_spot(&part));
        if let (None, Part::InText(text)) = (&of_method, &part)
            && let Some(in_type) = self.site_in_types(method, text)
        {
            site.scopes.extend(in_type.scopes);
            site.anchors.extend(in_type.anchors);
            site.spot = in_type.spot;
            return site;
        }
        site.spot = shown.first().and_then(|first| {
            let fallback = || first.part_spot(&parameter).or_else(|| first.name_spot());
            of_method.or_else(of_class).or_else(fallback)
        });
        site
    }

    /// The site of a text that is written on a class which a method uses, or on one of that class's members.
    fn site_in_types(&self, method: &Method, text: &TextPart) -> Option<Site> {
        let part = Part::InText(TextPart {
            parameter: None,
            ..text.clone()
        });
        let find = |declarations: Vec<Declared>| {
            declarations.iter().find_map(|each| each.part_spot(&part))
        };
        for class in classes_used_by(&self.world, method, text.parameter.as_deref()) {
            let source = self.assembly(&class.module.name)?;
            let in_member = |name: String| {
                Some((
                    find(source.member_declarations(&class, &name))?,
                    Part::Member(name),
                ))
            };
            let mut members = class.members().into_iter();
            let found = members
                .find_map(|each| in_member(each.name))
                .or_else(|| Some((find(source.class_declarations(&class))?, Part::Name)));
            if let Some((spot, owner)) = found {
                let site = self.class_site(&class, &owner)?;
                return Some(Site {
                    spot: Some(spot),
                    ..site
                });
            }
        }
        None
    }

    fn class_site(&self, class: &Class, part: &Part) -> Option<Site> {
        if let Part::Member(name) = part
            && let Some(base) = base_that_declares(class, name)
        {
            return self.class_site(&base, part);
        }
        let source = self.assembly(&class.module.name)?;
        let mut name = class.module.assembly.written_name(class.id).ok()?;
        let parts = by_preference(source.class_declarations(class));
        let mut site = Site::default();
        add_anchors(&mut site, &parts);
        site.spot = match part {
            Part::Member(member) => {
                name = format!("{name}.{member}");
                let members = source.member_declarations(class, member);
                add_anchors(&mut site, &members);
                members.first().and_then(Declared::typed_name_spot)
            }
            Part::Parameter(parameter) => {
                name = format!("{name}.{parameter}");
                let constructors = source.constructor_declarations(class);
                let mut spots = constructors.iter().filter_map(|each| each.part_spot(part));
                spots.next().filter(|_| spots.next().is_none())
            }
            _ => parts.iter().find_map(|each| each.part_spot(part)),
        };
        site.spot = site.spot.or_else(|| parts.first()?.name_spot());
        site.scopes
            .push(Scope::Assembly(class.module.name.to_string()));
        site.add_named_scopes(&name);
        Some(site)
    }
}

/// A site in a method, with the scopes that the method itself gives.
fn site_in(method: &Method) -> Site {
    let assembly = method.module().name.to_string();
    let is_as_written = !method.name().starts_with('<') && !method.class.ty.name().contains("+<");
    let types = || {
        method
            .parameter_types()
            .iter()
            .map(|ty| plain_name(ty.name()))
            .collect()
    };
    Site {
        scopes: vec![
            Scope::Method(assembly.clone(), method.id.row()),
            Scope::Assembly(assembly),
        ],
        parameter_types: is_as_written.then(types),
        ..Site::default()
    }
}

fn add_anchors(site: &mut Site, declarations: &[Declared]) {
    for each in declarations {
        site.anchors
            .extend(each.spot(each.declaration.whole.clone()));
        site.anchors.extend(each.name_spot());
    }
}

/// The parts of a declaration, those first that a person wrote, and among them those with attributes.
fn by_preference(mut parts: Vec<Declared>) -> Vec<Declared> {
    if parts.len() > 1 {
        parts.sort_by_cached_key(|each| {
            let lacks_attributes = each.declaration.attribute_lists(each.tokens()).is_empty();
            (each.file.is_generated(), lacks_attributes)
        });
    }
    parts
}

/// The base from which a class inherits a field or a property that it does not declare.
fn base_that_declares(class: &Class, name: &str) -> Option<Class> {
    let mut lineage = class.lineage().enumerate();
    let (depth, owner) =
        lineage.find(|(_, each)| each.members().iter().any(|member| member.name == name))?;
    (depth > 0).then_some(owner)
}
