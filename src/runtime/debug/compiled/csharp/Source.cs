using System.Text;

/// The source of the assembly for one expression.
///
/// The debugger calls `__Run`, which turns the addresses of the frame's variables into references. It passes them to
/// `__Evaluate`, whose parameters have the variables' names and which holds the expression.
class Source
{
    public const string ClassName = "__Expression";
    public const string EntryName = "__Run";
    public const string ContextName = "__Context";
    public const string EvaluatorName = "__Evaluate";

    /// A lazy sequence is run for one item more than `results.rs` shows, so that it can tell whether there are more.
    const string TakeItems = """
        static object __WithItems<__T>(global::System.Collections.Generic.IEnumerable<__T> sequence) {
            var type = sequence?.GetType();
            var isLazy = type?.Namespace == "System.Linq" || type?.Name[0] == '<' && sequence is global::System.Collections.IEnumerator;
            if (!isLazy) return new object[] { sequence, null };
            var items = new global::System.Collections.Generic.List<__T>();
            foreach (var item in sequence) { items.Add(item); if (items.Count > 1000) break; }
            return new object[] { sequence, items.ToArray() };
        }
        """;

    const string WriteBack = """
        static unsafe void __WriteBack<__T>(ref __T variable, __T before, __T after) {
            for (var index = 0; index < sizeof(__T); index++)
                if (((byte*)&before)[index] != ((byte*)&after)[index]) { variable = after; return; }
        }
        """;

    const string AccessAttribute = """
        namespace System.Runtime.CompilerServices {
            [global::System.AttributeUsage(global::System.AttributeTargets.Assembly, AllowMultiple = true)]
            sealed class IgnoresAccessChecksToAttribute : global::System.Attribute { public IgnoresAccessChecksToAttribute(string name) {} }
        }
        """;

    readonly StringBuilder text = new();
    readonly Scope scope;
    readonly Frame frame;
    readonly Rewriter rewriter;
    readonly Choices choices;

    /// Where the rewritten expression is.
    public TextSpan Expression { get; private set; }

    public Source(Scope scope, Frame frame, Rewriter rewriter, Choices choices, IEnumerable<string> openedAssemblies)
    {
        this.scope = scope;
        this.frame = frame;
        this.rewriter = rewriter;
        this.choices = choices;
        var namespaces = new List<string>();
        for (var each = frame.WrittenType.ContainingNamespace; !each.IsGlobalNamespace; each = each.ContainingNamespace)
            namespaces.Add(Names.Identifier(each.Name));

        WriteImports(scope.Imports.Skip(namespaces.Count).SelectMany(each => each).Union(choices.AddedImports));
        foreach (var name in openedAssemblies)
            text.AppendLine($"[assembly: global::System.Runtime.CompilerServices.IgnoresAccessChecksTo({SymbolDisplay.FormatLiteral(name, quote: true)})]");
        for (var depth = namespaces.Count - 1; depth >= 0; depth--)
        {
            text.AppendLine($"namespace {namespaces[depth]} {{");
            WriteImports(scope.Imports.ElementAtOrDefault(depth) ?? []);
        }
        WriteClass();
        text.Append('}', namespaces.Count).AppendLine(AccessAttribute);
    }

    public override string ToString() => text.ToString();

    void WriteImports(IEnumerable<string> directives)
    {
        foreach (var directive in directives.Except(choices.DroppedImports))
            text.AppendLine(directive);
    }

    void WriteClass()
    {
        var typeArguments = Names.TypeArguments(frame.TypeParameters);
        var constraints = frame.Constraints;
        var evaluatorTypes = (Parameters: typeArguments, Arguments: typeArguments);
        var receiver = "";
        if (rewriter.UsesBase)
        {
            var name = ClassName;
            if (frame.WrittenType.BaseType?.ToDisplayParts().Any(part => part.Symbol is ITypeParameterSymbol) == true)
            {
                // A method of a generic class learns its type arguments from `this`, unless it is generic itself.
                // Here `this` is of another class, so the method is made generic, and a lambda cannot be.
                if (rewriter.UsesBaseInLambda)
                    throw new Refusal("`base` in a lambda is not supported where the base class depends on a type parameter");
                name += typeArguments;
                WriteDerivedClassStart(name, constraints);
                (typeArguments, constraints, evaluatorTypes) = ("", "", ("<__Unused>", "<object>"));
            }
            else
            {
                WriteDerivedClassStart(name, "");
            }
            receiver = $"global::System.Runtime.CompilerServices.Unsafe.As<{name}>({ThisInEntry()}).";
        }
        else
        {
            text.AppendLine($"static class {ClassName} {{");
        }
        text.AppendLine($"static unsafe object {EntryName}{typeArguments}({ForEachParameter(EntryParameter)}){constraints}");
        text.AppendLine($"=> {receiver}{EvaluatorName}{evaluatorTypes.Arguments}({ForEachParameter(Argument)});");

        // An unsafe method cannot hold an async lambda that awaits.
        text.Append(rewriter.UsesBase ? "" : "static ").Append(rewriter.Text.Contains("await") ? "" : "unsafe ");
        text.AppendLine($"object {EvaluatorName}{evaluatorTypes.Parameters}({ForEachParameter(EvaluatorParameter)}){constraints} {{");
        WriteBody();
        text.AppendLine("}");
        // This gives the assembly a token for the frame's type, which `Output` needs for `dynamic`.
        text.AppendLine($"static object {ContextName}() => typeof({Names.SpellUnbound(frame.WrittenType)});");
        text.AppendLine(choices.Shape == Shape.Sequence ? TakeItems : "");
        text.AppendLine(rewriter.Used.Any(IsCopied) ? WriteBack : "");
        text.AppendLine("}");
    }

