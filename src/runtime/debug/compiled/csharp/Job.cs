/// Compiles the expression of one request. It tries again for as long as a failure shows something to do otherwise.
class Job(Request request, Libraries libraries)
{
    const int MaxAttempts = 16;
    const int MaxErrors = 3;

    /// The generated code takes pointers to managed types.
    const LanguageVersion OldestLanguage = LanguageVersion.CSharp11;

    readonly Choices choices = new() { Language = LanguageOf(request.Scope) };

    /// The name of the result's type, where the result is returned as another.
    string typeName;

    public Compiled Run()
    {
        var typed = Parsing.Parse(request.Text, new CSharpParseOptions(LanguageVersion.Latest));
        var access = new Access(request, libraries);
        for (var count = 0; count < MaxAttempts; count++)
        {
            var attempt = new Attempt(typed, request, access, choices);
            if (ChooseStaticCalls(attempt) || ChooseShape(attempt))
                continue;
            using var image = new MemoryStream();
            var emitted = attempt.Compilation.WithAssemblyName(request.AssemblyName).Emit(image);
            if (emitted.Success && Caller.SupplyArguments(attempt, request, choices))
                continue;
            if (emitted.Success)
                return Finish(attempt, image.ToArray());
            var errors = emitted.Diagnostics.Where(Parsing.IsError).ToList();
            if (!new Repairs(attempt, errors, request, access, choices).Find())
                throw new Refusal(string.Join("; ", errors.Select(Parsing.Describe).Distinct().Take(MaxErrors)).Replace("__this", "this"));
        }
        throw new Refusal("the expression names too much that the frame's code cannot see");
    }

    /// The version in which the frame's code was written, since newer ones choose some overloads differently.
    static LanguageVersion LanguageOf(Scope scope)
    {
        var isKnown = LanguageVersionFacts.TryParse(scope.LanguageVersion ?? "latest", out var version);
        var effective = (isKnown ? version : LanguageVersion.Latest).MapSpecifiedToEffectiveVersion();
        return effective < OldestLanguage ? OldestLanguage : effective;
    }

    /// Decides the calls whose name is that of both instance and static methods, and says whether any has changed.
    bool ChooseStaticCalls(Attempt attempt)
    {
        var isNew = false;
        foreach (var site in attempt.Rewriter.Sites.Where(each => each.StaticForm != null))
        {
            var span = attempt.SpanOf(site);
            if (attempt.NodeAt(span).AncestorsAndSelf().OfType<InvocationExpressionSyntax>().FirstOrDefault(each => each.SpanStart == span.Start) is not { } call)
                continue;
            var staticCall = SyntaxFactory.ParseExpression(site.StaticForm + call.ToString()[span.Length..]);
            if (attempt.Model.GetSpeculativeSymbolInfo(span.Start, staticCall, SpeculativeBindingOption.BindAsExpression).Symbol == null)
                continue;
            if (attempt.Model.GetSymbolInfo(call).Symbol is IMethodSymbol { ReducedFrom: null })
                throw new Refusal($"both an instance method and a static one fit `{site.Original}`. Put `this.` or the type's name before it");
            isNew |= choices.StaticCalls.Add(site.Original.SpanStart);
        }
        return isNew;
    }

    /// Decides how the result is returned, and says whether that has changed.
    bool ChooseShape(Attempt attempt)
    {
        var type = attempt.Model.GetTypeInfo(attempt.Expression).Type;
        var shape = type switch
        {
            { SpecialType: SpecialType.System_Void } => Shape.Void,
            IPointerTypeSymbol => Shape.Pointer,
            INamedTypeSymbol { IsRefLikeType: true, Name: "Span" or "ReadOnlySpan", TypeArguments: [var item] } =>
                item.SpecialType == SpecialType.System_Char ? Shape.Text : Shape.Span,
            { IsRefLikeType: true } => throw new Refusal($"a result of the ref struct {type} is not supported. Evaluate one of its members"),
            // A sequence that the program holds is not run, since that might use it up.
            INamedTypeSymbol { TypeKind: TypeKind.Interface, Name: "IEnumerable" or "IOrderedEnumerable", Arity: 1 }
                when attempt.Expression is InvocationExpressionSyntax or QueryExpressionSyntax or ConditionalAccessExpressionSyntax { WhenNotNull: InvocationExpressionSyntax } => Shape.Sequence,
            _ => Shape.Value,
        };
        typeName = shape is Shape.Text or Shape.Span or Shape.Pointer ? type.ToDisplayString() : null;
        var isNew = shape != choices.Shape;
        choices.Shape = shape;
        return isNew;
    }

    Compiled Finish(Attempt attempt, byte[] image)
    {
        RefuseLostAssignments(attempt);
        Caller.RefuseQuestions(attempt);
        var output = new Output(image);
        output.SetDynamicContext();
        var entry = output.TokenOf(Source.EntryName);
        output.RestoreNames(attempt.View.Libraries[0].RealNames);
        return new Compiled(Convert.ToBase64String(image), entry, [.. attempt.Rewriter.Used], choices.Shape, typeName, [.. choices.Casts.Values.Distinct()], choices.UsesLine);
    }

    /// Refuses to change a variable of which only a copy can be passed.
    void RefuseLostAssignments(Attempt attempt)
    {
        var copies = request.Scope.Variables.Where(each => each.Problem == null && attempt.Rewriter.Used.Contains(each.Parameter)
            && request.Scope.Parameters[each.Parameter] is { Passing: Passing.Value, ClosureToken: 0 }).ToList();
        if (copies.Count == 0)
            return;
        foreach (var written in attempt.Model.AnalyzeDataFlow(attempt.Expression).WrittenInside)
            if (copies.Find(each => each.Path.TrimStart('@') == written.Name) is { } variable && written.ContainingSymbol.Name == Source.EvaluatorName)
                throw new Refusal($"`{variable.Name}` can only be read here");
    }
}
