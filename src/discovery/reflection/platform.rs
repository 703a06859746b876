//! The assemblies that are known by name, and so are never opened.

/// Whether an assembly is part of the official MCP SDK.
pub fn is_sdk(assembly: &str) -> bool {
    let Some(suffix) = assembly.strip_prefix("ModelContextProtocol") else {
        return false;
    };
    matches!(suffix, "" | ".Core" | ".AspNetCore") || suffix.starts_with(".Extensions.")
}

/// Whether an assembly is part of .NET or of the SDK. What their methods do is known, or does not matter.
/// The empty name is the home of the types that the scanner itself names.
pub fn is_platform(assembly: &str) -> bool {
    const PREFIXES: [&str; 3] = ["System.", "Microsoft.Extensions.", "Microsoft.AspNetCore."];
    matches!(
        assembly,
        "" | "System" | "mscorlib" | "netstandard" | "Microsoft.AspNetCore" | "FSharp.Core"
    ) || PREFIXES.iter().any(|prefix| assembly.starts_with(prefix))
        || is_sdk(assembly)
}
