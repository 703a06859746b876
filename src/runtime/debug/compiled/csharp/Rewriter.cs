using System.Text;

/// A name that the rewriter has resolved. `Span` is its place in the rewritten text.
record Site(SyntaxNode Original, TextSpan Span, Variable Variable, string StaticForm);

/// Rewrites an expression so that it means outside the frame's method what it means inside.
///
/// `this`, members, captured variables and local functions are reached through the parameters of the generated
/// method. All other names mean the same in both places, and are left to the compiler.
class Rewriter
{
    record Edit(TextSpan Span, string Text, SyntaxNode Node = null, Variable Variable = null, string StaticForm = null);

    readonly Request request;
    readonly Frame frame;
    readonly Choices choices;
    readonly List<Edit> edits = [];

    public readonly string Original;
    public readonly string Text;
    public readonly List<Site> Sites = [];
    /// The positions of the parameters that are used, and of those that a lambda or a local function uses.
    public readonly SortedSet<int> Used = [];
    public readonly HashSet<int> Captured = [];
    /// The constants and local functions that must precede the expression.
    public readonly SortedSet<string> Declarations = [];
    public readonly bool UsesBase;
    public readonly bool UsesBaseInLambda;

    public Rewriter(ExpressionSyntax expression, Request request, Frame frame, Choices choices)
    {
        this.request = request;
        this.frame = frame;
        this.choices = choices;
        var declarations = Syntax.Declarations(expression);
        foreach (var node in expression.DescendantNodesAndSelf())
        {
            if (node is ThisExpressionSyntax && This != null)
                edits.Add(new(node.Span, UseAt(node, This), node, This));
            else if (node is SimpleNameSyntax name && Syntax.StandsAlone(name) && !declarations[name.Identifier.ValueText].Any(scope => scope.Contains(name.Span)))
                Resolve(name);
        }
        var bases = expression.DescendantNodes().OfType<BaseExpressionSyntax>();
        UsesBase = This != null && bases.Any();
        UsesBaseInLambda = bases.Any(Syntax.IsInLambda);
        if (UsesBase)
            Use(This, isCaptured: false);
        if (MeetsAnonymousTypes(expression))
            foreach (var creation in expression.DescendantNodesAndSelf().OfType<AnonymousObjectCreationExpressionSyntax>())
                UseProgramsType(creation);
        foreach (var hole in expression.DescendantNodes().OfType<InterpolationSyntax>())
        {
            Parenthesize(hole.Expression);
            Parenthesize(hole.AlignmentClause?.Value);
        }
        edits.AddRange(choices.AddedArguments.Select(each => new Edit(new TextSpan(each.Key, 0), each.Value)));
        edits = [.. edits.OrderBy(each => each.Span.Start).ThenBy(each => each.Span.Length)];
        Original = expression.ToFullString();
        Text = Apply();
    }

    /// The position in the original text of one in the rewritten text that is not inside a replacement.
    public int OriginalPosition(int position)
    {
        foreach (var edit in edits.TakeWhile(each => each.Span.Start < position))
            position -= edit.Text.Length - edit.Span.Length;
        return position;
    }

    public Variable This => VariableNamed("this");

    Variable VariableNamed(string name) => request.Scope.Variables.FirstOrDefault(each => each.Name == name);

    void Resolve(SimpleNameSyntax name)
    {
        var text = name.Identifier.ValueText;
        if (frame.TypeParameters.Any(each => each.Name == text) || !Syntax.MustBeType(name) && ResolveLocal(name))
            return;
        foreach (var type in frame.EnclosingTypes)
        {
            var members = Frame.Members(type, text).Where(member => frame.IsAccessible(member) && Fits(member, name)).ToList();
            var field = type.Equals(frame.WrittenType, SymbolEqualityComparer.Default) && name is IdentifierNameSyntax ? frame.HiddenField(text) : null;
            if (field != null && Fits(field, name) && (members.Count == 0 || text == "field"))
                members = [field];
            if (members.Count > 0)
            {
                Qualify(name, type, members);
                return;
            }
        }
    }

    /// Resolves the name of a variable, a constant or a local function, and says whether it is one.
    bool ResolveLocal(SimpleNameSyntax name)
    {
        var text = name.Identifier.ValueText;
        var variable = text == "this" ? null : VariableNamed(text == Parsing.ExceptionStandIn ? Parsing.Exception : text);
        if (name is IdentifierNameSyntax && variable != null && !Syntax.FollowsIs(name))
        {
            Replace(name, UseAt(name, variable), variable);
            return true;
        }
        if (name is IdentifierNameSyntax && request.Scope.Constants.LastOrDefault(each => each.Name == text) is { } constant)
        {
            Declarations.Add(constant.Declaration);
            return true;
        }
        var functions = frame.LocalFunctions(text);
        if (functions.Count > 1)
            throw new Refusal($"several local functions are called `{text}`, and it is not known which is meant");
        if (functions.Count == 1)
            Declarations.Add(Forwarder(text, functions[0]));
        return functions.Count == 1;
    }

