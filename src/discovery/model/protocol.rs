//! The revisions of MCP. Each is named by a date, so a later one compares as greater.

const PROTOCOL_2024_NOVEMBER: &str = "2024-11-05";
pub const PROTOCOL_2025_MARCH: &str = "2025-03-26";
pub const PROTOCOL_2025_JUNE: &str = "2025-06-18";
pub const PROTOCOL_2025_NOVEMBER: &str = "2025-11-25";
pub const PROTOCOL_2026_JULY: &str = "2026-07-28";

/// Every known revision, oldest first.
pub const PROTOCOLS: [&str; 5] = [
    PROTOCOL_2024_NOVEMBER,
    PROTOCOL_2025_MARCH,
    PROTOCOL_2025_JUNE,
    PROTOCOL_2025_NOVEMBER,
    PROTOCOL_2026_JULY,
];

/// The last revision with `initialize` and sessions.
pub const SESSION_PROTOCOL: &str = PROTOCOL_2025_NOVEMBER;

/// The first revision without `initialize`, in which an output schema need not be an object.
pub const STATELESS_PROTOCOL: &str = PROTOCOL_2026_JULY;

/// The entry of [`PROTOCOLS`] that has this name, if there is one.
pub fn known_protocol(name: &str) -> Option<&'static str> {
    PROTOCOLS.into_iter().find(|known| *known == name)
}
