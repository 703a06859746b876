//! Binds calls of methods, extension methods and delegates.

use anyhow::{Result, bail, ensure};

use super::access::Visibility;
use super::applicability::Arguments;
use super::bound::Bound;
use super::evaluator::Evaluator;
use super::lookup::{Candidate, Member};
use super::meaning::Meaning;
use super::names::type_named_like;
use super::overloads::{choose, no_overload};
use super::suggestions::{member_names, suggestion};
use super::syntax::{Expr, Name};
use super::thrown::null_reference;
use super::types::StaticType;
use crate::metadata::symbols::generated::{self, MethodName};

/// The method by which a delegate is called.
const INVOKE: &str = "Invoke";

/// A method's name with the arguments that a call gives it, before an overload has been chosen.
#[derive(Clone)]
pub struct Invocation {
    pub name: String,
    pub type_arguments: Vec<StaticType>,
    pub arguments: Vec<Bound>,
}

impl Invocation {
    pub fn new(name: &str, arguments: Vec<Bound>) -> Self {
        Self {
            name: name.to_owned(),
            type_arguments: Vec::new(),
            arguments,
        }
    }

    pub fn as_arguments(&self) -> Arguments<'_> {
        Arguments {
            type_arguments: &self.type_arguments,
            values: &self.arguments,
            has_receiver: false,
        }
    }
}

