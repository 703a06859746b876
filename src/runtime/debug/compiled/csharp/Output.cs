using System.Buffers.Binary;
using System.Collections.Immutable;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using System.Text;

/// Changes a compiled assembly in place, so that it fits the real program and not the compiler's view of it.
class Output
{
    /// The size of an `ldtoken` with its operand.
    const int LoadTokenSize = 5;

    readonly byte[] image;
    /// This reads a copy, which the changes do not reach.
    readonly PEReader file;
    readonly MetadataReader reader;

    public Output(byte[] image)
    {
        this.image = image;
        file = new PEReader(ImmutableArray.Create(image));
        reader = file.GetMetadataReader();
    }

    public int TokenOf(string method) => MetadataTokens.GetToken(Method(method));

    /// Gives the generated types and members that the code refers to their real names again.
    public void RestoreNames(Dictionary<string, string> realNames)
    {
        var heap = file.PEHeaders.MetadataStartOffset + reader.GetHeapMetadataOffset(HeapIndex.String);
        var types = reader.TypeReferences.Select(each => reader.GetTypeReference(each).Name);
        foreach (var name in types.Concat(reader.MemberReferences.Select(each => reader.GetMemberReference(each).Name)))
            if (realNames.TryGetValue(reader.GetString(name), out var real))
                Encoding.UTF8.GetBytes(real).CopyTo(image, heap + MetadataTokens.GetHeapOffset(name));
    }

    /// Makes each `dynamic` operation see the members that the frame's type sees.
    /// The compiler tells the run-time binder which type the operation is in, with an `ldtoken` of that type.
    public void SetDynamicContext()
    {
        if (!reader.TypeReferences.Any(each => reader.StringComparer.Equals(reader.GetTypeReference(each).Name, "CallSiteBinder")))
            return;
        var context = Method(Source.ContextName);
        var replacement = Code(context)[..LoadTokenSize].ToArray();
        var original = (byte[])replacement.Clone();
        BinaryPrimitives.WriteInt32LittleEndian(original.AsSpan(1), MetadataTokens.GetToken(reader.GetMethodDefinition(context).GetDeclaringType()));
        foreach (var method in reader.MethodDefinitions)
            for (var code = Code(method); code.IndexOf(original) is >= 0 and var position; code = code[(position + LoadTokenSize)..])
                replacement.CopyTo(code[position..]);
    }

    MethodDefinitionHandle Method(string name) =>
        reader.MethodDefinitions.First(each => reader.StringComparer.Equals(reader.GetMethodDefinition(each).Name, name));

    /// A method's instructions in the image.
    Span<byte> Code(MethodDefinitionHandle method)
    {
        const int FormatMask = 3;
        const int TinyFormat = 2;
        const int FatHeaderSize = 12;
        var address = reader.GetMethodDefinition(method).RelativeVirtualAddress;
        if (address == 0)
            return [];
        file.PEHeaders.TryGetDirectoryOffset(new DirectoryEntry(address, 1), out var offset);
        var headerSize = (image[offset] & FormatMask) == TinyFormat ? 1 : FatHeaderSize;
        return image.AsSpan(offset + headerSize, file.GetMethodBody(address).GetILReader().Length);
    }
}
