using System.Text.RegularExpressions;

/// The names in generated source. Nothing from an assembly gets there but as an identifier.
static class Names
{
    static readonly SymbolDisplayFormat Qualified = SymbolDisplayFormat.FullyQualifiedFormat
        .WithMemberOptions(SymbolDisplayMemberOptions.IncludeContainingType)
        .WithParameterOptions(
            SymbolDisplayParameterOptions.IncludeParamsRefOut
            | SymbolDisplayParameterOptions.IncludeType
            | SymbolDisplayParameterOptions.IncludeName
            | SymbolDisplayParameterOptions.IncludeDefaultValue);

    static readonly SymbolDisplayFormat WithConstraints = Qualified.AddGenericsOptions(SymbolDisplayGenericsOptions.IncludeTypeConstraints);

    /// The name under which the compiler is shown something that it generated. `spelling.rs` makes the same.
    /// It has as many bytes as the real name, so that one can be written over the other.
    public static string Speakable(string name) =>
        string.Concat(name.Select(each => !char.IsAscii(each) || char.IsLetterOrDigit(each) || each == '`' ? each : '_'));

    /// Whether a type is a closure, a state machine, an anonymous type or delegate, or local to a file.
    /// The compiler knows its other generated types, such as those of extension blocks, by their names.
    public static bool IsHiddenType(string name) => Regex.IsMatch(name, @"^<(>c|>f__Anonymous|>[AF]\{|.*>d(__\d+)?(`\d+)?$|.*>F[0-9A-F]+__)");

    /// The method that the programmer wrote, of which a lambda, a local function or a state machine is a part.
    public static string WrittenMethod(string name)
    {
        while (name.StartsWith('<') && name != "<Main>$" && name.LastIndexOf('>') is > 0 and var end)
            name = name[1..end];
        return name;
    }

    public static string Identifier(string name) =>
        SyntaxFacts.IsValidIdentifier(name) ? "@" + name : throw Unspeakable(name);

    /// A type or a parameter as C# source that means the same in any scope.
    public static string Spell(ISymbol symbol) => Join(symbol.ToDisplayParts(Qualified));

    /// A type without its type arguments, as `typeof` takes it.
    public static string SpellUnbound(INamedTypeSymbol type) => Join(type.ToDisplayParts(Qualified).Where(part => part.Symbol is not ITypeParameterSymbol));

    /// The `where` clauses of the type parameters that a type or a method declares, each with its parameter's name.
    public static IEnumerable<(string Name, string Clause)> Constraints(ISymbol owner)
    {
        var rest = owner.OriginalDefinition.ToDisplayParts(WithConstraints).SkipWhile(IsNotWhere).ToList();
        while (rest.Count > 0)
        {
            var clause = rest.Skip(1).TakeWhile(IsNotWhere).ToList();
            yield return (clause.First(part => part.Symbol != null).Symbol.Name, " where" + Join(clause));
            rest.RemoveRange(0, clause.Count + 1);
        }

        static bool IsNotWhere(SymbolDisplayPart part) => part.Kind != SymbolDisplayPartKind.Keyword || part.ToString() != "where";
    }

    public static string TypeArguments(IEnumerable<ITypeParameterSymbol> parameters) =>
        parameters.Any() ? $"<{string.Join(", ", parameters.Select(each => Identifier(each.Name)))}>" : "";

    static string Join(IEnumerable<SymbolDisplayPart> parts)
    {
        foreach (var part in parts.Where(part => part.Symbol != null))
            Identifier(part.ToString().TrimStart('@'));
        return string.Concat(parts);
    }

    static Refusal Unspeakable(string name) => new($"C# cannot spell the name {SymbolDisplay.FormatLiteral(name, quote: true)}");
}
