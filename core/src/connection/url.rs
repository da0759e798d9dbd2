//! Server URLs. No error here repeats any part of the URL that could be a password.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::tls::TlsFiles;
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
#[derive(Default)]
pub struct Credentials {
    pub user: Option<Vec<u8>>,
    pub password: Option<Vec<u8>>,
}

#[derive(Clone)]
pub struct Sentinel {
    pub service: String,
    pub credentials: Arc<Credentials>,
}

#[derive(Clone)]
pub struct Server {
    /// One, unless they are Sentinels or members of a Cluster.
    pub addresses: Vec<Address>,
    pub sentinel: Option<Sentinel>,
    pub tls: Option<TlsFiles>,
    pub credentials: Arc<Credentials>,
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

const OPTIONS: [&str; 9] =
    ["db", "user", "username", "password", "sentinel_user", "sentinel_password", "ca", "cert", "key"];

/// Splits off the credentials at the last `@`, since people paste passwords with `/`, `#` or `@` in them.
fn split_credentials(rest: &str) -> (&str, &str) {
    let starts_option = |&at: &usize| {
        OPTIONS.iter().any(|name| rest[at + 1..].strip_prefix(name).is_some_and(|rest| rest.starts_with('=')))
    };
    let end = rest.match_indices('?').map(|(at, _)| at).find(starts_option).unwrap_or(rest.len());
    match rest[..end].rfind('@') {
        Some(at) if !rest.starts_with('/') => (&rest[..at], &rest[at + 1..]),
        _ => ("", rest),
    }
}

fn text(encoded: &str) -> Result<String> {
    Ok(percent_decode_str(encoded).decode_utf8().map_err(invalid)?.into())
}

fn tcp_address(authority: &str, default_port: u16) -> Result<Address> {
    let url = Url::parse(&format!("redis://{}", authority.trim())).map_err(invalid)?;
    let host = match url.host().ok_or_else(|| invalid("it names no host"))? {
        Host::Ipv6(ip) => ip.to_string(),
        other => other.to_string(),
    };
    Ok(Address::Tcp { host, port: url.port().unwrap_or(default_port) })
}

fn tcp_addresses(hosts: &str, default_port: u16) -> Result<Vec<Address>> {
    hosts.split(',').map(|host| tcp_address(host, default_port)).collect()
}

/// What the query can say.
#[derive(Default)]
struct Options {
    database: Option<u32>,
    credentials: Credentials,
    for_sentinels: Credentials,
    tls: TlsFiles,
}

impl Options {
    /// Not form decoding: a `+` in a password is a plus.
    fn read(&mut self, query: &str) -> Result<()> {
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=').unwrap_or((option, "")) {
                ("db", value) => set("database", &mut self.database, database(value)?)?,
                ("user" | "username", value) => set("user", &mut self.credentials.user, decoded(value))?,
                ("password", value) => set("password", &mut self.credentials.password, decoded(value))?,
                ("sentinel_user", value) => {
                    set("Sentinel user", &mut self.for_sentinels.user, decoded(value))?
                }
                ("sentinel_password", value) => {
                    set("Sentinel password", &mut self.for_sentinels.password, decoded(value))?
                }
                ("ca", value) => set("CA", &mut self.tls.ca, Some(text(value)?.into()))?,
                ("cert", value) => set("certificate", &mut self.tls.cert, Some(text(value)?.into()))?,
                ("key", value) => set("key", &mut self.tls.key, Some(text(value)?.into()))?,
                _ if query.split(option).next().is_some_and(|before| before.contains("password=")) => {
                    return Err(invalid(
                        "it has an unknown option, or a '&' in the password: write that as %26",
                    ));
                }
                (name, _) => {
                    // Anything else may be part of a password that was pasted or mistyped.
                    let is_a_name = option.contains('=') && !query.contains('@') && !name.contains(':');
                    let shown = if is_a_name { format!(" {name:?}") } else { String::new() };
                    return Err(invalid(format!(
                        "unknown option{shown}; the options are {}",
                        OPTIONS.join(", ")
                    )));
                }
            }
        }
        Ok(())
    }
}

