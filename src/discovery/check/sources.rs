//! The documents that several rules rest on.

use super::rule::Source;

pub const ANTHROPIC_REVIEW_CRITERIA: Source = Source {
    url: "https://claude.com/docs/connectors/building/review-criteria",
    read_on: "2026-12-31",
};

pub const APPS_SPECIFICATION: Source = Source {
    url: "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx",
    read_on: "2026-12-31",
};

pub const BASIC_SPECIFICATION: Source = Source {
    url: "https://github.com/modelcontextprotocol/modelcontextprotocol/blob/main/docs/specification/2026-07-28/basic/index.mdx",
    read_on: "2026-12-31",
};

pub const CLAUDE_CODE_MANUAL: Source = Source {
    url: "https://code.claude.com/docs/en/mcp",
    read_on: "2026-12-31",
};

pub const COPILOT_STUDIO_KNOWN_ISSUES: Source = Source {
    url: "https://learn.microsoft.com/microsoft-copilot-studio/mcp-troubleshooting",
    read_on: "2026-12-31",
};

pub const GEMINI_DROPS_TOOLS: Source = Source {
    url: "https://github.com/erikdarlingdata/PerformanceMonitor/pull/1082",
    read_on: "2026-12-31",
};

pub const NUGET_GALLERY: Source = Source {
    url: "https://github.com/NuGet/NuGetGallery/blob/main/src/NuGetGallery.Services/Helpers/McpHelper.cs",
    read_on: "2027-01-01",
};

pub const OPENAI_SUBMISSION_GUIDE: Source = Source {
    url: "https://github.com/openai/plugins/blob/main/plugins/openai-developers/skills/chatgpt-app-submission/SKILL.md",
    read_on: "2026-12-31",
};

pub const REGISTRY_NUGET_CHECK: Source = Source {
    url: "https://github.com/modelcontextprotocol/registry/blob/main/internal/validators/registries/nuget.go",
    read_on: "2027-01-01",
};

pub const REGISTRY_VALIDATORS: Source = Source {
    url: "https://github.com/modelcontextprotocol/registry/blob/main/internal/validators/validators.go",
    read_on: "2027-01-01",
};

pub const SERVER_JSON_SCHEMA: Source = Source {
    url: "https://github.com/modelcontextprotocol/registry/blob/main/internal/validators/schemas/2025-12-11.json",
    read_on: "2027-01-01",
};

pub const TOOLS_SPECIFICATION: Source = Source {
    url: "https://github.com/modelcontextprotocol/modelcontextprotocol/blob/main/docs/specification/2026-07-28/server/tools.mdx",
    read_on: "2026-12-31",
};
