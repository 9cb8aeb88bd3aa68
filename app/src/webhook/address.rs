//! Which addresses a webhook may reach. The ranges are those of IANA's special-purpose registries.

use std::net::IpAddr;
use std::str::FromStr;

use graven_values::{Code, Error, Result};
use ipnet::IpNet;
use url::{Host, Url};

const MAX_URL_BYTES: usize = 8192;

/// The first that holds an address names it.
const REFUSED: [(&str, &[&str]); 8] = [
    ("an unspecified", &["0.0.0.0/8", "::/128"]),
    ("a loopback", &["127.0.0.0/8", "::1/128"]),
    ("a private", &["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10"]),
    ("a link-local", &["169.254.0.0/16", "fe80::/10"]),
    ("a carrier-grade NAT", &["100.64.0.0/10"]),
    ("a multicast", &["224.0.0.0/4", "ff00::/8"]),
    (EMBEDDING, &["::/96", "::ffff:0:0/96", "64:ff9b::/32", "2001::/32", "2002::/16"]),
    (
        "a reserved",
        &[
            "192.0.0.0/24",
            "192.0.2.0/24",
            "192.88.99.0/24",
            "198.18.0.0/15",
            "198.51.100.0/24",
            "203.0.113.0/24",
            "240.0.0.0/4",
            "2001::/23",
            "2001:db8::/32",
            "3fff::/20",
            // All but 2000::/3, which is global unicast.
            "::/3",
            "4000::/2",
            "8000::/1",
        ],
    ),
];
const EMBEDDING: &str = "an IPv4-embedding";

/// Public addresses, and the ranges that the operator allows.
#[derive(Clone, Default)]
pub struct Reach(Vec<IpNet>);

impl FromStr for Reach {
    type Err = Error;

    fn from_str(ranges: &str) -> Result<Self> {
        let range = |text: &str| {
            text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).map_err(|_| {
                Error::invalid(format!("{text:?} in GRAVEN_WEBHOOK_ALLOW is not a range of addresses"))
                    .hint("write ranges such as 10.0.0.0/8,127.0.0.1/32")
            })
        };
        ranges
            .split(',')
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(range)
            .collect::<Result<_>>()
            .map(Self)
    }
}

impl Reach {
    pub fn check(&self, address: IpAddr) -> Result<()> {
        match refused_as(address) {
            Some(kind) if !self.0.iter().any(|range| range.contains(&address)) => Err(Error::new(
                Code::InvalidInput,
                format!("{address} is {kind} address, which webhooks may not reach"),
            )
            .hint(format!(
                "to allow it, start the server with GRAVEN_WEBHOOK_ALLOW={}",
                IpNet::from(address)
            ))),
            _ => Ok(()),
        }
    }

    /// Judges a host that is an address. A name is judged each time that it is resolved.
    pub fn check_literal(&self, url: &Url) -> Result<()> {
        match url.host() {
            Some(Host::Ipv4(address)) => self.check(address.into()),
            Some(Host::Ipv6(address)) => self.check(address.into()),
            _ => Ok(()),
        }
    }
}

fn refused_as(address: IpAddr) -> Option<&'static str> {
    let holds = |range: &&str| range.parse::<IpNet>().expect("the table holds ranges").contains(&address);
    // ISATAP (RFC 5214) puts an IPv4 address under any prefix.
    let isatap = matches!(address, IpAddr::V6(v6) if matches!(v6.segments(), [.., 0 | 0x200, 0x5efe, _, _]));
    let listed = REFUSED.iter().find(|(_, ranges)| ranges.iter().any(holds));
    listed.map(|(kind, _)| *kind).or(isatap.then_some(EMBEDDING))
}

/// An error never quotes the text, which may hold a token.
pub(super) fn parse_url(text: &str) -> Result<Url> {
    let refuse = |cause: &str| {
        Error::invalid(format!("the webhook's URL is not valid: {cause}"))
            .hint("write it as https://example.com/hook")
    };
    if text.len() > MAX_URL_BYTES {
        return Err(refuse(&format!("it is longer than {MAX_URL_BYTES} bytes")));
    }
    match Url::parse(text) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(refuse("it does not begin with https:// or http://"))
        }
        Err(cause) => Err(refuse(&cause.to_string())),
    }
}