    /// Whether C# considers a member for a name in this place.
    static bool Fits(ISymbol member, SimpleNameSyntax name)
    {
        if (member is INamedTypeSymbol type)
            return type.Arity == name.Arity && !Syntax.IsInvoked(name);
        if (Syntax.MustBeType(name) || Syntax.FollowsIs(name) && member is not IFieldSymbol { IsConst: true })
            return false;
        if (member is IMethodSymbol method)
            return method.CanBeReferencedByName && (name.Arity == 0 || method.Arity == name.Arity);
        return name.Arity == 0 && (!Syntax.IsInvoked(name) || TypeOf(member)?.TypeKind is TypeKind.Delegate or TypeKind.Dynamic or TypeKind.FunctionPointer);
    }

    static ITypeSymbol TypeOf(ISymbol member) => (member as IFieldSymbol)?.Type ?? (member as IPropertySymbol)?.Type ?? (member as IEventSymbol)?.Type;

    /// Puts `this` or a type before the name of a member. `members` are what the name may mean in `type`, the nearest first.
    void Qualify(SimpleNameSyntax name, INamedTypeSymbol type, List<ISymbol> members)
    {
        if (MeantType(name, members[0]) is { } meant)
        {
            Replace(name, Names.Spell(meant));
            return;
        }
        var candidates = members[0] is IMethodSymbol ? members.FindAll(each => each is IMethodSymbol) : [members[0]];
        var member = "." + Names.Identifier(members[0].Name);
        var hasThis = This != null && type.Equals(frame.WrittenType, SymbolEqualityComparer.Default);
        if (!hasThis || candidates.All(IsStatic) || choices.StaticCalls.Contains(name.SpanStart))
            Replace(name, Names.Spell(type) + member);
        else
            Replace(name, Use(This, Syntax.IsInLambda(name)) + member, staticForm: candidates.Any(IsStatic) ? Names.Spell(type) + member : null);
    }

    static bool IsStatic(ISymbol member) => member.IsStatic || member is ITypeSymbol;

    /// The type that is meant by a member which has its type's name, as the first `Color` is in `Color.Red`.
    static ITypeSymbol MeantType(SimpleNameSyntax name, ISymbol member)
    {
        if (name.Parent is not MemberAccessExpressionSyntax access || TypeOf(member) is not INamedTypeSymbol { Arity: 0 } type || type.Name != member.Name)
            return null;
        var inner = Frame.Members(type, access.Name.Identifier.ValueText).ToList();
        var count = (access.Parent as InvocationExpressionSyntax)?.ArgumentList.Arguments.Count;
        var fitting = inner.FindAll(each => each is IMethodSymbol method && method.Parameters.Length == count);
        return inner.Count > 0 && (fitting.Count > 0 ? fitting : inner).All(IsStatic) ? type : null;
    }

    /// Replaces a name, and keeps what C# would have taken from it: a `nameof`, or the name of a member.
    void Replace(SimpleNameSyntax name, string text, Variable variable = null, string staticForm = null)
    {
        if (Syntax.NameOfAround(name) is { } nameOf)
        {
            edits.Add(new(nameOf.Span, SymbolDisplay.FormatLiteral(name.Identifier.ValueText, quote: true)));
            return;
        }
        var before = new TextSpan(name.SpanStart, 0);
        if (name.Parent is AnonymousObjectMemberDeclaratorSyntax { NameEquals: null })
            edits.Add(new(before, name.Identifier.Text + " = ", name.Parent));
        else if (name.Parent is ArgumentSyntax element && Syntax.InfersName(element))
            edits.Add(new(before, name.Identifier.Text + ": "));
        edits.Add(new(name.Identifier.Span, text, name, variable, staticForm));
    }

    /// The source by which a variable is reached.
    string Use(Variable variable, bool isCaptured)
    {
        if (variable.Problem != null)
            throw new Refusal($"{variable.Name}: {variable.Problem}");
        UseParameter(variable.Parameter, isCaptured);
        return variable.Path;
    }

    /// The source for a variable that the expression names.
    string UseAt(SyntaxNode name, Variable variable)
    {
        var path = Use(variable, Syntax.IsInLambda(name));
        // The field of a state machine is an `object` to the compiler, even where its variable is `dynamic`.
        if (variable.Type == "dynamic" && !Syntax.IsAssigned(name))
            return $"((dynamic){path})";
        return choices.Casts.ContainsKey(name.SpanStart) ? $"(({request.RuntimeTypes[variable.Name]})(object){path})" : path;
    }

    void UseParameter(int position, bool isCaptured)
    {
        Used.Add(position);
        if (isCaptured)
            Captured.Add(position);
    }

