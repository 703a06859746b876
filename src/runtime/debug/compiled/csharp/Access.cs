/// What the compiler is shown as public.
///
/// At first that is exactly what the frame's own code may use, so that names and overloads bind as they do there.
/// Anything else is opened only once the expression has failed for the lack of it.
class Access
{
    readonly Library[] originals;
    readonly Libraries libraries;
    readonly SortedDictionary<string, Changes> changes = new(StringComparer.Ordinal);

    public Access(Request request, Libraries libraries)
    {
        this.libraries = libraries;
        originals = libraries.Read(request.Libraries);
        ChangesOf(originals[0].Name).OpensInternals = true;
        ChangesOf(originals[0].Name).RenamesGenerated = true;

        var view = View();
        var friends = view.Home.Modules.First().ReferencedAssemblySymbols.Where(each => each.GivesAccessTo(view.Home)).ToList();
        foreach (var friend in friends)
            ChangesOf(friend.Name).OpensInternals = true;
        foreach (var type in new Frame(view, request.Scope).EnclosingTypes)
            OpenMembersOf(type, [view.Home, .. friends]);
    }

    /// The assemblies whose checks of access the runtime must leave out.
    public IEnumerable<string> OpenedAssemblies => changes.Keys;

    public View View() => libraries.ViewOf(originals, changes);

    /// Makes a type or a member public, and says whether that is news.
    public bool Open(ISymbol symbol) => symbol switch
    {
        IPropertySymbol property => Open(property.GetMethod) | Open(property.SetMethod),
        IEventSymbol @event => Open(@event.AddMethod) | Open(@event.RemoveMethod),
        IMethodSymbol { ReducedFrom: { } extension } => Open(extension),
        INamedTypeSymbol or IFieldSymbol or IMethodSymbol =>
            (symbol.DeclaredAccessibility != Accessibility.Public && Change(symbol)) | Open(symbol.ContainingType),
        _ => false,
    };

    /// Makes an event's name mean its field, and says whether that is news.
    public bool ExposeField(IEventSymbol @event) => Change(@event);

    bool Change(ISymbol symbol)
    {
        var token = symbol.OriginalDefinition.MetadataToken;
        return token != 0 && ChangesOf(symbol.ContainingAssembly.Name).Tokens.Add(token);
    }

    /// Opens a type's private members, and the protected ones that it inherits.
    void OpenMembersOf(INamedTypeSymbol type, IAssemblySymbol[] friends)
    {
        Open(type);
        foreach (var member in type.GetMembers().Where(CanBeNamed))
            Open(member);
        // The protected members of `object` are seldom wanted, and a changed core library takes long to read.
        for (var inherited = type.BaseType; inherited?.BaseType != null; inherited = inherited.BaseType)
        {
            var isFriend = friends.Contains(inherited.ContainingAssembly, SymbolEqualityComparer.Default);
            foreach (var member in inherited.GetMembers().Where(member => member is not (IPropertySymbol or IEventSymbol) && CanBeNamed(member) && !IsOverriddenByRecords(member)))
                if (member.DeclaredAccessibility is Accessibility.Protected or Accessibility.ProtectedOrInternal
                    || member.DeclaredAccessibility == Accessibility.ProtectedAndInternal && isFriend)
                    Open(member);
        }

        // The record that is generated for `base` can override these only while they are protected.
        static bool IsOverriddenByRecords(ISymbol member) => member.ContainingType.IsRecord && member.Name is "get_EqualityContract" or "PrintMembers";

        static bool CanBeNamed(ISymbol member) => member.Name == ".ctor" || !member.Name.Contains('.') && !member.Name.StartsWith('<');
    }

    Changes ChangesOf(string assembly) => changes.TryGetValue(assembly, out var known) ? known : changes[assembly] = new Changes();
}
