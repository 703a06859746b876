//! Keeps the encoding and the line breaks of a user's file through an edit.

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Edits a file's bytes as text, and keeps their encoding and byte order mark. `None` stands for a file that is absent.
pub fn edit_text(
    old: Option<&[u8]>,
    edit: impl FnOnce(Option<&str>) -> Result<Option<String>>,
) -> Result<Option<Vec<u8>>> {
    let bytes = old.unwrap_or_default();
    let (text, encoding, is_damaged) = UTF_8.decode(bytes);
    ensure!(!is_damaged, "it is neither UTF-8 nor UTF-16");
    let Some(new) = edit(old.is_some().then_some(&text))? else {
        return Ok(None);
    };
    let mark_len = Encoding::for_bom(bytes).map_or(0, |(_, len)| len);
    let mut encoded = bytes[..mark_len].to_vec();
    if encoding == UTF_16LE {
        encoded.extend(new.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        encoded.extend(new.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        encoded.extend(new.as_bytes());
    }
    Ok(Some(encoded))
}

/// The line break that most of a text's lines end with.
pub fn line_break(text: &str) -> &'static str {
    let pairs = text.matches("\r\n").count();
    let lone_feeds = text.matches('\n').count() - pairs;
    if pairs > 0 && pairs >= lone_feeds {
        "\r\n"
    } else {
        "\n"
    }
}
