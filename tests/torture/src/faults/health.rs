//! Whether a deployment is whole again.

use redkit_tests::{Deployment, Server, wait_until};

pub fn ask_sentinel(sentinel: &Server, command: &str) -> String {
    sentinel.ask(&format!("AUTH watch\r\n{command}"))
}

pub fn prepare(deployment: &Deployment) {
    for sentinel in &deployment.sentinels {
        ask_sentinel(sentinel, "ACL SETUSER app on nopass +@all");
        // Sentinels otherwise take 8 s to demote an old primary. Before Redis 7 this is refused, and they do.
        ask_sentinel(
            sentinel,
            "SENTINEL DEBUG PUBLISH-PERIOD 250 INFO-PERIOD 500 PING-PERIOD 300 TILT-PERIOD 1000",
        );
    }
    deployment.await_watchers();
}

/// The positions of the replicas that are connected to this primary.
pub fn replicas_of(deployment: &Deployment, primary: &Server) -> Vec<usize> {
    let follows = |server: &Server| {
        server.replication("master_port") == Some(primary.public_port().to_string())
            && server.replication("master_link_status").is_some_and(|status| status == "up")
    };
    (0..deployment.servers.len()).filter(|&index| follows(&deployment.servers[index])).collect()
}

fn sentinel_agrees(sentinel: &Server, primary: &Server, replica_count: usize) -> bool {
    let [main, replicas] =
        ["MASTER", "REPLICAS"].map(|what| ask_sentinel(sentinel, &format!("SENTINEL {what} main")));
    let port = format!("\r\n{}\r\n", primary.public_port());
    let of_each = [&*port, "flags\r\n$5\r\nslave\r\n", "master-link-status\r\n$2\r\nok"];
    main.contains(&port)
        && main.contains("flags\r\n$6\r\nmaster\r\n")
        && of_each.iter().all(|text| replicas.matches(text).count() >= replica_count)
}

fn cluster_agrees(servers: &[Server]) -> bool {
    // A line is: id, address, flags, its primary's id, two times, epoch, link state, slots.
    let view = |server: &Server| {
        let nodes = server.ask("CLUSTER NODES");
        let lines =
            nodes.lines().map(|line| line.split(' ').collect::<Vec<_>>()).filter(|line| line.len() > 7);
        let mut view: Vec<_> = lines.map(|line| [line[0], line[3], &line[7..].join(" ")].join(" ")).collect();
        view.sort();
        (!nodes.contains("fail") && server.ask("CLUSTER INFO").contains("cluster_state:ok")).then_some(view)
    };
    view(&servers[0])
        .is_some_and(|first| servers[1..].iter().all(|server| view(server).as_ref() == Some(&first)))
}

fn is_whole(deployment: &Deployment, primaries: &[usize]) -> bool {
    let Deployment { servers, sentinels, .. } = deployment;
    if servers.len() == 1 {
        return servers[0].ask("DBSIZE").starts_with(':');
    }
    let offset = |server: &Server| server.replication("master_repl_offset")?.parse::<u64>().ok();
    let followers = |&primary: &usize| {
        let (written, replicas) = (offset(&servers[primary]), replicas_of(deployment, &servers[primary]));
        let online = servers[primary].ask("INFO replication").matches("state=online").count();
        replicas.into_iter().filter(|&replica| offset(&servers[replica]) >= written).count().min(online)
    };
    primaries.len() == if sentinels.is_empty() { 3 } else { 1 }
        && primaries.iter().map(followers).sum::<usize>() == servers.len() - primaries.len()
        && sentinels
            .iter()
            .all(|sentinel| sentinel_agrees(sentinel, &servers[primaries[0]], servers.len() - 1))
        && (!sentinels.is_empty() || cluster_agrees(servers))
}

/// Waits until all agree on the primaries, and the replicas have all that was written before this call.
/// Returns the primaries' positions.
pub fn await_whole(deployment: &Deployment) -> Vec<usize> {
    let (servers, mut primaries) = (&deployment.servers, Vec::new());
    wait_until(|| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        primaries = (0..servers.len()).filter(|&index| servers[index].is_primary()).collect();
        is_whole(deployment, &primaries)
    });
    primaries
}
