use ErrorKind::*;

use crate::support::*;

fn kinds(error: &Error) -> Vec<Option<ErrorKind>> {
    error.replies().unwrap().iter().map(|reply| reply.as_error().map(Error::kind)).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_million_commands_come_back_in_order_and_starve_nobody() {
    let rig = Rig::single().await;
    let mut pipeline = rig.client.pipeline();
    for _ in 0..1_000_000 {
        pipeline.incr("n");
    }
    let running = tokio::spawn(pipeline.execute());
    let (mut glimpses, mut largest_buffer) = (std::collections::HashSet::new(), 0_u64);
    while !running.is_finished() {
        glimpses.insert(rig.client.get("n").await.unwrap());
        let clients = rig.call("CLIENT LIST").await;
        let buffers = clients
            .as_str()
            .unwrap()
            .split(' ')
            .filter_map(|field| field.strip_prefix("tot-mem=")?.parse().ok());
        largest_buffer = buffers.fold(largest_buffer, u64::max);
    }
    assert!(running.await.unwrap().unwrap().into_iter().eq((1..=1_000_000).map(Reply::Int)));
    assert!(glimpses.len() > 50 && largest_buffer < 1 << 20, "{} {largest_buffer}", glimpses.len());
}

#[tokio::test]
async fn one_failing_command_leaves_the_other_replies_intact() {
    let rig = Rig::new().await;
    for mut pipeline in [rig.client.pipeline(), rig.client.atomic_pipeline()] {
        let fill = |pipeline: &mut Pipeline| _ = pipeline.set("k", 1).lpush("k", ["x"]).incr("k");
        fill(&mut pipeline);
        let error = assert_fails(
            pipeline.execute().await,
            ServerError,
            "command 2 of 3 (\"LPUSH\") failed, and 2 were applied",
        );
        assert_eq!(
            (error.server_code(), kinds(&error)),
            (Some("WRONGTYPE"), vec![None, Some(ServerError), None])
        );
        fill(&mut pipeline);
        assert_eq!(pipeline.execute_leniently().await.unwrap()[2], Reply::Int(2));
        fill(&mut pipeline);
        pipeline.reset();
        assert_eq!(pipeline.execute().await.unwrap(), []);
    }
}

#[tokio::test]
async fn a_command_refused_while_queueing_aborts_an_atomic_pipeline() {
    let rig = Rig::new().await;
    let refused =
        rig.client.atomic_pipeline().incr("n").call(&command("SET n")).incr("n").execute_leniently().await;
    assert_fails(refused, ServerError, "command 2 was refused, so none ran");
    assert_eq!(rig.int("DBSIZE").await, 0);
}

#[tokio::test]
async fn after_a_dropped_connection_each_command_ran_may_have_or_was_never_sent() {
    let rig = Rig::single().await;
    let mut pipeline = rig.proxied(LONG).await.pipeline();
    for n in 0..20_000 {
        pipeline.rpush("list", [if n == 7500 { "the last straw".into() } else { n.to_string() }]);
    }
    rig.proxy.trap("the last straw", Fault::LoseReply);
    let kinds = kinds(&assert_fails(pipeline.execute().await, OutcomeUnknown, "were never sent"));
    let runs: Vec<_> = kinds.chunk_by(PartialEq::eq).map(|run| (run[0], run.len() as i64)).collect();
    let [(None, ran), (Some(OutcomeUnknown), unknown), (Some(Unavailable), _)] = runs[..] else {
        panic!("{runs:?}")
    };
    assert!((ran..=ran + unknown).contains(&rig.int("LLEN list").await) && ran <= 7500 && unknown <= 2000);
}

#[tokio::test]
async fn an_atomic_pipeline_whose_reply_is_lost_is_applied_once() {
    let rig = Rig::single().await;
    let mut pipeline = rig.proxied(LONG).await.atomic_pipeline();
    rig.proxy.trap("EXEC", Fault::LoseReply);
    assert_fails(pipeline.incr("n").execute().await, OutcomeUnknown, "no reply");
    assert_eq!(rig.int("GET n").await, 1);
}

#[tokio::test]
async fn a_pipeline_to_a_server_that_is_down_is_safe_to_repeat() {
    let mut rig = Rig::single().await;
    let client = Client::new(rig.url(), ClientOptions::default().timeout(ms(500))).unwrap();
    rig.server().kill();
    assert_fails(
        client.bulk_load(0..5000, |pipeline, n| _ = pipeline.set(n, n), drop).await,
        Unavailable,
        "5000 were never sent",
    );
}

#[tokio::test]
async fn a_bulk_load_reports_progress_and_how_far_it_got() {
    let rig = Rig::new().await;
    let mut reports = Vec::new();
    let add = |pipeline: &mut Pipeline, n: i32| _ = pipeline.hset(n, "f", n).pexpire(n, LONG);
    assert_eq!(rig.client.bulk_load(0..12_000, add, |loaded| reports.push(loaded)).await.unwrap(), 12_000);
    assert_eq!((reports, rig.int("DBSIZE").await), (vec![5000, 10_000, 12_000], 12_000));
    rig.call("SET 7000 text").await;
    assert_eq!(
        assert_fails(rig.client.bulk_load(0..12_000, add, drop).await, ServerError, "WRONGTYPE").sent(),
        5000
    );
}

#[tokio::test]
async fn a_loaded_script_survives_script_flush_everywhere() {
    let rig = Rig::new().await;
    let sha = &rig.client.script_load("return redis.call('INCR', KEYS[1])").await.unwrap();
    rig.call("SCRIPT FLUSH").await;
    assert_eq!(rig.client.evalsha(sha, 1, ["n"]).await.unwrap(), Reply::Int(1));
    rig.call("SCRIPT FLUSH").await;
    assert_eq!(
        rig.client.pipeline().evalsha(sha, 1, ["n"]).incr("n").execute().await.unwrap(),
        [2, 3].map(Reply::Int)
    );
    rig.call("SCRIPT FLUSH").await;
    rig.client.transaction(async |_, write| Ok::<_, Error>(_ = write.evalsha(sha, 1, ["n"]))).await.unwrap();
    assert_eq!(rig.int("GET n").await, 4);
}
