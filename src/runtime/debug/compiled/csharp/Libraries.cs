/// The program's assemblies as the compiler sees them, with certain changes made. The frame's own comes first.
class View(Library[] originals, Library[] libraries, CSharpCompilation compilation)
{
    public readonly Library[] Originals = originals;
    public readonly Library[] Libraries = libraries;
    /// A compilation with no source. Those that are made from it share what it has learned of the assemblies.
    public readonly CSharpCompilation Compilation = compilation;

    public IAssemblySymbol Home => (IAssemblySymbol)Compilation.GetAssemblyOrModuleSymbol(Libraries[0].Reference);
}

/// The assemblies and the views that earlier requests have used.
class Libraries
{
    const int MaxViews = 16;

    static readonly CSharpCompilationOptions Options = new(
        OutputKind.DynamicallyLinkedLibrary,
        allowUnsafe: true,
        concurrentBuild: false,
        warningLevel: 0,
        metadataImportOptions: MetadataImportOptions.All,
        // The program runs with one version of each assembly, whichever its parts were built against.
        specificDiagnosticOptions: [new("CS1701", ReportDiagnostic.Suppress), new("CS1702", ReportDiagnostic.Suppress)]);

    readonly Dictionary<string, Library> byPath = [];
    /// The most recently used is the last.
    readonly List<(string Key, View View)> views = [];

    /// The assemblies at these paths. Of those that have one name, the first counts.
    public Library[] Read(string[] paths)
    {
        foreach (var path in paths.Where(path => !byPath.ContainsKey(path)))
            byPath[path] = Library.Read(path);
        if (byPath[paths[0]] == null)
            throw new BadImageFormatException("the metadata of the frame's assembly cannot be read");
        return [.. paths.Select(path => byPath[path]).Where(library => library != null).DistinctBy(library => library.Name.ToUpperInvariant())];
    }

    /// `changes` are by the assemblies' names.
    public View ViewOf(Library[] originals, SortedDictionary<string, Changes> changes)
    {
        var key = originals[0].Name + string.Concat(changes);
        var position = views.FindIndex(each => each.Key == key && each.View.Originals.ToHashSet().SetEquals(originals));
        if (position < 0)
        {
            Library[] changed = [.. originals.Select(each => changes.TryGetValue(each.Name, out var own) ? each.With(own) : each)];
            var compilation = CSharpCompilation.Create("View", references: changed.Select(each => each.Reference), options: Options);
            views.Add((key, new View(originals, changed, compilation)));
        }
        else
        {
            views.Add(views[position]);
            views.RemoveAt(position);
        }
        if (views.Count > MaxViews)
            views.RemoveAt(0);
        return views[^1].View;
    }
}
