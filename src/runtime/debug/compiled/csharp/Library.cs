using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using System.Runtime.InteropServices;
using System.Text;

/// What is to be changed in the compiler's copy of one assembly.
class Changes
{
    /// Whether all that is `internal` becomes public.
    public bool OpensInternals;
    /// Whether what the C# compiler generated gets a name that C# can spell.
    public bool RenamesGenerated;
    /// The tokens of further types, fields and methods that become public, and of events that give way to their fields.
    public SortedSet<int> Tokens = [];

    public override string ToString() => $"{OpensInternals} {RenamesGenerated} {string.Join(' ', Tokens)}";
}

/// The metadata of one of the program's assemblies, in memory.
unsafe class Library
{
    /// Where the flags lie in a MethodDef row. In the other tables they come first.
    const int MethodFlagsOffset = 6;
    /// Where the name lies in an Event row.
    const int EventNameOffset = 2;
    /// The bits of the flags' first byte that hold the accessibility.
    const int AccessMask = 7;

    /// The compiler reads these in place, so they are pinned.
    readonly byte[] bytes;

    public readonly MetadataReader Reader;
    public readonly string Name;
    public readonly MetadataReference Reference;
    /// The real names of what has been renamed, by their new ones.
    public readonly Dictionary<string, string> RealNames = [];

    Library(ReadOnlySpan<byte> metadata)
    {
        bytes = GC.AllocateUninitializedArray<byte>(metadata.Length, pinned: true);
        metadata.CopyTo(bytes);
        var start = Marshal.UnsafeAddrOfPinnedArrayElement(bytes, 0);
        Reader = new MetadataReader((byte*)start, bytes.Length);
        Name = Reader.GetString(Reader.GetAssemblyDefinition().Name);
        Reference = AssemblyMetadata.Create(ModuleMetadata.CreateFromMetadata(start, bytes.Length)).GetReference();
    }

    /// Reads a file that is an assembly or only its metadata. Gives null for any other, which the program cannot load either.
    public static Library Read(string path)
    {
        try
        {
            using var file = File.OpenRead(path);
            if (file.ReadByte() == 'B')
                return new Library(File.ReadAllBytes(path));
            file.Position = 0;
            using var image = new PEReader(file);
            var metadata = image.GetMetadata();
            return new Library(new ReadOnlySpan<byte>(metadata.Pointer, metadata.Length));
        }
        catch (Exception failure) when (failure is IOException or UnauthorizedAccessException or BadImageFormatException or InvalidOperationException)
        {
            return null;
        }
    }

    /// The namespace and the name, without its arity, of each public type that is not nested.
    public IEnumerable<(string Namespace, string Name)> PublicTypes() =>
        from handle in Reader.TypeDefinitions
        let type = Reader.GetTypeDefinition(handle)
        where (type.Attributes & TypeAttributes.VisibilityMask) == TypeAttributes.Public
        select (Reader.GetString(type.Namespace), Reader.GetString(type.Name).Split('`')[0]);

    /// A copy with the changes made.
    public Library With(Changes changes)
    {
        var copy = new Library(bytes);
        if (changes.OpensInternals)
            foreach (var handle in Internals())
                copy.Open(handle);
        if (changes.RenamesGenerated)
            foreach (var (handle, name) in Generated())
            {
                copy.Open(handle);
                copy.Rename(name, Reader.GetString(name));
            }
        foreach (var token in changes.Tokens)
            copy.Open(MetadataTokens.EntityHandle(token));
        return copy;
    }

    IEnumerable<EntityHandle> Internals()
    {
        foreach (var handle in Reader.TypeDefinitions.Skip(1))
            if ((Reader.GetTypeDefinition(handle).Attributes & TypeAttributes.VisibilityMask)
                is TypeAttributes.NotPublic or TypeAttributes.NestedAssembly or TypeAttributes.NestedFamORAssem)
                yield return handle;
        foreach (var handle in Reader.FieldDefinitions)
            if ((Reader.GetFieldDefinition(handle).Attributes & FieldAttributes.FieldAccessMask) is FieldAttributes.Assembly or FieldAttributes.FamORAssem)
                yield return handle;
        foreach (var handle in Reader.MethodDefinitions)
            if ((Reader.GetMethodDefinition(handle).Attributes & MethodAttributes.MemberAccessMask) is MethodAttributes.Assembly or MethodAttributes.FamORAssem)
                yield return handle;
    }

    /// The generated types, fields and local functions that an expression may need.
    IEnumerable<(EntityHandle, StringHandle)> Generated()
    {
        foreach (var handle in Reader.TypeDefinitions)
        {
            var type = Reader.GetTypeDefinition(handle);
            var isHidden = IsGenerated(type.Name) && Names.IsHiddenType(Reader.GetString(type.Name));
            if (isHidden)
                yield return (handle, type.Name);
            foreach (var field in type.GetFields())
                if (Reader.GetFieldDefinition(field).Name is var name && (isHidden || IsGenerated(name)))
                    yield return (field, name);
            foreach (var method in type.GetMethods())
                if (Reader.GetMethodDefinition(method).Name is var name && IsGenerated(name) && Reader.GetString(name).Contains(">g__"))
                    yield return (method, name);
        }

        bool IsGenerated(StringHandle name) => Reader.StringComparer.StartsWith(name, "<");
    }

    void Open(EntityHandle handle)
    {
        MetadataTokens.TryGetTableIndex(handle.Kind, out var table);
        var row = Reader.GetTableMetadataOffset(table) + (MetadataTokens.GetRowNumber(handle) - 1) * Reader.GetTableRowSize(table);
        switch (handle.Kind)
        {
            case HandleKind.TypeDefinition:
                var isNested = Reader.GetTypeDefinition((TypeDefinitionHandle)handle).IsNested;
                SetAccess(row, (int)(isNested ? TypeAttributes.NestedPublic : TypeAttributes.Public));
                break;
            case HandleKind.FieldDefinition:
                SetAccess(row, (int)FieldAttributes.Public);
                break;
            case HandleKind.MethodDefinition:
                SetAccess(row + MethodFlagsOffset, (int)MethodAttributes.Public);
                break;
            case HandleKind.EventDefinition:
                ExposeFieldOf((EventDefinitionHandle)handle, row);
                break;
        }
    }

    void SetAccess(int flags, int access) => bytes[flags] = (byte)(bytes[flags] & ~AccessMask | access);

    /// Makes an event's name mean its field, as it does inside its class. The event's own name loses its first letter.
    void ExposeFieldOf(EventDefinitionHandle handle, int row)
    {
        var definition = Reader.GetEventDefinition(handle);
        var owner = Reader.GetMethodDefinition(definition.GetAccessors().Adder).GetDeclaringType();
        foreach (var field in Reader.GetTypeDefinition(owner).GetFields())
            if (Reader.GetFieldDefinition(field).Name == definition.Name)
                Open(field);
        for (var position = row + EventNameOffset; ++bytes[position] == 0; position++)
        {
        }
    }

    void Rename(StringHandle name, string real)
    {
        var speakable = Names.Speakable(real);
        if (speakable == real)
            return;
        RealNames[speakable] = real;
        Encoding.UTF8.GetBytes(speakable).CopyTo(bytes, Reader.GetHeapMetadataOffset(HeapIndex.String) + MetadataTokens.GetHeapOffset(name));
    }
}