    /// Starts a class with the same base as the frame's, so that `base` means the same in it. The class has no fields
    /// and no instance: `this` is only made to look like one.
    void WriteDerivedClassStart(string name, string constraints)
    {
        var inherited = frame.WrittenType.BaseType;
        if (frame.WrittenType.TypeKind != TypeKind.Class)
            throw new Refusal("`base` is supported only in a class");
        var constructor = inherited.InstanceConstructors.FirstOrDefault(each => frame.IsAccessible(each) && each.Parameters.All(parameter => parameter.RefKind == RefKind.None))
            ?? throw new Refusal("`base` is not supported for this base class");
        text.AppendLine($"abstract {(inherited.IsRecord ? "record" : "class")} {name} : {Names.Spell(inherited)}{constraints} {{");
        text.AppendLine($"{ClassName}() : base({string.Join(", ", constructor.Parameters.Select(each => $"default({Names.Spell(each.Type)})"))}) {{}}");
    }

    string ThisInEntry()
    {
        var position = rewriter.This.Parameter;
        return $"__argument{position}{rewriter.This.Path[scope.Parameters[position].Name.Length..]}";
    }

    void WriteBody()
    {
        var copied = rewriter.Used.Where(IsCopied).ToList();
        foreach (var position in copied)
            text.AppendLine($"{scope.Parameters[position].Type} {scope.Parameters[position].Name} = __variable{position}, __before{position} = __variable{position};");
        foreach (var declaration in rewriter.Declarations)
            text.AppendLine(declaration);

        var (before, after) = choices.Shape switch
        {
            Shape.Void => ("", "; return null;"),
            Shape.Sequence => ("return __WithItems(", ");"),
            Shape.Text => ("return (", ").ToString();"),
            Shape.Span => ("return (", ").ToArray();"),
            Shape.Pointer => ("return (nint)(", ");"),
            _ => ("return (", ");"),
        };
        text.Append("try { ").Append(before);
        Expression = new TextSpan(text.Length, rewriter.Text.Length);
        text.AppendLine(rewriter.Text).Append(after).AppendLine(" } finally {");
        foreach (var position in copied)
            text.AppendLine($"__WriteBack(ref __variable{position}, __before{position}, {scope.Parameters[position].Name});");
        text.AppendLine("}");
    }

    /// Whether a variable is copied in and out. A lambda cannot capture a reference, and may outlive the frame.
    bool IsCopied(int position) => rewriter.Captured.Contains(position) && scope.Parameters[position] is { CanBeCopied: true, Passing: not Passing.Value };

    string ForEachParameter(Func<Parameter, int, string> write) => string.Join(", ", rewriter.Used.Select(position => write(scope.Parameters[position], position)));

    static string EntryParameter(Parameter parameter, int position) => parameter.Passing switch
    {
        Passing.Value => $"{parameter.Type} __argument{position}",
        Passing.Reference => $"ref {parameter.Type} __argument{position}",
        _ => $"long __argument{position}",
    };

    static string Argument(Parameter parameter, int position) => parameter.Passing switch
    {
        Passing.Value => $"__argument{position}",
        Passing.Reference => $"ref __argument{position}",
        Passing.Address => $"ref *({parameter.Type}*)__argument{position}",
        _ => $"ref **({parameter.Type}**)__argument{position}",
    };

    string EvaluatorParameter(Parameter parameter, int position) =>
        $"{(parameter.Passing == Passing.Value ? "" : "ref ")}{parameter.Type} {(IsCopied(position) ? $"__variable{position}" : parameter.Name)}";
}
