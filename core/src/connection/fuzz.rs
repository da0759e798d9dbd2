//! Fuzz targets for URLs, the wire protocol, and a Cluster's map.

use std::sync::Arc;

use bytes::BytesMut;

use super::reply::Decoder;
use super::{Dialer, Endpoint, Reply, Server};
use crate::ClientOptions;
use crate::fuzz::Target;

pub const URL: Target = Target {
    name: "url",
    check: url,
    seeds: &[
        b"redis://ada:^@[::1]:6379/2?db=2",
        b"rediss://host?user=ada&password=^&ca=/a%20b.pem&cert=c&key=k",
        b"valkey+sentinel://:^@a:1, b/main/2?sentinel_user=u&sentinel_password=^",
        b"unix://ada:^@/run/redis.sock?username=ada",
    ],
};

pub const PROTOCOL: Target = Target {
    name: "protocol",
    check: protocol,
    seeds: &[b"\x01+OK\r\n:-12\r\n$-1\r\n", b"\x05*3\r\n$2\r\nab\r\n*0\r\n*1\r\n-MOVED 1 a:2\r\n"],
};

pub const SLOTS: Target = Target {
    name: "slots",
    check: slots,
    seeds: &[b"*1\r\n*3\r\n:0\r\n:16383\r\n*3\r\n+a\r\n:1\r\n+id\r\n-MOVED 1 b:2\r\n-ASK 2 :3\r\n"],
};

/// Each `^` stands for a secret.
fn url(input: &[u8]) {
    const SECRET: &str = "\u{1F511}";
    let text = String::from_utf8_lossy(input).replace(SECRET, "");
    match Server::parse(&text.replace('^', SECRET)) {
        Ok(server) => assert!(!server.addresses.is_empty()),
        Err(error) => {
            let after_colon = |(before, _): (&str, &str)| before.matches(':').count() > 1;
            let in_userinfo = text.split_once('^').is_some_and(after_colon)
                && text.rsplit_once('^').is_some_and(|(_, after)| after.contains('@'));
            let in_query = text.split_once('^').is_some_and(|(before, _)| before.contains("password="));
            assert!(!((in_userinfo || in_query) && error.message().contains(SECRET)), "{text:?}: {error}");
        }
    }
}

/// The replies, and whether what follows them is malformed.
fn decode(stream: &[u8], step: usize) -> (Vec<Reply>, bool) {
    let (mut decoder, mut input, mut replies) = (Decoder::default(), BytesMut::new(), Vec::new());
    for chunk in stream.chunks(step) {
        input.extend_from_slice(chunk);
        while let Some(decoded) = decoder.decode(&mut input).transpose() {
            let Ok(reply) = decoded else { return (replies, true) };
            replies.push(reply);
        }
    }
    (replies, false)
}

/// The first byte says how the rest is split, which must make no difference.
fn protocol(input: &[u8]) {
    let Some((&step, stream)) = input.split_first() else { return };
    assert_eq!(decode(stream, usize::from(step) + 1), decode(stream, usize::MAX));
}

/// Replies to `CLUSTER SLOTS`, and redirections, in any order.
fn slots(stream: &[u8]) {
    // It is never run, so none of the hosts that the input names is dialled.
    let runtime = tokio::runtime::Builder::new_current_thread().build().expect("it needs nothing");
    let _inside = runtime.enter();
    let server = Server::parse("redis://seed").expect("it is a URL");
    let dialer = Dialer { tls: None, credentials: server.credentials.clone().into() };
    let endpoint = Arc::new(Endpoint::new(server, dialer.into(), ClientOptions::default(), Arc::default()));
    for reply in decode(stream, usize::MAX).0 {
        if endpoint.refusal(&endpoint.seed, &reply).is_none() {
            let _ = endpoint.adopt_slots(&reply, &endpoint.seed.address());
        }
    }
    endpoint.shards().into_iter().for_each(|slot| drop(endpoint.node(slot)));
}
