//! An object's address, as users type it and as answers give it.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runtime::clr::ObjectAddress;

/// An object's address. In JSON it is text, since no JSON number is sure to hold one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(into = "String", try_from = "String")]
pub struct Address(pub ObjectAddress);

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl FromStr for Address {
    type Err = String;

    /// Reads a decimal or a hexadecimal number. SOS writes hexadecimal with no prefix, padded with zeros.
    fn from_str(typed: &str) -> Result<Self, String> {
        let text = typed.trim().to_ascii_lowercase();
        let is_decimal = !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
        let radix = if is_decimal { 10 } else { 16 };
        match u64::from_str_radix(text.trim_start_matches("0x"), radix) {
            Ok(number) => Ok(Self(ObjectAddress(number))),
            Err(_) => Err(format!("`{typed}` is not an address, such as 0x7f1c2a40")),
        }
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl TryFrom<String> for Address {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_people_paste_them() {
        for typed in ["0x7f10", " 0X7F10 ", "32528", "7f10", "0000000000007f10"] {
            assert_eq!(typed.parse(), Ok(Address(ObjectAddress(0x7f10))), "{typed}");
        }
        assert!("".parse::<Address>().is_err() && "0xg".parse::<Address>().is_err());
    }
}
