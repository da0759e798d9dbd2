use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::{Server, Stall, contains, wait_until};

const CLUSTER_NODE: &str = "cluster-enabled yes\ncluster-node-timeout 1500\n";

/// Real servers on loopback, set up as users deploy them.
pub struct Deployment {
    pub url: String,
    /// Those that start as primaries come first.
    pub servers: Vec<Server>,
    pub sentinels: Vec<Server>,
    certificates: Option<Certificates>,
}

/// A CA, and a certificate for 127.0.0.1 that both servers and clients use.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn generate() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "test CA");
        let ca = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let cert = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &ca).unwrap();
        let files = Self(TempDir::new().unwrap());
        for (name, pem) in [("ca", ca.pem()), ("cert", cert.pem()), ("key", key.serialize_pem())] {
            std::fs::write(files.path(name), pem).unwrap();
        }
        files
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// Lines that make a server speak only TLS, and ask for a certificate.
    pub fn config(&self) -> String {
        let [ca, cert, key] = ["ca", "cert", "key"].map(|name| self.path(name));
        format!("port 0\ntls-port PORT\ntls-ca-cert-file {ca}\ntls-cert-file {cert}\ntls-key-file {key}\n")
    }

    pub fn query(&self) -> String {
        ["ca", "cert", "key"].map(|name| format!("{name}={}", self.path(name))).join("&")
    }
}

fn await_replicas(primary: &Server, count: usize) {
    wait_until(|| primary.ask("INFO replication").matches("state=online").count() == count);
}

fn following(primary: &Server) -> String {
    format!("replicaof 127.0.0.1 {}", primary.public_port())
}

fn meet(server: &Server, others: &[Server]) {
    for other in others {
        server.ask(&format!("CLUSTER MEET 127.0.0.1 {} {}", other.public_port(), other.public_bus_port()));
    }
}

fn assign(replica: &Server, primary: &Server) {
    wait_until(|| replica.ask(&format!("CLUSTER REPLICATE {}", primary.id())).starts_with("+OK"));
}

fn await_cluster(servers: &[Server]) {
    let is_settled = |server: &Server| {
        server.ask("CLUSTER INFO").contains("cluster_state:ok")
            && server.ask("CLUSTER NODES").matches("slave").count() == servers.len() - 3
    };
    wait_until(|| servers.iter().all(is_settled));
}

impl Deployment {
    /// `single`, `tls`, `replicas`, `sentinel`, `cluster` or `tls-cluster`.
    pub fn start(kind: &str) -> Self {
        match kind {
            "single" => Self::of(vec![Server::start("")]),
            "tls" => Self::over_tls(|tls| Self::of(vec![Server::start(tls)])),
            "replicas" => Self::replicated(2, Server::start),
            "sentinel" => Self::replicated(2, Server::start).watched(Server::start),
            "cluster" => Self::cluster(Server::start),
            "tls-cluster" => Self::over_tls(|tls| {
                Self::cluster(|own| {
                    Server::start(&format!("{tls}tls-cluster yes\ntls-replication yes\n{own}"))
                })
            }),
            other => panic!("no deployment is called {other:?}"),
        }
    }

    /// `single`, `sentinel` or `cluster`, with every server [proxied](Server::proxied), and one replica for
    /// each primary that can fail over; or `sentinel-2` or `cluster-2`, where the first primary has two.
    /// `config` goes to the servers that hold data.
    pub fn proxied(kind: &str, config: &str) -> Self {
        let start = |own: &str| Server::proxied(&format!("{config}\n{own}"));
        match kind {
            "single" => Self::of(vec![start("")]),
            "sentinel" => Self::replicated(1, start).watched(Server::proxied),
            "cluster" => Self::cluster(start),
            "sentinel-2" => Self::replicated(2, start).watched(Server::proxied),
            "cluster-2" => {
                let mut deployment = Self::cluster(start);
                deployment.add_replica(0, config);
                deployment
            }
            other => panic!("no proxied deployment is called {other:?}"),
        }
    }

    fn of(servers: Vec<Server>) -> Self {
        Self { url: servers[0].url(), servers, sentinels: Vec::new(), certificates: None }
    }

    fn over_tls(start: impl FnOnce(&str) -> Self) -> Self {
        let certificates = Certificates::generate();
        let mut started = start(&certificates.config());
        started.url = format!("{}?{}", started.url.replace("redis:", "rediss:"), certificates.query());
        started.certificates = Some(certificates);
        started
    }

    fn replicated(count: usize, start: impl Fn(&str) -> Server) -> Self {
        let primary = start("");
        let replicas: Vec<_> = (0..count).map(|_| start(&following(&primary))).collect();
        await_replicas(&primary, count);
        Self::of([primary].into_iter().chain(replicas).collect())
    }

    /// The Sentinels have a password, and the servers have none.
    fn watched(mut self, start: fn(&str) -> Server) -> Self {
        let config = format!(
            "requirepass watch\nsentinel monitor main 127.0.0.1 {} 2\nsentinel down-after-milliseconds main 1500\n\
             sentinel failover-timeout main 3000\nsentinel parallel-syncs main 2\n",
            self.servers[0].public_port()
        );
        self.sentinels = (0..3).map(|_| start(&config)).collect();
        let hosts: Vec<_> =
            self.sentinels.iter().map(|sentinel| format!("127.0.0.1:{}", sentinel.public_port())).collect();
        self.url = format!("redis+sentinel://{}/main?sentinel_password=watch", hosts.join(","));
        self
    }