impl Server {
    pub fn parse(url: &str) -> Result<Self> {
        const EXPECTED: &str =
            "it must start with redis://, rediss://, valkey://, unix:// or redis+sentinel://";
        let (scheme, rest) = url.trim().split_once("://").ok_or_else(|| invalid(EXPECTED))?;
        let scheme = scheme.to_ascii_lowercase().replace("valkey", "redis");
        let (tls, variant) = match scheme.split_once('+').unwrap_or((&scheme, "")) {
            ("unix", "") => (false, "unix"),
            ("redis", variant @ ("" | "unix" | "sentinel")) => (false, variant),
            ("rediss", variant @ ("" | "sentinel")) => (true, variant),
            _ => return Err(invalid(EXPECTED)),
        };
        let (userinfo, location) = split_credentials(rest);
        if location.contains('#') {
            return Err(invalid("write '#' as %23"));
        }
        let (location, query) = location.split_once('?').unwrap_or((location, ""));
        let (hosts, path) = location.split_once('/').unwrap_or((location, ""));
        let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
        let mut options = Options {
            credentials: Credentials { user: decoded(user), password: decoded(password) },
            ..Options::default()
        };

        let (addresses, service, number) = match variant {
            "unix" if hosts.is_empty() && !path.is_empty() => {
                (vec![Address::Unix(text(location)?.into())], None, "")
            }
            "unix" => return Err(invalid("a socket needs an absolute path, as in unix:///run/redis.sock")),
            "sentinel" => {
                let (service, number) = path.split_once('/').unwrap_or((path, ""));
                let service = Some(text(service)?).filter(|service| !service.is_empty());
                let service = service
                    .ok_or_else(|| invalid("name the service, as in redis+sentinel://host:26379/mymaster"))?;
                (tcp_addresses(hosts, 26379)?, Some(service), number)
            }
            _ => (tcp_addresses(hosts, 6379)?, None, path),
        };
        options.database = database(number.trim_matches('/'))?;
        options.read(query)?;

        let Options { database, credentials, for_sentinels, tls: files } = options;
        if credentials.user.is_some() && credentials.password.is_none() && !userinfo.contains(':') {
            // Some clients read `word@host` as a user, others as a password.
            return Err(invalid("write credentials as user:password@host, :password@host or user:@host"));
        } else if !tls && files != TlsFiles::default() {
            return Err(invalid("ca, cert and key need TLS: start it with rediss://"));
        } else if service.is_none() && for_sentinels.command().is_some() {
            return Err(invalid("Sentinel credentials need a redis+sentinel:// URL"));
        }
        Ok(Self {
            addresses,
            sentinel: service.map(|service| Sentinel { service, credentials: for_sentinels.into() }),
            tls: tls.then_some(files),
            credentials: credentials.into(),
            database: database.unwrap_or(0),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(url: &str) -> String {
        let Server { addresses, sentinel, credentials, database, .. } = Server::parse(url).unwrap();
        let text = |bytes: &Option<Vec<u8>>| String::from_utf8(bytes.clone().unwrap_or_default()).unwrap();
        let addresses = addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
        let service = sentinel.map_or(String::new(), |sentinel| format!("/{}", sentinel.service));
        format!("{} {} {addresses}{service} {database}", text(&credentials.user), text(&credentials.password))
    }

    #[test]
    fn urls_are_read_as_people_write_them() {
        for (url, expected) in [
            ("redis://localhost", "  localhost:6379 0"),
            (" REDIS://localhost:7000/3/\r\n", "  localhost:7000 3"),
            ("valkey://ada:p%40ss@[::1]:1/2", "ada p@ss [::1]:1 2"),
            ("redis://:a/b#c?d@e:f@host", " a/b#c?d@e:f host:6379 0"),
            ("valkeys://:pw@host?ca=/a@b.pem", " pw host:6379 0"),
            ("redis+sentinel://:pw@a:1, b/main/2?sentinel_password=x@y", " pw a:1,b:26379/main 2"),
            ("redis://:p,w@a:1, b", " p,w a:1,b:6379 0"),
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
            ("redis://:hunter2@host?ca=/ca.pem", "rediss://"),
            ("redis://:hunter2@a,", "no host"),
            ("redis+sentinel://:hunter2@a,b", "name the service"),
            ("redis://host?sentinel_password=hunter2", "redis+sentinel://"),
            ("redis://:hunter2@host:99999", "port"),
            ("redis://ada:hunter2", "port"),
            ("redis://:hunter2@host/zero", "database"),
            ("redis://:hunter2@host/1?db=2", "two databases"),
            ("redis://:hunter2@host?ssl=true", "\"ssl\""),
            ("redis://ada:1?db=2&hunter2=x@host", "unknown option"),
            ("redis://host?password:hunter2==", "unknown option"),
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