impl Evaluator<'_> {
    /// Binds `callee(arguments)`.
    pub(super) fn call(&mut self, callee: &Expr, arguments: &[Expr]) -> Result<Bound> {
        match callee {
            Expr::Name(name) if name.text == "nameof" => match arguments {
                [Expr::Name(name) | Expr::Member(_, name)] => {
                    self.text_constant(name.text.as_str().into())
                }
                _ => bail!("nameof takes a name"),
            },
            Expr::Name(name) if self.local_value(&name.text)?.is_none() => {
                let invocation = self.invocation(name, arguments)?;
                self.call_by_simple_name(invocation)
            }
            Expr::Member(owner, name) => match self.owner_meaning(owner, name)? {
                Meaning::Value(receiver) => {
                    match self.call_on_type_or_value(owner, &receiver, name, arguments)? {
                        Some(call) => Ok(call),
                        None => self.call_member(receiver, name, arguments),
                    }
                }
                Meaning::Type(ty) => {
                    let invocation = self.invocation(name, arguments)?;
                    self.call_static(&ty, invocation)
                }
                Meaning::Unknown(name) => Err(self.unknown_name(&name.written)),
            },
            delegate => {
                let delegate = self.bind(delegate)?;
                let invocation = self.invocation(&Name::plain(INVOKE), arguments)?;
                self.call_on(delegate, invocation)
            }
        }
    }

    pub(super) fn invocation(&mut self, name: &Name, arguments: &[Expr]) -> Result<Invocation> {
        Ok(Invocation {
            name: name.text.clone(),
            type_arguments: self.type_arguments(&name.type_arguments)?,
            arguments: self.bind_all(arguments)?,
        })
    }

    /// Binds `Color.name(arguments)`, where `Color` is both a value and its type, and some overloads are static.
    fn call_on_type_or_value(
        &mut self,
        owner: &Expr,
        receiver: &Bound,
        name: &Name,
        arguments: &[Expr],
    ) -> Result<Option<Bound>> {
        let Some(ty) = type_named_like(owner, receiver) else {
            return Ok(None);
        };
        let methods = self.find_methods(ty, &name.text, Visibility::Accessible);
        if !methods.iter().any(|each| each.method.is_static) {
            return Ok(None);
        }
        let invocation = self.invocation(name, arguments)?;
        if invocation.arguments.iter().any(Bound::is_untyped) {
            return Ok(None);
        }
        self.try_overloads(&methods, Some(receiver), &invocation)
    }

    /// Binds `receiver.name(arguments)`. A LINQ operator comes first, since its lambda is no value.
    fn call_member(&mut self, receiver: Bound, name: &Name, arguments: &[Expr]) -> Result<Bound> {
        let (own_name, own_arguments) = (name.clone(), arguments.to_vec());
        let rebind = move |evaluator: &mut Evaluator, [receiver]: [Bound; 1]| {
            evaluator.call_member(receiver, &own_name, &own_arguments)
        };
        if receiver.is_untyped() {
            return Ok(self.once_typed([receiver], rebind));
        }
        if let Some(query) = self.linq(&receiver, name, arguments)? {
            return Ok(query);
        }
        let has_lambda = arguments
            .iter()
            .any(|each| matches!(each, Expr::Lambda(..)));
        if has_lambda
            && receiver.may_have_another_type()
            && self.may_be_query(&receiver, name, arguments)
        {
            return Ok(self.by_run_time_types([receiver], rebind));
        }
        let invocation = self.invocation(name, arguments)?;
        self.call_on(receiver, invocation)
    }

    /// Binds a call by `attempt`, once its arguments have types. If `attempt` finds nothing by the declared types,
    /// it is tried with the run-time types, and then `explain` gives the error.
    pub(super) fn bind_invocation<Attempt, Explain>(
        &mut self,
        receiver: Option<Bound>,
        invocation: Invocation,
        attempt: Attempt,
        explain: Explain,
    ) -> Result<Bound>
    where
        Attempt: Fn(&mut Evaluator, Option<&Bound>, &Invocation) -> Result<Option<Bound>>
            + Clone
            + 'static,
        Explain: Fn(&mut Evaluator, Option<&Bound>, &Invocation) -> anyhow::Error + Clone + 'static,
    {
        let operands = || receiver.iter().chain(&invocation.arguments);
        let is_typed = !operands().any(Bound::is_untyped);
        if is_typed {
            if let Some(bound) = attempt(self, receiver.as_ref(), &invocation)? {
                return Ok(bound);
            }
            if !operands().any(Bound::may_have_another_type) {
                return Err(explain(self, receiver.as_ref(), &invocation));
            }
        }
        Ok(self.deferring(move |evaluator| {
            let (mut receiver, mut invocation) = (receiver.clone(), invocation.clone());
            for operand in receiver.iter_mut().chain(&mut invocation.arguments) {
                *operand = if is_typed {
                    evaluator.retyped(operand)?
                } else {
                    evaluator.typed(operand)?
                };
            }
            evaluator.bind_invocation(receiver, invocation, attempt.clone(), explain.clone())
        }))
    }

    /// Binds the call of whichever of these methods takes the arguments.
    pub(super) fn try_overloads(
        &mut self,
        methods: &[Candidate],
        receiver: Option<&Bound>,
        invocation: &Invocation,
    ) -> Result<Option<Bound>> {
        let Some(chosen) = choose(methods, invocation.as_arguments())? else {
            return Ok(None);
        };
        let call = self.bind_call(chosen, receiver.cloned(), invocation.arguments.clone())?;
        call.into_bound().map(Some)
    }

    /// Binds a call of a field or a property that holds a delegate, if the name means one.
    fn try_delegate(
        &mut self,
        ty: &StaticType,
        receiver: Option<&Bound>,
        invocation: &Invocation,
        visibility: Visibility,
    ) -> Result<Option<Bound>> {
        let member = self.find_visible_member(ty, &invocation.name, visibility);
        let Some(member) = member.filter(|each| Member::is_static(each) || receiver.is_some())
        else {
            return Ok(None);
        };
        let receiver = receiver.filter(|_| !member.is_static()).cloned();
        let delegate = self.bind_member(receiver, member)?;
        if !delegate.is_untyped() && !delegate.ty().is_some_and(StaticType::is_delegate) {
            return Ok(None);
        }
        self.call_on(
            delegate,
            Invocation::new(INVOKE, invocation.arguments.clone()),
        )
        .map(Some)
    }

    /// Binds a call of a method or a delegate of `ty`. Without a receiver, only static members count.
    fn try_members(
        &mut self,
        ty: &StaticType,
        receiver: Option<&Bound>,
        invocation: &Invocation,
        visibility: Visibility,
    ) -> Result<Option<Bound>> {
        let mut methods = self.find_methods(ty, &invocation.name, visibility);
        methods.retain(|each| each.method.is_static || receiver.is_some());
        if methods.is_empty() {
            return self.try_delegate(ty, receiver, invocation, visibility);
        }
        self.try_overloads(&methods, receiver, invocation)
    }

    pub(super) fn call_static(&mut self, ty: &StaticType, invocation: Invocation) -> Result<Bound> {
        let (owner, explained) = (ty.clone(), [ty.clone()]);
        let attempt =
            move |evaluator: &mut Evaluator, _: Option<&Bound>, invocation: &Invocation| {
                match evaluator.try_members(&owner, None, invocation, Visibility::Accessible)? {
                    Some(bound) => Ok(Some(bound)),
                    // The framework's private overloads must not stand in for one that is not modelled here.
                    None if evaluator.has_framework_methods(&owner, &invocation.name) => Ok(None),
                    None => evaluator.try_members(&owner, None, invocation, Visibility::All),
                }
            };
        self.bind_invocation(
            None,
            invocation,
            attempt,
            move |evaluator, _, invocation| evaluator.no_method(&explained, invocation),
        )
    }

    /// Whether the type has methods of this name that are the framework's and that the frame's code can call.
    fn has_framework_methods(&self, ty: &StaticType, name: &str) -> bool {
        let methods = self.find_methods(ty, name, Visibility::Accessible);
        methods
            .iter()
            .any(|each| !each.method.owner.is_user_defined())
    }

    /// Binds a call of a method of an enclosing type, of a statically imported one, or of the run-time type of `this`.
    fn call_by_simple_name(&mut self, invocation: Invocation) -> Result<Bound> {
        ensure!(
            !self.has_local_function(&invocation.name),
            "calling the local function `{}` needs the SDK's compiler",
            invocation.name
        );
        let this = self.this()?;
        self.bind_invocation(
            this,
            invocation,
            |evaluator, this, invocation| evaluator.try_simple_name(this, invocation),
            |evaluator, this, invocation| {
                let mut types = evaluator.enclosing_types();
                types.extend(
                    this.and_then(Bound::ty)
                        .filter(|ty| !types.contains(ty))
                        .cloned(),
                );
                evaluator.no_method(&types, invocation)
            },
        )
    }

    fn try_simple_name(
        &mut self,
        this: Option<&Bound>,
        invocation: &Invocation,
    ) -> Result<Option<Bound>> {
        let enclosing = self.enclosing_types();
        for visibility in Visibility::IN_ORDER {
            for (depth, ty) in enclosing.iter().enumerate() {
                if let Some(bound) =
                    self.try_members(ty, this.filter(|_| depth == 0), invocation, visibility)?
                {
                    return Ok(Some(bound));
                }
            }
            let levels = self
                .imports()?
                .levels
                .iter()
                .filter(|_| visibility == Visibility::Accessible);
            let imported: Vec<_> = levels
                .flat_map(|level| self.statically_imported(level))
                .collect();
            let mut methods: Vec<_> = imported
                .iter()
                .flat_map(|ty| Candidate::declared_by(ty, &invocation.name))
                .collect();
            methods.retain(|each| {
                each.method.is_static
                    && self.sees(visibility, &each.method.owner, each.method.flags)
            });
            if let Some(bound) = self.try_overloads(&methods, None, invocation)? {
                return Ok(Some(bound));
            }
        }
        match this
            .filter(|this| this.has_run_time_type)
            .and_then(Bound::ty)
        {
            Some(ty) => self.try_members(ty, this, invocation, Visibility::All),
            None => Ok(None),
        }
    }

    /// Whether the method around the frame's code has a local function of this name, which hides any member.
    fn has_local_function(&self, name: &str) -> bool {
        let frame_name = self.frame.name();
        let is_ours = |compiled: &str| match generated::method(compiled) {
            MethodName::LocalFunction { parent, name: own } => {
                own == name && (frame_name.contains(parent) || parent.starts_with('.'))
            }
            _ => false,
        };
        let Some(written) = self.enclosing_types().into_iter().next() else {
            return false;
        };
        let closures = self
            .variables
            .iter()
            .filter_map(|each| each.origin.holder());
        closures
            .chain([&written.erased])
            .any(|ty| ty.methods().iter().any(|(_, compiled)| is_ours(compiled)))
    }

    fn no_method(&self, types: &[StaticType], invocation: &Invocation) -> anyhow::Error {
        let name = &invocation.name;
        let methods: Vec<_> = types
            .iter()
            .flat_map(|ty| self.find_methods(ty, name, Visibility::All))
            .collect();
        if !methods.is_empty() {
            return anyhow::anyhow!(no_overload(&methods, &invocation.arguments));
        }
        let nearest = suggestion(name, types.iter().flat_map(|ty| member_names(&ty.erased)));
        anyhow::anyhow!("there is no method `{name}` to call here{nearest}")
    }

    /// Binds a call of an instance method, of a delegate in a member, or of an extension method.
    pub(super) fn call_on(&mut self, receiver: Bound, invocation: Invocation) -> Result<Bound> {
        self.bind_invocation(
            Some(receiver),
            invocation,
            |evaluator, receiver, invocation| match receiver {
                Some(receiver) => evaluator.try_call_on(receiver, invocation),
                None => Ok(None),
            },
            |evaluator, receiver, invocation| match receiver.and_then(Bound::ty) {
                Some(ty) => evaluator.no_instance_method(ty, invocation),
                None => null_reference::<()>().unwrap_err(),
            },
        )
    }

    fn try_call_on(&mut self, receiver: &Bound, invocation: &Invocation) -> Result<Option<Bound>> {
        let name = &invocation.name;
        let Some(ty) = receiver.ty() else {
            return Ok(None);
        };
        if let Some(bound) =
            self.try_instance_members(ty, receiver, invocation, Visibility::Accessible)?
        {
            return Ok(Some(bound));
        }
        let extensions = self.extensions(name)?;
        for group in &extensions.in_scope {
            if let Some(bound) = self.try_extensions(group, receiver, invocation)? {
                return Ok(Some(bound));
            }
        }
        ensure!(
            !self.has_unloaded_extension(name)?,
            "`{name}` may be an extension method of an assembly that the program has not loaded yet"
        );
        // From here on, the call is none that C# would compile.
        if !self.has_framework_methods(ty, name)
            && let Some(bound) =
                self.try_instance_members(ty, receiver, invocation, Visibility::All)?
        {
            return Ok(Some(bound));
        }
        if receiver.may_have_another_type() {
            return Ok(None);
        }
        let mut explicit = Candidate::explicit_in(ty, name);
        explicit.retain(|each| !each.method.is_static);
        match self.try_overloads(&explicit, Some(receiver), invocation)? {
            Some(bound) => Ok(Some(bound)),
            None => self.try_extensions(&extensions.others, receiver, invocation),
        }
    }

    fn try_instance_members(
        &mut self,
        ty: &StaticType,
        receiver: &Bound,
        invocation: &Invocation,
        visibility: Visibility,
    ) -> Result<Option<Bound>> {
        let mut methods = self.find_methods(ty, &invocation.name, visibility);
        methods.retain(|each| !each.method.is_static);
        if methods.is_empty() {
            return self.try_delegate(ty, Some(receiver), invocation, visibility);
        }
        self.try_overloads(&methods, Some(receiver), invocation)
    }

    fn try_extensions(
        &mut self,
        methods: &[Candidate],
        receiver: &Bound,
        invocation: &Invocation,
    ) -> Result<Option<Bound>> {
        let values: Vec<_> = [receiver]
            .into_iter()
            .chain(&invocation.arguments)
            .cloned()
            .collect();
        let arguments = Arguments {
            values: &values,
            has_receiver: true,
            ..invocation.as_arguments()
        };
        let Some(chosen) = choose(methods, arguments)? else {
            return Ok(None);
        };
        self.bind_call(chosen, None, values)?.into_bound().map(Some)
    }

    fn no_instance_method(&self, ty: &StaticType, invocation: &Invocation) -> anyhow::Error {
        let name = &invocation.name;
        let mut methods = self.find_methods(ty, name, Visibility::All);
        methods.retain(|each| !each.method.is_static);
        if methods.is_empty() {
            methods = self.extensions(name).unwrap_or_default().all();
        }
        if !methods.is_empty() {
            return anyhow::anyhow!(no_overload(&methods, &invocation.arguments));
        }
        let nearest = suggestion(name, member_names(&ty.erased));
        anyhow::anyhow!(
            "{} has no method `{name}` among the loaded assemblies{nearest}",
            ty.name()
        )
    }
}
