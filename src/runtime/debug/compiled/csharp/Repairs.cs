/// Finds what to do otherwise after an attempt has failed. Each method says whether it has found anything new.
///
/// None of this happens to an expression that would compile at the frame's line, so none of it can change such an
/// expression's meaning.
class Repairs(Attempt attempt, List<Diagnostic> errors, Request request, Access access, Choices choices)
{
    static readonly string[] Inaccessible = ["CS0122", "CS0271", "CS0272", "CS1540"];
    static readonly string[] EventOutsideItsClass = ["CS0070", "CS0079"];
    static readonly string[] UnknownName = ["CS0103", "CS0246"];
    static readonly string[] UnknownMember = ["CS1061", "CS1929", "CS1935", "CS1936", "CS0021", "CS1955"];

    /// The namespaces that win where several have a type of the wanted name.
    static readonly string[] UsualNamespaces = ["System", "System.Collections.Generic", "System.Linq", "System.IO", "System.Threading", "System.Threading.Tasks"];

    public bool Find() => OpenMembers() || DropImports() || ResolveNames() || UseRuntimeTypes() || ImportLinq() || UseNewestLanguage();

    IEnumerable<SyntaxNode> NodesWith(string[] codes) =>
        errors.Where(each => each.Location.IsInSource && codes.Contains(each.Id)).Select(each => attempt.NodeAt(each.Location.SourceSpan));

    bool OpenMembers()
    {
        var isNew = false;
        foreach (var node in NodesWith(Inaccessible))
        {
            // The error of a constructor is at its type's name, and that of an accessor is at its property.
            var symbols = node.AncestorsAndSelf().Take(3).Select(each => attempt.Model.GetSymbolInfo(each));
            var refused = symbols.SelectMany(each => each.Symbol is IPropertySymbol property ? [property] : each.CandidateSymbols);
            foreach (var symbol in refused)
                isNew |= access.Open(symbol);
        }
        foreach (var info in NodesWith(EventOutsideItsClass).Select(node => attempt.Model.GetSymbolInfo(node)))
            if ((info.Symbol ?? info.CandidateSymbols.FirstOrDefault()) is IEventSymbol @event)
                isNew |= access.ExposeField(@event);
        return isNew;
    }

    bool DropImports()
    {
        var directives = errors.Where(each => each.Location.IsInSource)
            .Select(each => attempt.NodeAt(each.Location.SourceSpan).FirstAncestorOrSelf<UsingDirectiveSyntax>());
        return directives.Count(each => each != null && choices.DroppedImports.Add(each.ToString())) > 0;
    }

    /// Resolves a name to a private member of a base class, or to a type whose namespace the frame does not import.
    bool ResolveNames()
    {
        var isNew = false;
        foreach (var name in NodesWith(UnknownName).OfType<SimpleNameSyntax>().Select(each => each.Identifier.ValueText).Distinct())
        {
            var members = attempt.Frame.EnclosingTypes.SelectMany(type => Frame.Members(type, name));
            isNew |= members.Count(access.Open) > 0 || ImportOf(name) is { } directive && choices.AddedImports.Add(directive);
        }
        return isNew;
    }

    /// The directive that brings the only type of this name into scope.
    string ImportOf(string name)
    {
        var own = attempt.View.Libraries[0].PublicTypes().ToList();
        var fileLocal = own.FindAll(each => each.Name.EndsWith("__" + name) && attempt.View.Libraries[0].RealNames.ContainsKey(each.Name));
        if (fileLocal is [var only])
            return $"using {Names.Identifier(name)} = global::{Dotted($"{only.Namespace}.{only.Name}")};";

        var types = own.Any(each => each.Name == name) ? own : attempt.View.Libraries.SelectMany(each => each.PublicTypes());
        var namespaces = types.Where(each => each.Name == name && each.Namespace != "").Select(each => each.Namespace).Distinct().ToList();
        var chosen = namespaces.Count == 1 ? namespaces[0] : UsualNamespaces.FirstOrDefault(namespaces.Contains);
        return chosen == null ? null : $"using global::{Dotted(chosen)};";

        static string Dotted(string name) => string.Join('.', name.Split('.', StringSplitOptions.RemoveEmptyEntries).Select(Names.Identifier));
    }

    /// Casts a variable to its run-time type if it lacks a member, or if it is an `object` that is used as more.
    /// A `dynamic` that a state machine holds, and never uses, is not known to be more than an `object`.
    bool UseRuntimeTypes()
    {
        var isNew = false;
        foreach (var site in attempt.Rewriter.Sites.Where(each => each.Variable != null && request.RuntimeTypes.ContainsKey(each.Variable.Name)))
        {
            var user = attempt.NodeAt(attempt.SpanOf(site)).Ancestors().First(each => each is not (ParenthesizedExpressionSyntax or PostfixUnaryExpressionSyntax));
            var own = errors.Where(each => user.Span.IntersectsWith(each.Location.SourceSpan));
            var isReceiver = user is MemberAccessExpressionSyntax or ConditionalAccessExpressionSyntax or ElementAccessExpressionSyntax;
            if (own.Any(each => site.Variable.Type == "object" || isReceiver && UnknownMember.Contains(each.Id) && !IsLinqOperator(each)))
                isNew |= choices.Casts.TryAdd(site.Original.SpanStart, site.Variable.Name);
        }
        return isNew;
    }

    /// Whether an error is about a name that `System.Linq` has, and has yet to be tried there.
    bool IsLinqOperator(Diagnostic error) =>
        !HasLinq && attempt.NodeAt(error.Location.SourceSpan) is SimpleNameSyntax name
        && attempt.Compilation.GetTypeByMetadataName("System.Linq.Enumerable")?.MemberNames.Contains(name.Identifier.ValueText) == true;

    const string Linq = "using global::@System.@Linq;";

    bool HasLinq => request.Scope.Imports.Any(each => each.Contains(Linq)) || choices.AddedImports.Contains(Linq);

    bool ImportLinq() => !HasLinq && NodesWith(UnknownMember).Any() && choices.AddedImports.Add(Linq);

    bool UseNewestLanguage()
    {
        var newest = LanguageVersion.Latest.MapSpecifiedToEffectiveVersion();
        if (choices.Language >= newest)
            return false;
        choices.Language = newest;
        return true;
    }
}
