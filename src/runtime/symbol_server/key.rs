//! The keys by which a symbol server knows a file, as the conventions of the Simple Symbol Query Protocol spell them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// A longer name, with its id, might not fit into a file's name in the cache.
const MAX_NAME_LEN: usize = 160;
/// An ELF build id is padded to this many bytes.
const ELF_ID_LEN: usize = 20;
const MAX_ID_LEN: usize = 32;
/// All but the characters that a URL never reserves.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The format of a program or a library, which decides how its build id is spelled.
#[derive(Clone, Copy)]
pub enum ImageFormat {
    Elf,
    MachO,
    /// The build id is the time stamp and then the size of the image, each in 4 little-endian bytes.
    Pe,
}

impl ImageFormat {
    /// The format of this system's native code.
    pub const NATIVE: Self = if cfg!(windows) {
        Self::Pe
    } else if cfg!(target_os = "macos") {
        Self::MachO
    } else {
        Self::Elf
    };
}

/// A file's name and id. Both come from a dump, so a key is made only of those that can lead nowhere else, in a URL
/// or in a folder.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    /// The name in its own letter case.
    pub name: String,
    pub(super) id: String,
}

impl Key {
    /// The key of an assembly or a native library, by its own build id.
    pub fn of_image(format: ImageFormat, name: &str, build_id: &[u8]) -> Option<Self> {
        Self::new(name, image_id(format, "", build_id)?)
    }

    /// The key of one of the runtime's debugging libraries, by the build id of the runtime.
    pub fn of_debugging_library(
        format: ImageFormat,
        name: &str,
        runtime_id: &[u8],
    ) -> Option<Self> {
        Self::new(name, image_id(format, "coreclr-", runtime_id)?)
    }

    /// The key of a Portable PDB. `guid` has the bytes as they are stored, with its three numbers little-endian.
    pub fn of_pdb(name: &str, mut guid: [u8; 16]) -> Option<Self> {
        for number in [0..4, 4..6, 6..8] {
            guid[number].reverse();
        }
        Self::new(name, format!("{}FFFFFFFF", hex(&guid)))
    }

    fn new(name: &str, id: String) -> Option<Self> {
        let is_special =
            |character: char| character.is_control() || r#"/\:*?"<>|"#.contains(character);
        let is_plain = (1..=MAX_NAME_LEN).contains(&name.len())
            && !name.contains(is_special)
            && !name.ends_with(['.', ' ']);
        is_plain.then(|| Self {
            name: name.to_owned(),
            id,
        })
    }

    /// The file's path on a server, percent-encoded.
    pub(super) fn path(&self) -> String {
        let name = self.name.to_lowercase();
        let name = utf8_percent_encode(&name, ESCAPED);
        format!("{name}/{}/{name}", self.id)
    }
}

/// Spells a build id. `infix` follows the name of the format, which a PE file's id does not have.
fn image_id(format: ImageFormat, infix: &str, build_id: &[u8]) -> Option<String> {
    if !(1..=MAX_ID_LEN).contains(&build_id.len()) {
        return None;
    }
    Some(match format {
        ImageFormat::Elf => {
            let digits = 2 * ELF_ID_LEN;
            format!("elf-buildid-{infix}{:0<digits$}", hex(build_id))
        }
        ImageFormat::MachO => format!("mach-uuid-{infix}{}", hex(build_id)),
        ImageFormat::Pe => {
            let (&[time_stamp, size], []) = build_id.as_chunks() else {
                return None;
            };
            let [time_stamp, size] = [time_stamp, size].map(u32::from_le_bytes);
            format!("{time_stamp:08X}{size:x}")
        }
    })
}

/// Bytes as lower-case hexadecimal digits.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::ImageFormat::{Elf, MachO, Pe};
    use super::*;

    const PE_ID: [u8; 8] = [0xEF, 0xCD, 0xAB, 0x00, 0x00, 0xE0, 0x0A, 0x00];

    #[test]
    fn each_format_has_its_letter_case_and_padding() {
        let counting = std::array::from_fn(|index| index as u8);
        for (key, path) in [
            (
                Key::of_image(Pe, "Shop.DLL", &PE_ID),
                "shop.dll/00ABCDEFae000/shop.dll",
            ),
            (
                Key::of_debugging_library(Pe, "mscordbi.dll", &PE_ID),
                "mscordbi.dll/00ABCDEFae000/mscordbi.dll",
            ),
            (
                Key::of_image(Elf, "a.so", &counting),
                "a.so/elf-buildid-000102030405060708090a0b0c0d0e0f00000000/a.so",
            ),
            (
                Key::of_debugging_library(MachO, "a.dylib", &counting),
                "a.dylib/mach-uuid-coreclr-000102030405060708090a0b0c0d0e0f/a.dylib",
            ),
            (
                Key::of_pdb("Ü #%.pdb", counting),
                "%C3%BC%20%23%25.pdb/030201000504070608090a0b0c0d0e0fFFFFFFFF/%C3%BC%20%23%25.pdb",
            ),
        ] {
            assert_eq!(key.unwrap().path(), path);
        }
    }

    #[test]
    fn a_name_that_could_lead_elsewhere_has_no_key() {
        for name in [
            "",
            ".",
            "..",
            "../a.dll",
            r"..\a.dll",
            "C:a.dll",
            "a?b",
            "a\r\nb",
        ] {
            assert!(Key::of_image(Pe, name, &PE_ID).is_none(), "{name}");
        }
        assert!(Key::of_image(Pe, "a.dll", &[1; 20]).is_none());
    }
}
