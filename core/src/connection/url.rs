//! Server URLs. No error here repeats any part of the URL that could be a password.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::Unix(path) => write!(f, "{path:?}"),
        }
    }
}

/// Has no `Debug`, so that the password cannot reach a log.
#[derive(Clone)]
pub struct Server {
    pub address: Address,
    pub user: Option<Vec<u8>>,
    pub password: Option<Vec<u8>>,
    pub database: u32,
}

fn invalid(why: impl fmt::Display) -> Error {
    Error::invalid(format!("invalid URL: {why}"))
}

fn decoded(text: &str) -> Option<Vec<u8>> {
    (!text.is_empty()).then(|| percent_decode_str(text).collect())
}

/// Sets a value that a URL can give in two places.
fn set<T: PartialEq>(what: &str, slot: &mut Option<T>, value: Option<T>) -> Result<()> {
    match (&slot, value) {
        (Some(first), Some(second)) if *first != second => {
            return Err(invalid(format!("it gives two {what}s")));
        }
        (None, value) => *slot = value,
        _ => {}
    }
    Ok(())
}

fn database(text: &str) -> Result<Option<u32>> {
    let number = (!text.is_empty()).then(|| text.parse()).transpose();
    number.map_err(|_| invalid("the database must be a number, as in redis://localhost:6379/0"))
}

/// Splits off the credentials at the last `@`, since people paste passwords with `/`, `#` or `@` in them.
fn split_credentials(rest: &str) -> (&str, &str) {
    let options = ["?password=", "&password=", "?user=", "&user=", "?username=", "&username="];
    let end = options.iter().filter_map(|option| rest.find(option)).min().unwrap_or(rest.len());
    match rest[..end].rfind('@') {
        Some(at) if !rest.starts_with('/') => (&rest[..at], &rest[at + 1..]),
        _ => ("", rest),
    }
}

impl Server {
    pub fn parse(text: &str) -> Result<Self> {
        const EXPECTED: &str = "it must start with redis://, valkey:// or unix://";
        let (scheme, rest) = text.trim().split_once("://").ok_or_else(|| invalid(EXPECTED))?;
        let unix = match scheme.to_ascii_lowercase().as_str() {
            "redis" | "valkey" => false,
            "unix" | "redis+unix" => true,
            "rediss" | "valkeys" => return Err(invalid("TLS (rediss://) is not supported")),
            "redis+sentinel" => return Err(invalid("Sentinel (redis+sentinel://) is not supported")),
            _ => return Err(invalid(EXPECTED)),
        };
        let (credentials, location) = split_credentials(rest);
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (mut user, mut password) = (decoded(user), decoded(password));
        let url = Url::parse(&format!("redis://{location}")).map_err(invalid)?;
        if url.fragment().is_some() {
            return Err(invalid("write '#' as %23"));
        }

        let (address, mut number) = match (unix, url.host()) {
            (true, None) if url.path().len() > 1 => {
                let path = percent_decode_str(url.path()).decode_utf8().map_err(invalid)?;
                (Address::Unix(path.as_ref().into()), None)
            }
            (true, _) => {
                return Err(invalid("a socket needs an absolute path, as in unix:///run/redis.sock"));
            }
            (false, None) => return Err(invalid("it names no host")),
            (false, Some(host)) => {
                let host = if let Host::Ipv6(ip) = host { ip.to_string() } else { host.to_string() };
                (
                    Address::Tcp { host, port: url.port().unwrap_or(6379) },
                    database(url.path().trim_matches('/'))?,
                )
            }
        };
        // Not form decoding: a `+` in a password is a plus.
        for option in url.query().unwrap_or_default().split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=').unwrap_or((option, "")) {
                ("db", value) => set("database", &mut number, database(value)?)?,
                ("user" | "username", value) => set("user", &mut user, decoded(value))?,
                ("password", value) => set("password", &mut password, decoded(value))?,
                _ if url.query().is_some_and(|query| query.contains("password=")) => {
                    return Err(invalid(
                        "it has an unknown option, or a '&' in the password: write that as %26",
                    ));
                }
                (name, _) => {
                    return Err(invalid(format!(
                        "unknown option {name:?}; the options are db, user and password"
                    )));
                }
            }
        }
        if user.is_some() && password.is_none() && !credentials.contains(':') {
            // Some clients read `word@host` as a user, others as a password.
            return Err(invalid("write credentials as user:password@host, :password@host or user:@host"));
        }
        Ok(Self { address, user, password, database: number.unwrap_or(0) })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(url: &str) -> String {
        let Server { address, user, password, database } = Server::parse(url).unwrap();
        let text = |bytes: Option<Vec<u8>>| String::from_utf8(bytes.unwrap_or_default()).unwrap();
        format!("{} {} {address} {database}", text(user), text(password))
    }

    #[test]
    fn urls_are_read_as_people_write_them() {
        for (url, expected) in [
            ("redis://localhost", "  localhost:6379 0"),
            (" REDIS://localhost:7000/3/\r\n", "  localhost:7000 3"),
            ("valkey://ada:p%40ss@[::1]:1/2", "ada p@ss [::1]:1 2"),
            ("redis://:a/b#c?d@e:f@host", " a/b#c?d@e:f host:6379 0"),
            ("redis://ada:@host", "ada  host:6379 0"),
            ("redis://host?db=4&user=ada&password=a+b@c", "ada a+b@c host:6379 4"),
            ("unix:///run/my%20redis@1.sock?db=1", "  \"/run/my redis@1.sock\" 1"),
            ("unix://ada:pw@/run/redis.sock", "ada pw \"/run/redis.sock\" 0"),
        ] {
            assert_eq!(read(url), expected);
        }
    }

    #[test]
    fn a_wrong_url_gets_its_cause_and_never_its_password() {
        for (url, cause) in [
            ("localhost:6379", "must start with"),
            ("http://:hunter2@host", "must start with"),
            ("rediss://:hunter2@host", "TLS"),
            ("redis://:hunter2@host:99999", "port"),
            ("redis://ada:hunter2", "port"),
            ("redis://:hunter2@host/zero", "database"),
            ("redis://:hunter2@host/1?db=2", "two databases"),
            ("redis://:hunter2@host?ssl=true", "\"ssl\""),
            ("redis://host?password=x&hunter2", "%26"),
            ("redis://host?password=x#hunter2", "%23"),
            ("redis://hunter2@host", ":password@host"),
            ("redis://:hunter2@", "no host"),
            ("unix://redis.sock", "absolute path"),
        ] {
            let message = Server::parse(url).err().expect(url).to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{url}: {message}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_password_works_pasted_or_encoded(password in "[ -$&-~é]{1,20}") {
            let encoded = percent_encoding::utf8_percent_encode(&password, percent_encoding::NON_ALPHANUMERIC);
            for url in [format!("redis://u:{password}@h/1"), format!("redis://u:{encoded}@h/1")] {
                prop_assert_eq!(read(&url), format!("u {password} h:6379 1"));
            }
        }
    }
}