    /// Three primaries, each with a third of the slots and one replica.
    fn cluster(start: impl Fn(&str) -> Server) -> Self {
        let servers: Vec<_> = (0..6).map(|_| start(CLUSTER_NODE)).collect();
        for (index, server) in servers.iter().enumerate() {
            server.ask(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
            let slots: Vec<_> =
                (0..16384).filter(|slot| slot * 3 / 16384 == index).map(|slot| slot.to_string()).collect();
            slots
                .chunks(1000)
                .for_each(|slots| drop(server.ask(&format!("CLUSTER ADDSLOTS {}", slots.join(" ")))));
        }
        for (index, server) in servers.iter().enumerate() {
            meet(server, &servers[..index]);
        }
        servers.iter().zip(&servers[3..]).for_each(|(primary, replica)| assign(replica, primary));
        servers[..3].iter().for_each(|primary| await_replicas(primary, 1));
        await_cluster(&servers);
        Self::of(servers)
    }

    /// Gives a [proxied](Self::proxied) primary a second replica.
    pub fn add_replica(&mut self, primary: usize, config: &str) {
        let (primary, is_cluster) = (&self.servers[primary], self.sentinels.is_empty());
        let own = if is_cluster { CLUSTER_NODE.into() } else { following(primary) };
        let replica = Server::proxied(&format!("{config}\n{own}"));
        if is_cluster {
            meet(&replica, &self.servers);
            assign(&replica, primary);
        }
        await_replicas(primary, 2);
        self.servers.push(replica);
        if is_cluster { await_cluster(&self.servers) } else { self.await_watchers() }
    }

    /// Waits until the Sentinels, if any, know enough of each other and the replicas to fail over.
    pub fn await_watchers(&self) {
        let replicas = self.servers.len() - 1;
        let knows_all = |sentinel: &Server| {
            sentinel.ask("AUTH watch\r\nINFO sentinel").contains(&format!("slaves={replicas},sentinels=3"))
                && sentinel
                    .ask("AUTH watch\r\nSENTINEL REPLICAS main")
                    .matches("master-link-status\r\n$2\r\nok")
                    .count()
                    == replicas
        };
        wait_until(|| self.sentinels.iter().all(knows_all));
    }

    /// Whether the Sentinels, if any, all name this server as the primary.
    pub fn has_agreed_on(&self, primary: &Server) -> bool {
        let port = format!("\r\n{}\r\n", primary.public_port());
        self.sentinels
            .iter()
            .all(|it| it.ask("AUTH watch\r\nSENTINEL GET-MASTER-ADDR-BY-NAME main").contains(&port))
    }

    /// The position of a server that takes writes to `key` now, if there is one.
    pub fn primary_of(&self, key: &str) -> Option<usize> {
        // It changes nothing, but only a primary with the key's slot accepts it.
        self.servers.iter().position(|server| server.ask(&format!("DEL {{{key}}}:none")).starts_with(":0"))
    }

    /// Cuts the links between these servers and Sentinels, which are [proxied](Self::proxied), and all the
    /// others. `is_client` tells by its first bytes which connections to leave alone.
    pub fn split(&self, side: &[&Server], is_client: fn(&[u8]) -> bool) -> Vec<Stall> {
        let names =
            side.iter().flat_map(|server| server.name().into_iter().chain([server.name_as_replica()]));
        let (names, mut cuts) = (Vec::from_iter(names), Vec::new());
        for server in self.servers.iter().chain(&self.sentinels) {
            let is_inside = side.iter().any(|inside| inside.port == server.port);
            for proxy in server.front.iter().chain(&server.bus) {
                let names = names.clone();
                let from_inside =
                    move |opening: &[u8]| names.iter().any(|name| contains(opening, name.as_bytes()));
                cuts.push(
                    proxy.stall(move |opening| !is_client(opening) && from_inside(opening) != is_inside),
                );
            }
        }
        cuts
    }

    /// Moves the slot of `key` to another primary of a Cluster, `at_once` keys at a time.
    pub fn migrate(&self, key: &str, at_once: usize) {
        let mut primaries: Vec<_> = self.servers.iter().filter(|server| server.is_primary()).collect();
        let source = &self.servers[self.primary_of(key).unwrap()];
        let place = primaries.iter().position(|primary| primary.port == source.port).unwrap();
        primaries.rotate_left(place + 1);
        let (target, slot) =
            (primaries[0], source.ask(&format!("CLUSTER KEYSLOT {key}"))[1..].trim().to_owned());
        assert_eq!(target.ask(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", source.id())), "+OK\r\n");
        assert_eq!(source.ask(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", target.id())), "+OK\r\n");
        wait_until(|| {
            let listed = source.ask(&format!("CLUSTER GETKEYSINSLOT {slot} {at_once}"));
            let keys: Vec<_> = listed.lines().skip(2).step_by(2).collect();
            source.ask(&format!("MIGRATE 127.0.0.1 {} \"\" 0 30000 KEYS {}", target.port, keys.join(" ")));
            keys.is_empty()
        });
        for primary in primaries {
            primary.ask(&format!("CLUSTER SETSLOT {slot} NODE {}", target.id()));
        }
    }
}