    /// A local function with the signature that was written, which calls the method that was made of it.
    string Forwarder(string name, IMethodSymbol method)
    {
        var written = method.Parameters.TakeWhile(each => !frame.IsClosureOrMachine(each.Type) || !each.Type.IsValueType).ToList();
        var arguments = written.Select(each => Modifier(each.RefKind) + Names.Identifier(each.Name))
            .Concat(method.Parameters.Skip(written.Count).Select(each => "ref " + Closure(each.Type)));
        var receiver = method.IsStatic ? Names.Spell(method.ContainingType)
            : frame.IsClosureOrMachine(method.ContainingType) ? Closure(method.ContainingType)
            : Use(This ?? throw Unreachable(), isCaptured: true);
        var own = method.TypeParameters.Where(each => frame.TypeParameters.All(outer => outer.Name != each.Name)).ToList();
        var constraints = Names.Constraints(method).Where(each => own.Any(parameter => parameter.Name == each.Name)).Select(each => each.Clause);
        var byRef = method.RefKind == RefKind.None ? "" : "ref ";
        return $"{(method.ReturnsByRefReadonly ? "ref readonly " : byRef)}{Names.Spell(method.ReturnType)} {Names.Identifier(name)}{Names.TypeArguments(own)}"
            + $"({string.Join(", ", written.Select(Names.Spell))}){string.Concat(constraints)}"
            + $" => {byRef}{receiver}.{Names.Identifier(method.Name)}{Names.TypeArguments(method.TypeParameters)}({string.Join(", ", arguments)});";

        string Closure(ITypeSymbol type)
        {
            var position = Array.FindIndex(request.Scope.Parameters, each => each.ClosureToken == type.OriginalDefinition.MetadataToken);
            UseParameter(position >= 0 ? position : throw Unreachable(), isCaptured: true);
            return request.Scope.Parameters[position].Name;
        }

        Refusal Unreachable() => new($"the local function `{name}` uses variables that this frame does not have");

        static string Modifier(RefKind kind) => kind switch { RefKind.None => "", RefKind.Ref => "ref ", RefKind.Out => "out ", _ => "in " };
    }

    /// Whether the expression's anonymous objects could be compared with the program's, and so must have its types.
    /// Otherwise they keep their own, which `with` and query providers understand.
    bool MeetsAnonymousTypes(ExpressionSyntax expression) =>
        edits.Any(each => each.Variable is { } variable && (variable.Type + request.RuntimeTypes.GetValueOrDefault(variable.Name)).Contains("f__AnonymousType"))
        && !expression.DescendantNodesAndSelf().Any(each => each is WithExpressionSyntax);

    /// Turns `new { A = 1 }` into a call that makes the program's own anonymous type, if it has one like it.
    void UseProgramsType(AnonymousObjectCreationExpressionSyntax creation)
    {
        var members = creation.Initializers;
        if (frame.AnonymousType(members.Select(each => each.NameEquals?.Name.Identifier.ValueText ?? Syntax.InferredName(each.Expression))) is not { Arity: > 0 } type)
            return;
        var positions = Enumerable.Range(0, type.Arity);
        var typeArguments = $"<{string.Join(", ", positions.Select(each => $"__T{each}"))}>";
        var factory = "__New" + type.Name;
        Declarations.Add($"global::{type.Name}{typeArguments} {factory}{typeArguments}({string.Join(", ", positions.Select(each => $"__T{each} __{each}"))})"
            + $" => new({string.Join(", ", positions.Select(each => $"__{each}"))});");
        edits.RemoveAll(each => each.Node is AnonymousObjectMemberDeclaratorSyntax member && member.Parent == creation);
        edits.Add(new(TextSpan.FromBounds(creation.SpanStart, creation.OpenBraceToken.Span.End), factory + "("));
        edits.AddRange(members.Where(each => each.NameEquals != null).Select(each => new Edit(each.NameEquals.Span, "")));
        edits.Add(new(TextSpan.FromBounds(members[^1].Span.End, creation.Span.End), ")"));
    }

    /// Keeps the colons of a `global::` from starting the format of an interpolation.
    void Parenthesize(ExpressionSyntax part)
    {
        if (part == null || !edits.Any(each => part.Span.Contains(each.Span) && each.Text.Contains("::")))
            return;
        edits.Add(new(new TextSpan(part.SpanStart, 0), "("));
        edits.Add(new(new TextSpan(part.Span.End, 0), ")"));
    }

    string Apply()
    {
        var text = new StringBuilder();
        var copied = 0;
        foreach (var edit in edits)
        {
            text.Append(Original, copied, edit.Span.Start - copied);
            if (edit.Variable != null || edit.StaticForm != null)
                Sites.Add(new(edit.Node, new TextSpan(text.Length, edit.Text.Length), edit.Variable, edit.StaticForm));
            text.Append(edit.Text);
            copied = edit.Span.End;
        }
        return text.Append(Original, copied, Original.Length - copied).ToString();
    }
}
