//! Addresses and endpoints.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::{Context, Result};

use super::view::{View, word_at};
use crate::runtime::values::value::Value;

pub fn view(value: &Value, name: &str, _limit: usize) -> Result<Option<View>> {
    Ok(Some(match name {
        "System.Net.IPAddress" => View::leaf(Address::of(value)?.text()),
        "System.Net.IPEndPoint" => {
            let address = Address::of(&value.path("_address")?)?;
            let port = value.integer_at("_port")?;
            let text = match address.ip {
                IpAddr::V4(_) => format!("{}:{port}", address.text()),
                IpAddr::V6(_) => format!("[{}]:{port}", address.text()),
            };
            View::text(text).with_paths(value, &[("Address", "_address"), ("Port", "_port")])?
        }
        "System.Net.IPNetwork" => {
            let address = Address::of(&value.path("_baseAddress")?)?.text();
            View::leaf(format!("{address}/{}", value.integer_at("PrefixLength")?))
        }
        "System.Net.DnsEndPoint" => {
            let text = format!(
                "{}:{}",
                word_at(value, "_host")?,
                value.integer_at("_port")?
            );
            View::text(text).with_paths(value, &[("Host", "_host"), ("Port", "_port")])?
        }
        "System.Net.Sockets.UnixDomainSocketEndPoint" => View::like(value.path("_path")?),
        _ => return Ok(None),
    }))
}

struct Address {
    ip: IpAddr,
    /// The scope of an IPv6 address, or 0.
    scope: u32,
}

impl Address {
    /// Reads an `IPAddress`. One of version 4 has no `_numbers`, and keeps its bytes in place of the scope.
    fn of(address: &Value) -> Result<Self> {
        let address_or_scope = u32::try_from(address.integer_at("_addressOrScopeId")?)?;
        let numbers = address.path("_numbers")?;
        if numbers.is_null()? {
            let ip = Ipv4Addr::from(address_or_scope.to_le_bytes()).into();
            return Ok(Self { ip, scope: 0 });
        }
        let groups: Option<[u16; 8]> = numbers.units(0, usize::from(u8::MAX))?.try_into().ok();
        Ok(Self {
            ip: Ipv6Addr::from(groups.context("it does not have eight groups")?).into(),
            scope: address_or_scope,
        })
    }

    fn text(&self) -> String {
        match self.scope {
            0 => self.ip.to_string(),
            scope => format!("{}%{scope}", self.ip),
        }
    }
}
